import os
import shutil
import subprocess
import sys

import pytest

from simstudy.source import PACKAGE

CALLEE = "from simstudy.numerics.jit import jit\n@jit\ndef inner(x):\n    return x + {}\n"
CALLER = """from simstudy.numerics.callee import inner
from simstudy.numerics.jit import jit
@jit
def outer(x):
    return 10 * inner(x)
"""
CALL = "from simstudy.numerics.caller import outer; print(outer(1), len(outer.stats.cache_hits))"


@pytest.fixture
def numerics(tmp_path):
    """The folder in a copy of the package, where one compiled function calls another in a second file."""
    shutil.copytree(PACKAGE, tmp_path / "simstudy", ignore=shutil.ignore_patterns("__pycache__", "panel"))
    folder = tmp_path / "simstudy/numerics"
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def call(tmp_path):
    """The result in a new process, and whether its code came from the cache."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-B", "-c", CALL]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    return tuple(map(int, printed.split()))


def test_a_change_in_another_file_is_compiled_anew(tmp_path, numerics):
    assert [call(tmp_path), call(tmp_path)] == [(20, 0), (20, 1)]
    (numerics / "callee.py").write_text(CALLEE.format(2))
    assert call(tmp_path) == (30, 0)


def test_code_runs_where_no_cache_can_be_written(tmp_path, numerics):
    (numerics / "__pycache__").touch()  # files in the folders' places stop even root
    (tmp_path / "home").touch()
    assert call(tmp_path) == (20, 0)


def test_an_index_that_names_a_module_which_has_gone_is_replaced(tmp_path, numerics):
    call(tmp_path)
    (index,) = numerics.glob("__pycache__/caller*.nbi")
    index.write_bytes(index.read_bytes().replace(b"numba.core.types", b"numba.gone.types"))
    assert [call(tmp_path), call(tmp_path)] == [(20, 0), (20, 1)]
