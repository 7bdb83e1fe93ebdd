"""A series is the replicates of one design on one seed stream, and all that is to be computed on them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simstudy.measures.user import VALUE_COLUMNS
from simstudy.methods.method import Method
from simstudy.plugins.measures import FunctionMeasure
from simstudy.settings import InputError
from simstudy.simulate.designs.design import Design
from simstudy.store.blocks import Shelf
from simstudy.store.keys import data_key, measure_key, method_key
from simstudy.study.scenario import Scenario

STANDARD_LEVELS = (0.05, 0.01, 0.005, 0.001)  # always counted, so that choosing among them recomputes nothing
DATA, METHOD = 0, 1  # the stages of a replicate


class MeasureOfMethod(NamedTuple):
    measure: FunctionMeasure
    method: str  # its key
    name: str  # in messages


@dataclass
class Series:
    design: Design
    seed: int
    twin: bool  # a null twin has a stream of its own
    levels: tuple[float, ...]
    methods: dict[str, Method] = field(default_factory=dict)  # by key
    measures: dict[str, MeasureOfMethod] = field(default_factory=dict)  # by key
    wanted: dict[str, int] = field(default_factory=dict)  # replicates, by the key of either

    @cached_property
    def key(self) -> str:
        return data_key(self.design, self.seed, self.twin, self.levels)

    def seeds(self, replicate: int, stage: int) -> np.random.SeedSequence:
        """Nothing else enters a seed: not the scenario, the method, the worker or the block."""
        return np.random.SeedSequence(self.seed, spawn_key=(self.twin, replicate, stage))

    def shelf(self, out: Path, key: str) -> Shelf:
        return Shelf(out, self.key, key, VALUE_COLUMNS) if key in self.measures else Shelf(out, self.key, key)

    def add_method(self, method: Method, replicates: int) -> str:
        """Ask for replicates of a method, and return its key."""
        key = method_key(method)
        self.methods[key] = method
        self._want(key, replicates)
        return key

    def add_measure(self, wanted: MeasureOfMethod, replicates: int) -> str:
        """The same for a user's measure of a method that has been added."""
        key = measure_key(wanted.measure, wanted.method)
        self.measures[key] = wanted
        self._want(key, replicates)
        return key

    def absorb(self, other: "Series") -> None:
        """Ask for all that another series with this key asks for."""
        self.methods |= other.methods
        self.measures |= other.measures
        for key, replicates in other.wanted.items():
            self._want(key, replicates)

    def _want(self, key: str, replicates: int) -> None:
        self.wanted[key] = max(replicates, self.wanted.get(key, 0))

    def check_unchanged(self) -> None:
        """Raise InputError unless this process would give the same keys now. Else it would store under stale ones."""
        try:
            same = (
                data_key(self.design, self.seed, self.twin, self.levels) == self.key
                and all(method_key(method) == key for key, method in self.methods.items())
                and all(measure_key(each.measure, each.method) == key for key, each in self.measures.items())
            )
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
        merged.setdefault(series.key, series).absorb(series)
    return list(merged.values())
