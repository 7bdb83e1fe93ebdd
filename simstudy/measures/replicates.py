"""Stored rows as arrays that line up by replicate."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.data import Array

OF_EVERY_ROW = {"replicate": pa.int32(), "unit": pa.string(), "own": pa.bool_(), "error": pa.string()}


class Replicates:
    """One method's replicates of one series, as judged on one unit. Arrays (r,) cover the failed replicates too."""

    def __init__(self, table: pa.Table, unit: str, origin: object = None) -> None:
        self.unit, self.origin = unit, origin  # equal origins mean the same stored rows
        own = table.select(["replicate", "error"]).filter(table["own"])
        self.numbers = np.asarray(own["replicate"])
        self.failed = np.asarray(own["error"].is_valid())
        self._table, self._of_unit = table, pc.equal(table["unit"], unit)
        self._places = np.searchsorted(self.numbers, np.asarray(self._stored("replicate")))

    def _stored(self, name: str) -> pa.ChunkedArray:
        """Columns are copied one at a time, since a table may hold millions of rows."""
        return self._table[name].filter(self._of_unit)

    def __len__(self) -> int:
        return len(self.numbers)

    def has(self, name: str) -> bool:
        """Whether any replicate has a value in this column."""
        return bool(self._stored(name).null_count < len(self._places))

    def names(self, prefix: str) -> list[str]:
        """The columns that start with `prefix`, without it."""
        return sorted(name.removeprefix(prefix) for name in self._table.column_names if name.startswith(prefix))

    def column(self, name: str, absent: float = np.nan) -> Array:
        """(r,), with `absent` where a replicate failed or has no value."""
        values = np.full(len(self), absent, float)
        values[self._places] = np.asarray(self._stored(name).cast(pa.float64()).fill_null(absent))
        return values

    def flat(self, name: str) -> tuple[Array, Array]:
        """A column of lists as all its values, and the position of each one's replicate."""
        lists = self._stored(name)
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
        return np.asarray(pc.list_flatten(lists)), np.repeat(self._places, lengths)

    def at_level(self, name: str, levels: Sequence[float], alpha: float) -> Array:
        """(r,) from a column with one count per level; 0 where a replicate has none."""
        values, places = self.flat(name)
        chosen = slice(levels.index(alpha), None, len(levels))
        return np.bincount(places[chosen], values[chosen], len(self))

    @cached_property
    def fewest_nulls(self) -> float:
        return float(np.fmin.reduce(self.column("nulls")))

    @cached_property
    def signals(self) -> Array:
        """(r,) the number of signals: 1 for a failed replicate, which finds none, and NaN where there are none."""
        ranked, tested = (np.bincount(self.flat(name)[1], minlength=len(self)) for name in ("signal_score", "signal_p"))
        counts = np.maximum(ranked, tested) + self.failed
        return np.where(counts > 0, counts, np.nan)

    def per_signal(self, values: Array, places: Array) -> Array:
        """(r,) each replicate's mean of one value per signal."""
        return np.bincount(places, values, len(self)) / self.signals
