"""A stored study as tables."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simstudy.data import Array, Exhibit
from simstudy.measures import calibration, discovery
from simstudy.measures.estimate import Estimate, difference, mean
from simstudy.measures.replicates import Replicates
from simstudy.settings import InputError
from simstudy.store.blocks import Shelf
from simstudy.study import manifest as manifests
from simstudy.study.cell import Cell
from simstudy.study.manifest import Entry, Manifest

SUMMARY_COLUMNS = ["method", "measure", "alpha", "estimate", "mcse", "replicates", "failed"]
_PAIRED = ("power", "adjusted_power", "matched_power", "auc")
_DRAWN = 20_000  # estimates kept for the figures, per method and scenario

Key = tuple[str, str]  # scenario and method


@dataclass
class Results:
    """Everything that a report shows. Each table starts with `scenario` and the swept keys."""

    out: Path
    manifest: Manifest
    summary: pd.DataFrame = field(init=False)
    paired: pd.DataFrame = field(init=False)  # differences between methods on the same replicates
    achieved: pd.DataFrame = field(init=False)  # the simulated data against what was requested
    seconds: pd.DataFrame = field(init=False)  # median fit times
    failures: pd.DataFrame = field(init=False)  # counts by cause
    roc: pd.DataFrame = field(init=False)
    saturated: set[tuple[str, str, float]] = field(default_factory=set)  # scenario, method and level
    null_p_values: dict[Key, tuple[Array, Array]] = field(default_factory=dict)  # expected and observed quantiles
    errors: dict[Key, calibration.Errors] = field(default_factory=dict)
    exhibits: dict[Key, tuple[dict[str, Exhibit], dict[str, Exhibit]]] = field(default_factory=dict)
    stored: int = 0  # fits, of those `wanted`
    wanted: int = 0
    computed: int = 0  # replicates that needed work in this call

    def __post_init__(self) -> None:
        columns = {
            "summary": SUMMARY_COLUMNS,
            "paired": ["method", "versus", "measure", "alpha", "difference", "mcse", "lower", "upper"],
            "achieved": ["quantity", "requested", "achieved", "mcse"],
            "seconds": ["method", "seconds"],
            "failures": ["method", "cause", "count", "replicates"],
            "roc": ["method", "unit", "false_positive_rate", "true_positive_rate", "mcse"],
        }
        tables: dict[str, list[list[Any]]] = {name: [] for name in columns}
        for entry in self.manifest["scenarios"]:
            start = [entry["id"], *(entry["values"][key] for key in self.swept)]
            for name, rows in self._scenario(entry).items():
                tables[name] += [[*start, *row] for row in rows]
        for name, rows in tables.items():
            table = pd.DataFrame(rows, columns=["scenario", *self.swept, *columns[name]])
            setattr(self, name, table.astype({"alpha": float}) if "alpha" in table else table)

    @property
    def swept(self) -> list[str]:
        return list(self.manifest["scenarios"][0]["values"])

    @property
    def labels(self) -> list[str]:
        return list(
            dict.fromkeys(label for entry in self.manifest["scenarios"] for label in entry["series"]["methods"])
        )

    def total_failures(self) -> list[str]:
        """A line for each method and scenario in which no replicate gave an answer."""
        lines = []
        for _, causes in self.failures.groupby(["scenario", "method"], sort=False):
            first = causes.iloc[0]
            if causes["count"].sum() == first["replicates"]:
                where = ", ".join([first["scenario"], *(f"{key}={first[key]}" for key in self.swept)])
                lines.append(f"{first['method']} failed in every replicate of scenario {where}: {first['cause']}")
        return lines

    def _scenario(self, entry: Entry) -> dict[str, list[list[Any]]]:
        rows: dict[str, list[list[Any]]] = {name: [] for name in ("summary", "achieved", "seconds", "failures", "roc")}
        comparable: dict[tuple[str, float | None, str], dict[str, tuple[Estimate, Array]]] = {}
        fullest = 0
        for label in entry["series"]["methods"]:
            cell = Cell(self.out, entry, label)
            stored, wanted = cell.progress()
            self.stored, self.wanted = self.stored + stored, self.wanted + wanted
            for name, alpha, estimate, source in cell.measures():
                counts = [len(source), int(source.failed.sum())]
                rows["summary"].append([label, name, alpha, estimate.value, estimate.mcse, *counts])
                if name.removeprefix("gene_").removeprefix("pair_") in _PAIRED or name in cell.metrics:
                    comparable.setdefault((name, alpha, source.unit), {})[label] = estimate, source.numbers
            rows["failures"] += [[label, cause, count, len(cell.own)] for cause, count in cell.causes().most_common()]
            if (fitted := int(np.count_nonzero(~cell.own.failed))) > fullest:
                fullest, rows["achieved"] = fitted, _achieved(cell.own, entry["requested"])
            if fitted:
                rows["seconds"].append([label, float(np.nanmedian(cell.own.column("seconds")))])
                rows["roc"] += [[label, *row] for row in _roc(cell)]
                self._keep_for_figures(entry["id"], cell)
        return rows | {"paired": _paired(comparable)}

    def _keep_for_figures(self, scenario: str, cell: Cell) -> None:
        key = scenario, cell.label
        self.saturated |= {(*key, alpha) for alpha in cell.saturated}
        if cell.null_p_values:
            ordered = np.sort(cell.null_p_values[0])
            ranks = np.unique(np.geomspace(1, len(ordered), 200).round().astype(int))
            self.null_p_values[key] = ranks / (len(ordered) + 1), ordered[ranks - 1]
        if cell.own.has("estimate"):
            self.errors[key] = calibration.Errors(*(column[:_DRAWN].copy() for column in calibration.errors(cell.own)))
        if (exhibits := cell.exhibits())[0]:
            self.exhibits[key] = exhibits


def _achieved(replicates: Replicates, requested: dict[str, float]) -> list[list[Any]]:
    means = {name: mean(replicates.column(f"achieved.{name}")) for name in replicates.names("achieved.")}
    return [[name, requested.get(name, np.nan), found.value, found.mcse] for name, found in means.items()]


def _roc(cell: Cell) -> list[list[Any]]:
    views = {view.unit: view for view in cell.views.values()}
    return [
        [unit, level, point.value, point.mcse]
        for unit, view in views.items()
        if np.isfinite(view.flat("signal_auc")[0]).any()
        for level, point in zip(discovery.ROC_GRID, discovery.roc(view), strict=True)
    ]


def _paired(comparable: dict[tuple[str, float | None, str], dict[str, tuple[Estimate, Array]]]) -> list[list[Any]]:
    rows = []
    for (name, alpha, _), methods in comparable.items():
        for (label, (first, numbers)), (versus, (second, others)) in combinations(methods.items(), 2):
            if np.array_equal(numbers, others):  # they may differ while a study is unfinished
                gap = difference(first, second)
                reach = stdtrit(len(numbers) - 1, 0.975) * gap.mcse
                rows.append([label, versus, name, alpha, gap.value, gap.mcse, gap.value - reach, gap.value + reach])
    return rows


def load_results(out: Path) -> Results:
    results = Results(out, manifests.load(out))
    if not results.stored:
        raise InputError(f"{out} has no stored replicates; `simstudy run` computes them")
    return results


def load_store(out: Path, *, twins: bool = False) -> pd.DataFrame:
    """Every stored row of the study in `out`, or of its null twins, after `scenario`, the swept keys and `method`."""
    frames = []
    for entry in manifests.load(out)["scenarios"]:
        series = entry["twin" if twins else "series"]
        for label, key in series["methods"].items() if series else ():
            frame = Shelf(out, series["key"], key).read(series["replicates"]).to_pandas()
            frame["own"] = frame["own"].eq(True)  # the store leaves it empty in the other units' rows
            names = pd.DataFrame({"scenario": entry["id"], **entry["values"], "method": label}, index=frame.index)
            frames.append(pd.concat([names, frame], axis=1))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
