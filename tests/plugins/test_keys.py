"""No edit of a user's code is answered from the store."""

import importlib
import os
import py_compile
import shutil
import sys

import pytest

from simstudy.plugins.function import Function
from simstudy.settings import InputError
from tests.plugins import own_study
from tests.plugins.own_study import stored, study, write

HEAD = "import importlib, os, runpy, subprocess, sys\nLIB = os.path.join(os.path.dirname(__file__), '..', 'lib')\n"
ROUTES = {  # what runs at import, and the body of the function, which sets `value`
    "sys.path": ("sys.path.insert(0, LIB); import helper", "value = helper.VALUE"),
    "import in the body": ("sys.path.insert(0, LIB)", "from helper import VALUE as value"),
    "sys.path in the body": ("", "sys.path.insert(0, LIB); from helper import VALUE as value"),
    "computed name": ("sys.path.append(LIB)", "value = importlib.import_module('hel' + 'per').VALUE"),
    "run_path": ("", "value = runpy.run_path(LIB + '/helper.py')['VALUE']"),
    "subprocess": (
        "CODE = 'import sys; exec(open(sys.argv[1]).read()); print(VALUE)'",
        "value = int(subprocess.check_output([sys.executable, '-Sc', CODE, 'helper.py'], cwd=LIB))",
    ),
    "exec": ("exec(open(LIB + '/helper.py').read())", "value = VALUE"),
}

run = own_study.run


def routed(folder, route, **keys):
    top, body = ROUTES[route]
    write(folder / "lib" / "helper.py", "VALUE = 1")
    return study(folder / "study", f"{HEAD}{top}\ndef f(sample, rng):\n    {body}\n    return [value] * 12", **keys)


def value(path, **overrides):
    assert run(path, **overrides).failures.empty
    (only,) = set(stored(path).max_score)
    return only


def edit_unseen(file, text):
    """Python would take the old bytecode for current."""
    py_compile.compile(file)
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("route", ROUTES)
def test_an_edited_module_counts_however_it_is_loaded(tmp_path, route):
    path = routed(tmp_path, route)
    assert value(path) == 1
    edit_unseen(tmp_path / "lib" / "helper.py", "VALUE = 2")
    assert value(path) == 2
    write(tmp_path / "lib" / "helper.py", '"""A docstring."""\nVALUE = 2  # and a comment')
    assert run(path).computed == 0


def test_a_late_module_with_workers_a_moved_folder_and_a_lost_cache(tmp_path, monkeypatch):
    assert value(routed(tmp_path / "first", "sys.path in the body"), workers=2) == 1
    path = shutil.move(tmp_path / "first", tmp_path / "second") / "study" / "own.yaml"
    assert run(path).computed == 0
    monkeypatch.setenv("SIMSTUDY_CACHE", str(tmp_path / "empty"))
    write(tmp_path / "second" / "lib" / "helper.py", "VALUE = 2")
    assert value(path) == 2


def test_a_crash_in_a_late_module_is_not_served_once_it_is_mended(tmp_path):
    path = routed(tmp_path, "computed name")
    write(tmp_path / "lib" / "helper.py", "import os; os.abort()")
    function = Function(path.with_name("own.py"), "f")
    assert len(run(path, replicates=1).failures) == 1
    before = function.fingerprint()
    write(tmp_path / "lib" / "helper.py", "VALUE = 2")
    assert function.fingerprint() != before


def test_without_a_cache_a_late_module_must_be_declared(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMSTUDY_CACHE", str(write(tmp_path / "no folder", "")))
    path = routed(tmp_path, "computed name")
    with pytest.raises(InputError, match=r"helper\.py only when it is called.*depends_on"):
        run(path)
    assert value(path, **{"method.mine.depends_on": [str(tmp_path / "lib" / "helper.py")]}) == 1


def test_a_function_reached_through_globals_counts(tmp_path):
    source = "def other():\n    return {}\ndef f(sample, rng):\n    return [globals()['other']()] * 12"
    assert [value(study(tmp_path, source.format(each))) for each in (1, 2)] == [1, 2]


def test_a_package_on_the_search_path_that_this_process_has_imported(tmp_path, monkeypatch):
    path = study(tmp_path / "study", "import lab_tools\ndef f(sample, rng):\n    return [lab_tools.get()] * 12")
    for folder, number in [("a", 1), ("a", 2), ("b", 3)]:
        write(tmp_path / folder / "lab_tools/__init__.py", "def get():\n    from . import deep\n    return deep.VALUE")
        write(tmp_path / folder / "lab_tools/deep.py", f"VALUE = {number}")
        monkeypatch.syspath_prepend(tmp_path / folder)
        imported = importlib.import_module("lab_tools")
        assert value(path, workers=2) == number
    assert sys.modules.pop("lab_tools") is imported


def test_a_module_that_appears_later_counts(tmp_path):
    source = (
        "try:\n    from extra import VALUE\nexcept ImportError:\n    VALUE = 1\nf = lambda sample, rng: [VALUE] * 12"
    )
    assert value(path := study(tmp_path, source)) == 1
    write(tmp_path / "extra.py", "VALUE = 2")
    assert value(path) == 2


def test_a_module_beside_the_file_wins_over_that_of_another_study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path / "other" / "helper.py", "VALUE = 1").parent)
    write(tmp_path / "study" / "helper.py", "VALUE = 2")
    assert value(study(tmp_path / "study", "from helper import VALUE\nf = lambda sample, rng: [VALUE] * 12")) == 2


@pytest.mark.parametrize("declared", [False, True])
def test_a_data_file_counts_if_it_is_read_at_import_or_declared(tmp_path, declared):
    source = f"""
        import functools, pathlib
        read = functools.cache(pathlib.Path(__file__).with_name("weight.txt").read_text)
        {"" if declared else "read()"}
        def f(sample, rng):
            return [float(read())] * 12
    """
    path = study(tmp_path, source, {"target": "own.py:f", "depends_on": ["weight.txt"] if declared else []})
    for number in (1, 2):
        write(tmp_path / "weight.txt", str(number))
        assert value(path) == number


def test_an_installed_package_counts_by_its_version(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    write(site / "toolbox.py", "VALUE = 1")
    monkeypatch.syspath_prepend(site)
    function, keys = Function(write(tmp_path / "study" / "own.py", "def f():\n    import toolbox"), "f"), []
    for version in ("1.0", "1.1", "1.0"):
        record = site / f"tool_box_py-{version}.dist-info"
        write(record / "METADATA", f"Name: tool-box-py\nVersion: {version}\n")
        write(record / "top_level.txt", "toolbox")
        keys.append(function.fingerprint())
        shutil.rmtree(record)
    assert keys[0] == keys[2] != keys[1]


@pytest.mark.parametrize(
    ("helper", "line"),
    [("helper.R", 'source("helper.R")'), ("../lib/helper.R", 'source(file.path(here, "..", "lib", "helper.R"))')],
)
def test_a_script_that_a_program_sources_counts(tmp_path, program, helper, line):
    script = f"""
        here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
        {line}
        write.table(data.frame(unit = "snp1", score = value), "findings.tsv", sep = "\\t", row.names = FALSE)
    """
    write(tmp_path / "study" / "main.R", script)
    path = study(tmp_path / "study", "", {"command": [program("Rscript"), "main.R"]}, replicates=1)
    for number in (1, 2):
        write(tmp_path / "study" / helper, f"value <- {number}")
        assert value(path) == number
