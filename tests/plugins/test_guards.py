"""A user's code that exits, crashes, hangs or is killed."""

import os
import signal
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from simstudy import api
from simstudy.cli import main
from simstudy.plugins.function import Function
from simstudy.settings import FitError, InputError
from simstudy.study import runner
from tests.plugins.own_study import run, stored, study, write
from tests.study.cheap_study import wait_until

HANG = "ctypes.PyDLL(None).sleep(600)"  # in C, and holding the interpreter's lock
FAULTS = [
    ("sys.exit(0)", "called sys.exit(0)"),
    ("os._exit(0)", "exit status 0"),
    ("os.abort()", "crashed with SIGABRT"),
    ("ctypes.string_at(0)", "crashed with SIGSEGV"),
    (HANG, "no answer within 1 s"),
]
# It goes wrong where its first random number is the `unlucky` one.
SOURCE = """
import ctypes, os, signal, sys, time
def f(sample, rng, unlucky=None):
    first = rng.random()
    if unlucky in (first, "all"):
        {fault}
    return [first] * len(sample.genotypes.snps)
def generate(rng, slope, unlucky=None):
    first = rng.random()
    if first == unlucky:
        {fault}
    return {{"genotypes": rng.integers(3, size=(9, 1)), "traits": [first] * 9, "causal": [0]}}
"""


def unlucky_study(folder, fault, **keys):
    """The method goes wrong in replicate 2."""
    path = study(folder, SOURCE.format(fault=fault))
    run(path)
    unlucky = float(api.replay(folder / "out", replicate=2).findings["mine"].score[0])
    own = {"target": "own.py:f", "unlucky": unlucky, "timeout": 1}
    return study(folder, SOURCE.format(fault=fault), own, **keys)


def failures(path):
    return stored(path).set_index("replicate").error.dropna().to_dict()


@pytest.mark.parametrize(("fault", "cause"), FAULTS)
def test_a_fault_is_the_failure_row_of_its_replicate_and_replay_shows_where(tmp_path, fault, cause):
    run(path := unlucky_study(tmp_path, fault))
    assert len(stored(path)) == 4 and failures(path) == {2: cause}
    with pytest.raises(FitError) as raised:
        api.replay(tmp_path / "out", replicate=2)
    assert "_exit" in fault or 'own.py", line 6' in "".join(traceback.format_exception(raised.value))


def test_a_hang_with_two_workers_from_another_thread(tmp_path):
    path = unlucky_study(tmp_path, HANG)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, path, workers=2).result()
        assert failures(path) == {2: "no answer within 1 s"}
        with pytest.raises(FitError, match="no answer within 1 s"):
            pool.submit(api.replay, tmp_path / "out", replicate=2).result()


@pytest.mark.parametrize(("fault", "cause"), [FAULTS[0], FAULTS[3], FAULTS[4]])
def test_a_generators_fault_fails_one_replicate_of_a_batch(tmp_path, fault, cause):
    keys = {"generator": "own.py:generate", "replicates": 20, "timeout": 1}
    run(path := study(tmp_path, SOURCE.format(fault=fault), **keys))
    unlucky = api.replay(tmp_path / "out", replicate=3).sample.traits.values[0, 0]
    run(path, **{"parameters.unlucky": float(unlucky)})
    assert len(stored(path)) == 20 and failures(path) == {3: f"data: {cause}"}


@pytest.mark.parametrize(("fault", "cause"), FAULTS[:4])
def test_a_fault_at_import_is_refused_in_one_line(tmp_path, capsys, fault, cause):
    path = study(tmp_path, f"import ctypes, os, sys\n{fault}")
    assert main(["run", str(path), f"out={tmp_path / 'out'}"]) == 2
    assert capsys.readouterr().err == f"simstudy: error: method.mine: cannot load {tmp_path / 'own.py'}: {cause}\n"


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGUSR2"])
@pytest.mark.parametrize("kind", ["function", "program", "shell"])
def test_a_signal_from_outside_is_never_stored(tmp_path, name, kind):
    own = {
        "function": {"target": "own.py:f", "unlucky": "all"},
        "program": {"command": ["sh", "-c", f"kill -{name[3:]} $$"]},
        "shell": {"command": ["sh", "-c", f"sh -c 'kill -{name[3:]} $$'; exit $?"]},
    }[kind]
    with pytest.raises(InterruptedError):
        run(study(tmp_path, SOURCE.format(fault=f"os.kill(os.getpid(), signal.{name})"), own))
    assert not list(tmp_path.rglob("*.parquet"))


def test_chdir_moves_neither_the_results_nor_the_next_call(tmp_path, monkeypatch):
    source = """
        import os
        os.chdir(os.path.dirname(__file__))
        def f(sample, rng):
            os.chdir("data")
            return rng.random(12)
    """
    monkeypatch.chdir(tmp_path)
    assert api.run(study(tmp_path / "study", source), {"out": "here"}, page=False).failures.empty
    assert Path.cwd() == tmp_path and (tmp_path / "here" / "summary.csv").exists()


def test_the_default_limit_holds_in_a_study_but_not_in_analyze(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "TIME_LIMIT", 0.1)
    source = SOURCE.format(fault="time.sleep(0.6)")
    run(path := study(tmp_path, source, {"target": "own.py:f", "unlucky": "all"}, replicates=1))
    assert failures(path) == {0: "no answer within 0.1 s"}
    files = api.simulate(None, {"out": tmp_path / "files", "traits.rois": 2, "sample.n": 100})[2]
    own = {"target": f"{tmp_path}/own.py:f", "unlucky": "all"}
    keys = {
        "genotypes": next(files.glob("*.bed")),
        "phenotypes": files / "phenotypes.tsv",
        "out": tmp_path / "analysis",
    }
    keys |= {"methods": ["slow", "cut"], "method.slow": own, "method.cut": own | {"timeout": 0.1}}
    assert api.analyze(keys)[0].failures == {"cut": "no answer within 0.1 s"}


@pytest.mark.parametrize(("parameter", "value"), [("timeout", "timeout"), ("**options", "options['timeout']")])
def test_a_function_keeps_its_own_option_named_timeout(tmp_path, parameter, value):
    source = f"import time\ndef f(sample, rng, {parameter}):\n    time.sleep(0.1)\n    return [{value}] * 12"
    run(path := study(tmp_path, source, {"target": "own.py:f", "timeout": 0.015625}, replicates=1))
    assert stored(path).max_score.tolist() == [0.015625]


def test_a_bad_timeout_is_refused(tmp_path):
    with pytest.raises(InputError, match="timeout should be a positive number of seconds, not 'soon'"):
        run(study(tmp_path, SOURCE.format(fault="pass"), {"target": "own.py:f", "timeout": "soon"}))


def test_call_gives_a_fit_error_with_the_users_traceback(tmp_path):
    source = """
        class Singular(ArithmeticError):
            def __init__(self, rank, size):
                super().__init__(f"rank {rank} of {size}")
        class Abrupt(BaseException):
            pass
        def f(what):
            raise {"own": Singular(1, 2), "base": Abrupt("now"), "memory": MemoryError()}[what]
    """
    function = Function(write(tmp_path / "own.py", source), "f")
    with pytest.raises(FitError, match=r"^Singular: rank 1 of 2$") as raised:
        function.call("own")
    assert 'own.py", line 8' in "".join(traceback.format_exception(raised.value))
    with pytest.raises(FitError, match=r"^Abrupt: now$"):
        function.call("base")
    with pytest.raises(MemoryError):
        function.call("memory")


def hanging_caller(folder, **options):
    file = write(folder / "own.py", f"import ctypes, os\ndef f():\n    print(os.getpid())\n    {HANG}")
    code = f"import pathlib, simstudy.plugins.function as m; m.Function(pathlib.Path({str(file)!r}), 'f').call()"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, **options)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_hung_function_ends_with_its_caller(tmp_path, blow):
    with hanging_caller(tmp_path, stderr=subprocess.DEVNULL) as caller:
        pid = int(caller.stdout.readline())
        os.kill(caller.pid, blow)
    wait_until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE, 10)
