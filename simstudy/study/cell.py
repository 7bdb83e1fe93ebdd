"""A cell is one method in one scenario: its stored replicates, and the measures that follow from them."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.data import NULL, Array, Exhibit
from simstudy.measures import calibration, discovery
from simstudy.measures.estimate import Estimate, mean, rate
from simstudy.measures.outcome import unpack
from simstudy.measures.replicates import Replicates
from simstudy.store.blocks import PER_UNIT, SCHEMA, Shelf
from simstudy.study.manifest import Entry

Measures = dict[tuple[str, float | None], Estimate]  # by name and level

_OF_TWIN = ("replicate", "unit", "own", "error", "max_score", "saturated", "rejected", "null_tests", "least_null_p")
_MOST_P_VALUES = 2_000_000  # for the inflation factor and the Q-Q plot: whole replicates, from the first
_MEASURE = re.compile(
    r"((snp|gene|pair|trait)_)?((adjusted_|matched_)?(power|fwer)|type1|fdr|auc|inflation|bias|coverage"
    r"|(empirical|model)_se|support_(sensitivity|specificity)|(failure|failed_fit|no_p_value)_rate)"
)


class Cell:
    def __init__(self, out: Path, entry: Entry, label: str) -> None:
        self._out, self._entry, self.label = out, entry, label
        self._table = self._read("series")
        self._units = sorted(pc.unique(self._table["unit"].drop_null()).to_pylist())
        own = self._table["unit"].filter(self._table["own"]).drop_null()
        self.own = Replicates(self._table, own[0].as_py() if len(own) else "snp")
        self.saturated: set[float] = set()  # the levels whose threshold lies among tied scores

    def _shelf(self, role: str) -> Shelf:
        series = self._entry[role]
        return Shelf(self._out, series["key"], series["methods"][self.label])

    def _read(self, role: str) -> pa.Table:
        skip = [name for name in SCHEMA if name not in _OF_TWIN] if role == "twin" else PER_UNIT
        return self._shelf(role).read(self._entry[role]["replicates"], skip)

    @cached_property
    def _twin(self) -> pa.Table | None:
        return self._read("twin") if self._entry["twin"] else None

    @cached_property
    def views(self) -> dict[str, Replicates]:
        """By the prefix of their measures: none for the method's own unit, and "gene_" for genes in any case."""
        others = {f"{unit}_": unit for unit in self._units if unit != self.own.unit or unit == "gene"}
        return {"": self.own} | {prefix: Replicates(self._table, unit) for prefix, unit in others.items()}

    @cached_property
    def metrics(self) -> dict[str, str]:
        """The columns of the method's own figures, by name. One named like a measure, such as `auc`, is `own_auc`."""
        return {"own_" * bool(_MEASURE.fullmatch(name)) + name: f"metric.{name}" for name in self.own.names("metric.")}

    def progress(self) -> tuple[int, int]:
        """The replicates that are stored and that were asked for, the twin's included."""
        twin = self._entry["twin"]
        stored = len(self.own) + (0 if self._twin is None else len(self._twin["own"].drop_null()))
        return stored, self._entry["series"]["replicates"] + (twin["replicates"] if twin else 0)

    def causes(self) -> Counter[str]:
        """Why replicates failed."""
        return Counter(self._table["error"].drop_null().to_pylist())

    def exhibits(self) -> tuple[dict[str, Exhibit], dict[str, Exhibit]]:
        """The first replicate's arrays: the method's, and the true ones."""
        found, true = (self._table[name].drop_null() for name in ("exhibits", "true_exhibits"))
        return (unpack(found[0].as_py()), unpack(true[0].as_py())) if len(found) else ({}, {})

    @cached_property
    def null_p_values(self) -> tuple[Array, Array] | None:
        """In a null scenario with one test per unit: the p-values, and the replicate of each."""
        if not self._entry["null"] or np.fmax.reduce(self.own.column("tests_per_unit"), initial=0) != 1:
            return None
        enough = max(1, _MOST_P_VALUES // int(np.nanmax(self.own.column("units"))))
        skip = set(SCHEMA) - {"replicate", "unit", "own", "error", "p_value", "label"}
        table = self._shelf("series").read(min(enough, self._entry["series"]["replicates"]), list(skip))
        view = Replicates(table.filter(pc.greater(pc.list_value_length(table["p_value"]), 0)), self.own.unit)
        p_values, places = view.flat("p_value")
        kept = ~np.isnan(p_values) & (view.flat("label")[0] == NULL)
        return (p_values[kept], places[kept]) if kept.any() else None

    def measures(self) -> list[tuple[str, float | None, Estimate, Replicates]]:
        """Each measure's name, level and estimate, and the replicates behind it."""
        rows = []
        for prefix, view in self.views.items() if not self.own.failed.all() else ():
            tested = prefix in ("", "gene_", "pair_")  # traits, and a gene method's SNPs, are only ranked
            twin = Replicates(self._twin, view.unit) if tested and self._twin is not None else None
            twin = twin if twin and twin.has("max_score") else None
            null = view if self._entry["null"] else twin
            if null:
                rows += [(prefix + name, alpha, value, null) for (name, alpha), value in self._errors(null).items()]
            rows += [(prefix + name, alpha, value, view) for (name, alpha), value in self._findings(view, twin).items()]
        return rows + [(name, None, value, self.own) for name, value in self._of_the_fit().items()]

    def _errors(self, null: Replicates) -> Measures:
        levels, measures = list(self._entry["series"]["levels"]), {}
        for alpha in self._entry["alpha"] if null.has("rejected") else ():
            measures["type1", alpha] = discovery.type1(null, levels.index(alpha), len(levels))
            measures["fwer", alpha] = discovery.fwer(null, alpha)
        return measures

    def _findings(self, view: Replicates, twin: Replicates | None) -> Measures:
        levels, measures = list(self._entry["series"]["levels"]), Measures()
        signals = len(view.flat("signal_score")[0]) > 0
        nulls = np.fmin.reduce(view.column("nulls"))
        for alpha in self._entry["alpha"]:
            if signals and view.has("rejected"):
                measures["power", alpha] = discovery.power(view, alpha)
                if nulls:
                    measures["fdr", alpha] = discovery.fdr(view, levels.index(alpha), len(levels))
            if twin and (bar := discovery.threshold(twin, alpha)):
                if bar.saturated:
                    self.saturated.add(alpha)
                if signals:
                    measures["adjusted_power", alpha] = discovery.adjusted_power(view, bar)
                elif self._entry["null"]:
                    measures["adjusted_fwer", alpha] = discovery.adjusted_fwer(view, bar)
        if signals and nulls:
            measures["auc", None] = discovery.auc(view)
            if nulls > self._entry["false_positives"] and view.unit != "trait":
                measures["matched_power", None] = discovery.matched_power(view, self._entry["false_positives"])
        for name, if_failed in (("sensitivity", 0), ("specificity", 1)):
            if view.has(name):
                measures[f"support_{name}", None] = rate(np.where(view.failed, if_failed, view.column(name)))
        return measures

    def _of_the_fit(self) -> dict[str, Estimate]:
        own = self.own
        measures = calibration.estimation(own) | {
            name: mean(own.column(column)) for name, column in self.metrics.items()
        }
        if self.null_p_values and np.median(self.null_p_values[0]) < 1:  # a sparse method may give most units p = 1
            measures["inflation"] = calibration.inflation(*self.null_p_values)
        shares = {
            "failure_rate": own.failed * 1.0,
            "failed_fit_rate": own.column("failed_fits") / own.column("units") / own.column("tests_per_unit", 1),
            "no_p_value_rate": (np.isnan(own.column("null_tests")) & ~own.failed & own.has("rejected")) * 1.0,
        }
        return measures | {name: rate(values) for name, values in shares.items() if (values > 0).any()}
