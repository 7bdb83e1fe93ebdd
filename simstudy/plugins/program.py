"""A user's program, run in a scratch folder with a time limit. No shell is involved."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import psutil
from pydantic import AfterValidator, Field, ValidationInfo

from simstudy.cache import checksum
from simstudy.plugins.faults import describe_exit, describe_timeout
from simstudy.plugins.loading import SCRIPTS
from simstudy.plugins.scripts import scripts_beside, scripts_of
from simstudy.settings import FitError, locate

TIME_LIMIT = 600.0  # seconds for one call, by default

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _located(words: Sequence[str | Path], info: ValidationInfo) -> tuple[str | Path, ...]:
    """Words that name files become paths, which hold in the scratch folder and enter the store's keys."""
    command: list[str | Path] = []
    for word in words:
        path = locate(Path(word), info)
        command.append(path if os.path.isfile(path) else word)  # noqa: PTH113 (a word may be too long for a path)
    if not shutil.which(command[0]):
        raise ValueError(f"{words[0]} is not a program that can be run here")
    for word in command[1:]:
        if isinstance(word, str) and word.lower().endswith(SCRIPTS):
            raise ValueError(f"no such file: {word}")
    return tuple(command)


Command = Annotated[tuple[str | Path, ...], Field(min_length=1), AfterValidator(_located)]


def fingerprint(command: Sequence[str | Path]) -> list[str]:
    """The checksums of the files that a command names, and of the scripts that they may load."""
    named = [word for word in command if isinstance(word, Path)]
    return [f"{path.name} {checksum(path)}" for path in [*named, *scripts_of(command)]]


def check_options(options: Mapping[str, Any]) -> None:
    """Raise ValueError for an option that would give every replicate the same random numbers."""
    if "seed" in options:
        raise ValueError("a program gets a new `seed` for each replicate; set the study's own seed instead")


@contextmanager
def scratch_folder(options: Mapping[str, Any], rng: np.random.Generator) -> Iterator[Path]:
    """A temporary folder that holds options.json, with a `seed` among the options."""
    with tempfile.TemporaryDirectory(prefix="simstudy-") as name:
        (Path(name) / "options.json").write_text(json.dumps({"seed": int(rng.integers(2**31)), **options}))
        yield Path(name)


def run_program(command: Sequence[str | Path], folder: Path, timeout: float) -> None:
    """Raise FitError if the program fails or outlasts `timeout` seconds, when it is killed with its children."""
    for script in scripts_beside(command):
        if script.suffix != ".py":  # Python looks beside a script; R and shells look in the working folder
            shutil.copy(script, folder)
    with tempfile.TemporaryFile() as log:
        environment = os.environ | _ONE_THREAD
        process = psutil.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            status = process.wait(timeout)
        except psutil.TimeoutExpired:
            raise FitError(describe_timeout(timeout)) from None
        finally:
            with suppress(psutil.NoSuchProcess):
                kill_all([*process.children(recursive=True), process])
                process.wait()
        if status:
            ending = describe_exit(str(command[0]), int(status))
            log.seek(max(0, log.seek(0, os.SEEK_END) - 300))
            raise FitError(f"{ending}: {log.read().decode(errors='replace')}")


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def read_output(path: Path, required: Sequence[str] = ()) -> pd.DataFrame:
    """A tab-separated table that a program should have written."""
    if not path.is_file():
        raise FitError(f"the program wrote no {path.name}")
    table = pd.read_csv(path, sep="\t", dtype={"unit": str, "snp": str})
    for name in required:
        if name not in table:
            raise FitError(f"{path.name} has no column {name!r}")
    return table
