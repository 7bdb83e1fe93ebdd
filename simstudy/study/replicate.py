"""Compute replicates and store them. This is all that a worker does."""

import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from simstudy.data import Sample, Truth
from simstudy.measures.outcome import Judge, Row
from simstudy.methods.adapters import apply
from simstudy.settings import FitError, InputError
from simstudy.simulate.designs.design import Draw
from simstudy.store.blocks import Shelf
from simstudy.study.series import DATA, METHOD, Series

_BLOCK_SECONDS = 15  # at most this much work, or one replicate, is lost when a worker is killed
_BLOCK_UNITS = 2**18  # and a worker holds at most about this many scores
# Once it has freed a block this large, glibc keeps smaller ones for reuse. Else every replicate faults in pages.
_HEAP_BYTES = 31 * 2**20

_prepared: dict[str, Draw] = {}  # the last series only


@dataclass(frozen=True)
class Task:
    """Those replicates in [start, stop) of a series that the store lacks."""

    out: Path
    series: Series
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


def draw(series: Series, replicate: int) -> tuple[Sample, Truth]:
    """One replicate's data."""
    if series.key not in _prepared:
        _prepared.clear()
        _prepared[series.key] = series.design.prepare(series.seed)
    return _prepared[series.key](np.random.default_rng(series.seeds(replicate, DATA)))


def method_rng(series: Series, replicate: int) -> np.random.Generator:
    """Every method gets its own copy of the same stream."""
    return np.random.default_rng(series.seeds(replicate, METHOD))


def compute(task: Task, backwards: bool = False) -> int:
    """Run a task on one thread, and return its length.

    The methods' order changes no number. Two workers that go opposite ways each compile half of them.
    """
    series = task.series
    series.check_unchanged()
    np.empty(_HEAP_BYTES, np.uint8)
    shelves = {key: Shelf(task.out, series.key, key) for key in sorted(series.methods, reverse=backwards)}
    missing = {key: shelf.missing(task.start, task.stop).tolist() for key, shelf in shelves.items()}
    pending: dict[str, list[Row]] = {key: [] for key in shelves}

    def flush(keys: Iterable[str]) -> None:
        if due := [key for key in keys if pending[key]]:
            series.check_unchanged()
        for key in due:
            shelves[key].write(pending[key])
            pending[key] = []

    levels, since, held = np.array(series.levels), time.monotonic(), 0
    with threadpool_limits(1):
        for index, replicate in enumerate(range(task.start, task.stop)):
            keys = [key for key in shelves if missing[key][index] and replicate < series.wanted[key]]
            flush(key for key in shelves if key not in keys)  # a block has no gaps
            for key, rows in _replicate(series, replicate, keys, levels).items():
                pending[key] += rows
                held += rows[0].get("units", 0)
            if held > _BLOCK_UNITS or time.monotonic() - since > _BLOCK_SECONDS:
                flush(shelves)
                since, held = time.monotonic(), 0
    flush(shelves)
    return len(task)


def _replicate(series: Series, replicate: int, keys: list[str], levels: np.ndarray) -> dict[str, list[Row]]:
    if not keys:
        return {}
    try:
        sample, truth = draw(series, replicate)
    except Exception as error:
        return {key: [_failure(error, replicate, "data: ")] for key in keys}
    judge, results = Judge(sample, truth, levels), {}
    for key in keys:
        rng, start = method_rng(series, replicate), time.perf_counter()
        try:
            findings = apply(series.methods[key], sample, rng)
            seconds = time.perf_counter() - start
            results[key] = judge.rows(findings, exhibits=replicate == 0)
        except Exception as error:
            seconds, results[key] = time.perf_counter() - start, [_failure(error, replicate)]
        for row in results[key]:
            row["replicate"], row["seconds"] = replicate, seconds
    return results


def _failure(error: Exception, replicate: int, stage: str = "") -> Row:
    """A failure row. A fault of the machine is no property of the method, so it stops the run and is not stored."""
    if isinstance(error, MemoryError | ImportError) or (isinstance(error, OSError) and error.errno):
        raise error
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(name.startswith("submitit.") for name in modules):  # its handler of Slurm's signals runs inside any call
        raise error
    cause = str(error) if isinstance(error, FitError | InputError) else f"{type(error).__name__}: {error}"
    line = " ".join(cause.split())[:500].encode(errors="replace").decode()
    return {"replicate": replicate, "own": True, "error": stage + line}
