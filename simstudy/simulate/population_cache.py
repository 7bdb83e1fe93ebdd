"""Populations on disk. Each file's name holds its key and its checksum, so that a damaged one is never used."""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar

from simstudy.cache import cache_folder

CACHE_BYTES = 4 * 2**30  # beyond this, the files used longest ago are deleted

Stored = TypeVar("Stored")


def cached(key: str, evolve: Callable[[], Stored]) -> Stored:
    """What is stored whole under `key`, or else the result of `evolve`, which is then stored."""
    folder = cache_folder() / "populations"
    with suppress(OSError):  # without it, each process evolves for itself
        folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob(f"{key}-*.pickle"):
        with suppress(OSError), path.open("rb") as file:  # another process may have deleted it
            if path.name == _name(key, file):
                with suppress(OSError):  # the cache may be read-only
                    path.touch()
                file.seek(0)
                return pickle.load(file)
            path.unlink()
    population = evolve()
    with suppress(OSError):  # a full or read-only cache only costs time
        _make_room(folder)
        _store(folder, key, population)
    return population


def _name(key: str, file: BufferedIOBase) -> str:
    return f"{key}-{hashlib.file_digest(file, 'sha256').hexdigest()}.pickle"


def _store(folder: Path, key: str, population: object) -> None:
    partial = folder / f".{uuid.uuid4().hex}.partial"
    try:
        with partial.open("w+b") as file:
            pickle.dump(population, file, protocol=5)  # which writes arrays without copying them
            file.seek(0)
            name = _name(key, file)
        partial.replace(folder / name)
    finally:
        partial.unlink(missing_ok=True)


def _make_room(folder: Path) -> None:
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    total = 0
    for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
        total += files[path].st_size
        if total > CACHE_BYTES:
            path.unlink(missing_ok=True)
