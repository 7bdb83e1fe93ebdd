"""A series is the replicates of one design on one seed stream. Its keys cover all that determines its numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.cache import checksum, digest
from simstudy.io.provenance import FORMAT_VERSION
from simstudy.methods.method import Method
from simstudy.settings import InputError, Settings
from simstudy.simulate.designs.design import Design
from simstudy.source import code_key
from simstudy.study.scenario import Scenario

STANDARD_LEVELS = (0.05, 0.01, 0.005, 0.001)  # always counted, so that choosing among them recomputes nothing
DATA, METHOD = 0, 1  # the stages of a replicate


@dataclass
class Series:
    design: Design
    seed: int
    twin: bool  # a null twin has a stream of its own
    levels: tuple[float, ...]
    methods: dict[str, Method] = field(default_factory=dict)  # by key
    wanted: dict[str, int] = field(default_factory=dict)  # replicates, by method key

    @cached_property
    def key(self) -> str:
        code = code_key(type(self.design).__module__, "simstudy.study.replicate")
        inputs = [checksum(path) for path in self.design.files()]
        return digest([FORMAT_VERSION, code, _identity(self.design), inputs, self.seed, self.twin, self.levels])

    def seeds(self, replicate: int, stage: int) -> np.random.SeedSequence:
        """Nothing else enters a seed: not the scenario, the method, the worker or the block."""
        return np.random.SeedSequence(self.seed, spawn_key=(self.twin, replicate, stage))

    def add(self, method: Method, replicates: int) -> str:
        """Ask for replicates of a method, and return its key."""
        method = method.model_copy(update={"keep_below": max(method.keep_below, *self.levels)})
        key = _method_key(method)
        self.methods[key], self.wanted[key] = method, max(replicates, self.wanted.get(key, 0))
        return key

    def check_unchanged(self) -> None:
        """Raise InputError unless this process would give the same keys now. Else it would store under stale ones."""
        try:
            same = replace(self).key == self.key and all(_method_key(each) == key for key, each in self.methods.items())
        except (SyntaxError, FileNotFoundError):  # a file is being edited
            same = False
        if not same:
            raise InputError(
                "code, a library or an input file has changed since this run started; "
                "repeat the command to compute what the change affects"
            )


def series_of(scenario: Scenario, *, twin: bool = False) -> Series:
    """A scenario's own series, or its null twin's, with no methods yet."""
    levels = tuple(sorted({*STANDARD_LEVELS, *scenario.settings.alpha}, reverse=True))
    return Series(scenario.design.twin() if twin else scenario.design, scenario.settings.seed, twin, levels)


def merge(many: Iterable[Series]) -> list[Series]:
    """One series for each key: scenarios often share a twin, or differ only in a method's option."""
    merged: dict[str, Series] = {}
    for series in many:
        first = merged.setdefault(series.key, series)
        for key, method in list(series.methods.items()):
            first.add(method, series.wanted[key])
    return list(merged.values())


def class_name(settings: Settings) -> str:
    return f"{type(settings).__module__}:{type(settings).__qualname__}"


def _method_key(method: Method) -> str:
    return digest([code_key(type(method).__module__), _identity(method)])


def _identity(settings: Settings) -> list[Any]:
    return [class_name(settings), _without_folders(settings.model_dump()), settings.fingerprint()]


def _without_folders(value: Any) -> Any:
    """A file counts by its name and its content, so that a study can be moved."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_folders(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.name if isinstance(value, Path) else value
