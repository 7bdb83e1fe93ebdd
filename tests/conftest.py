"""Outside oracles. A test that lacks one skips with the reason; in CI it fails."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, children would ignore Ctrl-C


def need(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SIMSTUDY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference fits, beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    need(folder.is_dir(), "needs the real data in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Gives the path of an installed program."""

    def find(name):
        need(shutil.which(name), f"needs {name}")
        return shutil.which(name)

    return find


@pytest.fixture
def rscript(program, tmp_path):
    """Runs R code in tmp_path with one package loaded, and gives what it prints."""

    def run(package, code):
        command = [program("Rscript"), "-e", f"if (!require({package}, quietly = TRUE)) quit(status = 9)", "-e", code]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        need(done.returncode != 9, f"needs the R package {package}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def simupop_python():
    """An interpreter that has simuPOP."""
    python = os.environ.get("SIMUPOP_PYTHON", sys.executable)
    found = subprocess.run([python, "-c", "import simuOpt"], capture_output=True).returncode == 0
    need(found, "needs simuPOP; set SIMUPOP_PYTHON to an interpreter that has it")
    return python


@pytest.fixture
def package_copy(tmp_path):
    """A copy of the package, to which files can be added, and a function that runs Python on it in tmp_path."""
    checkout, package = Path(__file__).parents[1], tmp_path / "copy" / "simstudy"
    shutil.copytree(checkout / "simstudy", package)
    for folder in ("conf", "experiments"):
        shutil.copytree(checkout / folder, package / folder, dirs_exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return package, python
