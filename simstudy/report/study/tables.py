"""A study's measures as tables: a row per scenario and level, and a column per method."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.measures.estimate import Z
from simstudy.report.page import file_stem
from simstudy.report.text import Entry, Table, spelled, with_error
from simstudy.study.results import Results

# Each measure's name in words, its section, and what it is.
MEASURES = {
    "adjusted_power": (
        "size-adjusted power",
        "Power",
        "the share of signals above the score that the null twin exceeds with chance alpha",
    ),
    "power": ("power", "Power", "the share of signals found by the method's own corrected p-values"),
    "matched_power": (
        "matched power",
        "Power",
        "the share of signals found with at most {false_positives} false positives in the null region",
    ),
    "type1": (
        "Type I error",
        "Error rates",
        "the share of null tests rejected without correction (in the null twin, where there is an effect)",
    ),
    "fwer": (
        "family-wise error",
        "Error rates",
        "the chance of any discovery after correction (in the null twin, where there is an effect)",
    ),
    "adjusted_fwer": (
        "error of the twin's threshold",
        "Error rates",
        "the chance that fresh null replicates exceed it anywhere",
    ),
    "fdr": ("false discovery rate", "Error rates", "the share of scored discoveries that lie in the null region"),
    "inflation": ("inflation factor", "Error rates", "the median null chi-square over its expected value"),
    "auc": ("AUC", "Ranking", "the chance that a causal unit outranks a null one"),
    "support_sensitivity": (
        "sensitivity of the support",
        "Ranking",
        "the share of signals that the sparse fit selects",
    ),
    "support_specificity": (
        "specificity of the support",
        "Ranking",
        "the share of null units that the sparse fit leaves out",
    ),
    "bias": ("bias", "Estimation", "the mean of the estimate less the true effect"),
    "empirical_se": ("empirical standard error", "Estimation", "the standard deviation of the estimate's error"),
    "model_se": ("model standard error", "Estimation", "the root mean square of the reported standard error"),
    "coverage": ("coverage", "Estimation", "how often the estimate ± 1.96 standard errors holds the true effect"),
    "failure_rate": ("failure rate", "Failures", "the share of replicates with no answer, which count as no discovery"),
    "failed_fit_rate": (
        "rate of failed fits",
        "Failures",
        "the share of a scan's fits that failed and were left untested",
    ),
    "no_p_value_rate": ("rate of missing p-values", "Failures", "the share of replicates with scores but no p-values"),
}
RANKED = ("adjusted_power", "power", "matched_power", "auc")  # larger is better, and compared within a unit
_NOT_RATES = ("inflation", "bias", "empirical_se", "model_se")
_FOOTNOTES = {
    "†": "† Inflated Type I error.",
    "‡": "‡ The threshold is saturated: it lies among scores that differ only by their tie-break.",
    "failed": "A share that failed counts as no discovery.",
}
_SURE, _TOLERATED = 2.326, 1.1  # inflated: above alpha at the 1% level, and by more than a tenth


def split(measure: str) -> tuple[str, str]:
    """A measure's unit, if its name has one, and the rest of its name."""
    unit, _, rest = measure.partition("_")
    return (unit, rest) if unit in ("snp", "gene", "pair", "trait") and rest in MEASURES else ("", measure)


def in_words(measure: str) -> str:
    unit, name = split(measure)
    words = MEASURES[name][0] if name in MEASURES else name.replace("_", " ")
    return f"{words} for {'SNP' if unit == 'snp' else unit}s" if unit else words


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class Tables:
    def __init__(self, results: Results) -> None:
        self.results, self.summary = results, results.summary
        self.entries = {entry["id"]: entry for entry in results.manifest["scenarios"]}
        self.units = {
            label: method["unit"] for entry in self.entries.values() for label, method in entry["methods"].items()
        }

    def where(self, scenario: str) -> str:
        """A scenario by those of its values that vary."""
        values = self.entries[scenario]["values"]
        return ", ".join(f"{key}={spelled(values[key])}" for key in self.varying)

    @cached_property
    def varying(self) -> list[str]:
        return [key for key in self.results.swept if len({entry["values"][key] for entry in self.entries.values()}) > 1]

    @cached_property
    def inflated(self) -> pd.DataFrame:
        """The rows of the summary that show an inflated error rate."""
        rows = self.summary[self.summary.measure.isin(["type1", "fwer"])]
        allowed = rows.alpha * (1 - rows.failed / rows.replicates)  # a failed fit cannot reject
        return rows[(rows.estimate - _SURE * rows.mcse > allowed) & (rows.estimate > _TOLERATED * allowed)]

    @cached_property
    def _flagged(self) -> set[tuple[str, str]]:
        return set(zip(self.inflated.scenario, self.inflated.method, strict=True))

    @cached_property
    def headline(self) -> str | None:
        """The study's choice, or else the measure on which the most methods can be compared fairly."""
        chosen = self.results.manifest["settings"].get("headline")
        if chosen == "achieved" or len(self.rows(chosen)):
            return None if chosen == "achieved" else chosen
        prefix = "gene_" if {"gene", "snp"} <= set(self.units.values()) else ""
        order = ["power", "adjusted_power"] if len(self.units) == 1 else ["adjusted_power", "power"]
        if self.results.manifest["settings"]["published"]:
            order.reverse()
        counts = self.summary.groupby("measure").method.nunique()
        present = [name for name in (*(prefix + each for each in (*order, "auc")), "type1") if name in counts]
        return max(present, key=counts.__getitem__, default=None)

    def rows(self, measure: str) -> pd.DataFrame:
        """A measure's rows. Where methods score different units, only those of one unit are ranked together."""
        rows = self.summary[self.summary.measure == measure]
        if measure in RANKED and len(set(self.units.values())) > 1:
            rows = rows[rows.method.map(self.units) == ("snp" if "snp" in self.units.values() else "gene")]
        return rows

    def competes(self, scenario: str, label: str) -> bool:
        """A method cannot be the best if its error is inflated, or if it is a benchmark that sees the whole cohort."""
        return (scenario, label) not in self._flagged and label not in self.benchmarks

    @cached_property
    def benchmarks(self) -> set[str]:
        methods = [item for entry in self.entries.values() for item in entry["methods"].items()]
        return {label for label, method in methods if method["settings"].get("subjects") == "cohort"}

    def redundant(self, measure: str) -> bool:
        """Whether a table would be empty, or would repeat the Type I error because there is only one test."""
        estimates = list(self.rows(measure).estimate)
        return not estimates or (measure == "fwer" and estimates == list(self.rows("type1").estimate))

    def best(self, rows: pd.DataFrame) -> list[str]:
        """The methods of one scenario's rows with the highest estimate among those that hold their level."""
        valid = rows[np.array([self.competes(*key) for key in zip(rows.scenario, rows.method, strict=True)], bool)]
        return list(valid.method[valid.estimate == valid.estimate.max()])

    def measures(self) -> Iterator[tuple[str, str]]:
        """Each measure that gets a table, with its section."""
        order = list(MEASURES)
        known = {measure: split(measure) for measure in self.summary.measure.unique()}
        for measure, (unit, name) in sorted(
            known.items(), key=lambda item: (item[1][0], (*order, item[1][1]).index(item[1][1]))
        ):
            if self.redundant(measure) or (unit == "gene" and set(self.units.values()) == {"gene"}):
                continue
            aside = unit == "gene" and ("gene" not in self.units.values() or name not in RANKED)
            yield (
                measure,
                "Other units"
                if aside or unit == "snp"
                else MEASURES[name][1]
                if name in MEASURES
                else "Other measures",
            )

    def table(self, measure: str) -> Table:
        rows, name = self.rows(measure), split(measure)[1]
        labels = [label for label in self.results.labels if label in set(rows.method)]
        levels = rows.alpha.nunique() > 1
        body = []
        for (scenario, alpha), group in rows.groupby(["scenario", "alpha"], sort=False, dropna=False):
            best = self.best(group) if name in RANKED else []
            marked = best if len(best) < len(group) else []
            cells = {
                row["method"]: self._entry(row, name, row["method"] in marked)
                for row in group.reset_index().to_dict("records")
            }
            body.append([*self.keys(scenario), *[alpha] * levels, *(cells.get(label, "-") for label in labels)])
        meaning = f": {MEASURES[name][2].format(**self.results.manifest['settings'])}" if name in MEASURES else ""
        level = f" at alpha = {rows.alpha.iloc[0]:g}" if rows.alpha.nunique() == 1 else ""
        text = " ".join(str(cell) for row in body for cell in row if isinstance(cell, Entry))
        caption = [
            f"{capitalised(in_words(measure))}{level}{meaning}.",
            "In brackets: Monte Carlo standard errors" + ", or 95% intervals at 0 and 1" * (" to " in text) + ".",
            *["Bold: the highest of those that hold their level."] * (name in RANKED and len(labels) > 1),
            *(
                f"{label} sees more subjects, and does not compete."
                for label in labels
                if name in RANKED and label in self.benchmarks
            ),
            *(note for sign, note in _FOOTNOTES.items() if sign in text),
        ]
        header = [*self.results.swept, *["alpha"] * levels]
        return Table(file_stem(measure), " ".join(caption), [*header, *labels], body, len(header))

    def keys(self, scenario: str) -> list[Any]:
        return [self.entries[scenario]["values"][key] for key in self.results.swept]

    def _entry(self, row: dict[Any, Any], name: str, best: bool) -> Entry:
        value, error, key = row["estimate"], row["mcse"], (row["scenario"], row["method"])
        text, detail = with_error(value, error)
        if name in MEASURES and name not in _NOT_RATES and value in (0, 1):
            reach = min(Z * error, 1)
            text, detail = (
                f"{value:g}",
                f"0 to {reach:.2g}" if value == 0 else f"{with_error(1 - reach, reach)[0]} to 1",
            )
        if row["failed"] and name != "failure_rate":
            detail = "; ".join(filter(None, [detail, f"{100 * row['failed'] / row['replicates']:.3g}% failed"]))
        flagged = key in self._flagged if name in RANKED else row["index"] in self.inflated.index
        saturated = name == "adjusted_power" and (*key, row["alpha"]) in self.results.saturated
        return Entry(text + "†" * flagged + "‡" * saturated, detail, best)

    def paired(self, measure: str) -> Table | None:
        """Each method less the first, at the first level."""
        rows = self.results.paired[self.results.paired.measure == measure]
        if rows.empty:
            return None
        first = rows.iloc[0]
        rows = rows[(rows.method == first.method) & (rows.alpha.isna() | (rows.alpha == first.alpha))]
        labels, body = list(rows.versus.unique()), []
        for scenario, group in rows.groupby("scenario", sort=False):
            cells = {
                row.versus: Entry(f"{-row.difference:+z.3f}", f"{-row.upper:z.3f} to {-row.lower:z.3f}")
                for row in group.itertuples()
            }
            body.append([*self.keys(scenario), *(cells.get(label, "-") for label in labels)])
        caption = (
            f"Each method's {in_words(measure)} less that of {first.method}, on the same replicates, with 95% "
            "intervals. "
            "paired.csv has every pair of methods."
        )
        return Table(
            file_stem("paired", measure), caption, [*self.results.swept, *labels], body, len(self.results.swept)
        )

    def failures(self) -> Table:
        causes = self.results.failures.groupby(["method", "cause"], sort=False)["count"].sum().nlargest(20)
        rows = [[*key, count] for key, count in causes.items()]
        return Table("failures", "The commonest causes of failure.", ["method", "cause", "replicates"], rows, 2)

    def given(self) -> Table:
        """What each method received, and its time."""
        seconds, rows = self.results.seconds.groupby("method").seconds.median(), []
        for label, unit in self.units.items():
            given = list(
                dict.fromkeys(
                    entry["methods"][label]["given"] for entry in self.entries.values() if label in entry["methods"]
                )
            )
            rows.append(
                [
                    label,
                    " | ".join(given[:3]) + " | ..." * (len(given) > 3),
                    unit,
                    f"{1000 * seconds.get(label, np.nan):.3g}",
                ]
            )
        caption = (
            "What each method was given besides genotypes and covariates, the unit that it scores, and its median time."
        )
        return Table("methods", caption, ["method", "given", "unit", "ms a fit"], rows, 3)
