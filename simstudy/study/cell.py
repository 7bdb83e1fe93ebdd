"""A cell is one method in one scenario: its stored replicates, and the measures that follow from them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import pyarrow.compute as pc

from simstudy.data import Exhibit, Unit
from simstudy.measures.catalogue import QUANTITIES, RECORDS, Measured, measured
from simstudy.measures.exhibits import unpack
from simstudy.measures.families import metrics
from simstudy.measures.judge import COLUMNS, OF_EVERY_ROW
from simstudy.measures.measure import Quantity, View
from simstudy.measures.replicates import Replicates
from simstudy.measures.user import UserMeasure
from simstudy.store.manifest import Request

_GROWING = {name for record in RECORDS if record.grows for name in record.columns}
_NOT_OF_TWIN = set(COLUMNS) - set(OF_EVERY_ROW) - {name for record in RECORDS for name in record.of_twin}


class Cell:
    def __init__(self, out: Path, located: Request, label: str) -> None:
        self._out, self._located, self.label = out, located, label
        series, twin = located.series, located.twin
        self._table = series.shelf(out, label).read(series.replicates, _GROWING)
        self._twin = twin.shelf(out, label).read(twin.replicates, _NOT_OF_TWIN) if twin else None
        own_units = self._table["unit"].filter(self._table["own"]).drop_null()
        self.own = Replicates(self._table, own_units[0].as_py() if len(own_units) else "snp")

    @cached_property
    def views(self) -> dict[Unit | None, View]:
        """The method's own unit under None, and the others by name. Genes have their name in any case."""
        units = sorted(pc.unique(self._table["unit"].drop_null()).to_pylist())
        views: dict[Unit | None, View] = {None: self._view(self.own)}
        for unit in units:
            if unit != self.own.unit or unit == "gene":
                views[unit] = self._view(Replicates(self._table, unit))
        return views

    def _view(self, rows: Replicates) -> View:
        # Without tests of their own, traits and a gene method's SNPs are only ranked.
        tested = rows.unit in (self.own.unit, "gene", "pair") or rows.has("rejected")
        twin = Replicates(self._twin, rows.unit) if tested and self._twin is not None else None
        located, per_unit = self._located, partial(self._per_unit, rows.unit)
        return View(rows, twin, located.null, located.series.levels, located.false_positives, per_unit)

    def _per_unit(self, unit: str, replicates: int, columns: Sequence[str]) -> Replicates:
        series, skip = self._located.series, set(COLUMNS) - {*OF_EVERY_ROW, *columns}
        return Replicates(series.shelf(self._out, self.label).read(min(replicates, series.replicates), skip), unit)

    def progress(self) -> tuple[int, int]:
        """The replicates that are stored and that were asked for, the twin's included."""
        stored, wanted = len(self.own), self._located.series.replicates
        if self._located.twin and self._twin is not None:
            stored += len(self._twin["own"].drop_null())
            wanted += self._located.twin.replicates
        return stored, wanted

    def causes(self) -> Counter[str]:
        """Why replicates failed."""
        return Counter(self._table["error"].drop_null().to_pylist())

    def exhibits(self) -> tuple[dict[str, Exhibit], dict[str, Exhibit]]:
        """The first replicate's arrays: the method's, and the true ones."""
        found, true = (self._table[name].drop_null() for name in ("exhibits", "true_exhibits"))
        return (unpack(found[0].as_py()), unpack(true[0].as_py())) if len(found) else ({}, {})

    def metric_names(self) -> list[str]:
        return self.own.names(metrics.PREFIX)

    def measures(self) -> list[Measured]:
        """Every measure that applies: of each unit, then of the fit as a whole, then the user's."""
        alphas, taken, found = self._located.alpha, {*QUANTITIES, *self._located.measures}, list[Measured]()
        if not self.own.failed.all():
            for unit, view in self.views.items():
                found += measured(view, unit, alphas, taken, each_unit=True)
        own = self.views[None]
        found += measured(own, None, alphas, taken, each_unit=False)
        for name, record in self._located.measures.items():
            table = self._located.measure_shelf(self._out, name, self.label).read(self._located.series.replicates)
            measure = UserMeasure(name, record.about, record.larger_is_better, Replicates(table, self.own.unit))
            if estimate := measure.estimate(own, None):
                found.append(Measured(Quantity(measure), None, estimate, measure.source(own)))
        return found
