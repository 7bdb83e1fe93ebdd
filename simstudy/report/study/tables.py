"""A study's measures as tables: a row per scenario and level, and a column per method."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.measures.catalogue import MEASURES
from simstudy.measures.estimate import Z
from simstudy.measures.families.error_rates import FWER, TYPE1
from simstudy.measures.measure import Measure, Quantity
from simstudy.measures.verdicts import TOLERANCE, Verdict
from simstudy.report.page import file_stem
from simstudy.report.text import Entry, Table, spelled, with_error
from simstudy.study.results import Results

_SIGNS: dict[Verdict | None, str] = {"inflated": "†", "not judged": "?"}
_MOST_LISTED = 4
FOOTNOTES = {
    "†": "† An error rate is inflated at this level.",
    "?": f"? Not judged: too few tests to show that it is inflated, or within {TOLERANCE:g} times the level.",
    "‡": "‡ The threshold is saturated: it lies among scores that differ only by their tie-break.",
}
OTHER_UNITS = "Other units"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def extreme(measure: Measure) -> str:
    """The word for its best value."""
    return "lowest" if measure.larger_is_better is False else "highest"


def level_words(measure: Measure, alphas: Iterable[float]) -> str:
    """What follows a measure's name: its level, if it has just one, and what that applies to."""
    if not measure.scale:
        return ""
    first, *others = set(alphas)
    level = "each level" if others else f"{measure.level_name} {first:g}"
    return f" at {level}" if measure.scale in measure.words else f" at {level} ({measure.scale})"


def _listed(values: list[Any]) -> str:
    shown = [spelled(value) for value in values]
    return ", ".join(shown if len(shown) <= _MOST_LISTED else [shown[0], "...", shown[-1]])


def _place(quantity: Quantity) -> tuple[str, float, int]:
    """By unit, then with the measures that may open a report first."""
    measure = quantity.measure
    listed = MEASURES.index(measure) if measure in MEASURES else len(MEASURES)
    return quantity.unit or "", measure.headline_rank or np.inf, listed


class StudyTables:
    def __init__(self, results: Results) -> None:
        self.results, self.summary, self.verdicts = results, results.summary, results.verdicts
        self.scenarios = {scenario.id: scenario for scenario in results.manifest.scenarios}

    def where(self, scenario: str) -> str:
        """A scenario by those of its values that vary."""
        values = self.scenarios[scenario].values
        return ", ".join(f"{key}={spelled(values[key])}" for key in self.varying)

    @cached_property
    def varying(self) -> list[str]:
        return [key for key in self.results.swept if len({each.values[key] for each in self.scenarios.values()}) > 1]

    def meaning(self, measure: Measure) -> str:
        return measure.meaning.format(false_positives=self.results.manifest.settings.false_positives)

    def redundant(self, quantity: Quantity) -> bool:
        """Whether a table would be empty, or would repeat the Type I error because there is only one test."""
        estimates = list(self.verdicts.rows(quantity.name).estimate)
        repeats = quantity == Quantity(FWER) and estimates == list(self.verdicts.rows(TYPE1.name).estimate)
        return not estimates or repeats

    def quantities(self) -> Iterator[tuple[Quantity, str]]:
        """Each measure that gets a table, with its section."""
        units = set(self.results.units.values())
        for quantity in sorted(self.results.quantities.values(), key=_place):
            if self.redundant(quantity) or (quantity.unit == "gene" and units == {"gene"}):
                continue
            compares_genes = "gene" in units and quantity.measure.larger_is_better
            aside = quantity.unit == "snp" or (quantity.unit == "gene" and not compares_genes)
            yield quantity, OTHER_UNITS if aside else quantity.measure.topic

    def sharing(self, name: str, scenarios: Iterable[str]) -> list[list[str]]:
        """The scenarios in groups whose values of a measure come from the same null twin."""
        groups: dict[object, list[str]] = defaultdict(list)
        for scenario in scenarios:
            groups[tuple(self.results.origins[scenario, name].items()) or scenario].append(scenario)
        return list(groups.values())

    def where_all(self, scenarios: list[str]) -> str:
        """Some scenarios by the varying values that they have in common."""
        values = [self.scenarios[scenario].values for scenario in scenarios]
        common = [key for key in self.varying if len({each[key] for each in values}) == 1]
        return ", ".join(f"{key}={spelled(values[0][key])}" for key in common)

    def table(self, quantity: Quantity) -> Table:
        rows, measure = self.verdicts.rows(quantity.name), quantity.measure
        labels = [label for label in self.results.labels if label in set(rows.method)]
        several_levels, body = rows.alpha.nunique() > 1, []
        shared = {group[0]: group for group in self.sharing(quantity.name, rows.scenario.unique())}
        for (scenario, alpha), group in rows.groupby(["scenario", "alpha"], sort=False, dropna=False):
            if scenario not in shared:
                continue
            leader = None if measure.larger_is_better is None else self.verdicts.leader(group)
            cells = {row["method"]: self._entry(row, measure, leader) for row in group.to_dict("records")}
            level = [alpha] if several_levels else []
            body.append([*self._keys_of_all(shared[scenario]), *level, *(cells.get(label, "-") for label in labels)])
        header = [*self.results.swept, "alpha"] if several_levels else self.results.swept
        entries = [cell for row in body for cell in row if isinstance(cell, Entry)]
        caption = self._caption(quantity, rows, labels, entries)
        return Table(file_stem(quantity.name), caption, [*header, *labels], body, len(header))

    def _caption(self, quantity: Quantity, rows: pd.DataFrame, labels: list[str], entries: list[Entry]) -> str:
        measure, printed = quantity.measure, " ".join(map(str, entries))
        meaning = f": {self.meaning(measure)}" if measure.meaning else ""
        exact = ", or 95% intervals at 0 and 1" if " to " in printed else ""
        sentences = [
            f"{capitalised(quantity.words)}{level_words(measure, rows.alpha)}{meaning}.",
            f"In brackets: Monte Carlo standard errors{exact}.",
        ]
        if any(entry.bold for entry in entries):
            sentences.append(f"Bold: clearly the {extreme(measure)} of those that are not inflated.")
        if measure.larger_is_better is not None:
            benchmarks = [label for label in labels if label in self.verdicts.benchmarks]
            sentences += [f"{label} sees more subjects, and does not compete." for label in benchmarks]
        failed = "is left out" if measure.leaves_out_failures else "counts as no discovery"
        notes = FOOTNOTES | {"failed": f"A share that failed {failed}."}
        sentences += [note for sign, note in notes.items() if sign in printed]
        return " ".join(sentences)

    def keys(self, scenario: str) -> list[Any]:
        return [self.scenarios[scenario].values[key] for key in self.results.swept]

    def _keys_of_all(self, scenarios: list[str]) -> list[Any]:
        columns = [list(dict.fromkeys(values)) for values in zip(*map(self.keys, scenarios), strict=True)]
        return [values[0] if len(values) == 1 else _listed(values) for values in columns]

    def _entry(self, row: dict[Any, Any], measure: Measure, leader: str | None) -> Entry:
        value, error, key = row["estimate"], row["mcse"], (row["scenario"], row["method"])
        text, detail = with_error(value, error)
        if measure.is_rate and value in (0, 1):
            reach = min(Z * error, 1)
            text = f"{value:g}"
            detail = f"0 to {reach:.2g}" if value == 0 else f"{with_error(1 - reach, reach)[0]} to 1"
        if row["failed"] and not measure.counts_failures:
            detail = "; ".join(filter(None, [detail, f"{100 * row['failed'] / row['replicates']:.3g}% failed"]))
        if measure.larger_is_better is None:
            text += _SIGNS.get(self.verdicts.of(*key, row["measure"], row["alpha"]), "")
        else:
            if self.verdicts.is_inflated(*key, row["alpha"]):
                text += "†"
            if (*key, row["measure"], row["alpha"]) in self.results.saturated:
                text += "‡"
        return Entry(text, detail, row["method"] == leader)

    def paired(self, quantity: Quantity) -> Table | None:
        """Each method less the first, at the first level."""
        rows = self.results.paired[self.results.paired.measure == quantity.name]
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
            f"Each method's {quantity.words}{level_words(quantity.measure, [first.alpha])} less that of "
            f"{first.method}, on the same replicates, with 95% intervals. paired.csv has every pair of methods."
        )
        return Table(
            file_stem("paired", quantity.name), caption, [*self.results.swept, *labels], body, len(self.results.swept)
        )

    def failures(self) -> Table:
        causes = self.results.failures.groupby(["method", "cause"], sort=False)["count"].sum().nlargest(20)
        rows = [[*key, count] for key, count in causes.items()]
        return Table("failures", "The commonest causes of failure.", ["method", "cause", "replicates"], rows, 2)

    def given(self) -> Table:
        """What each method received, and its time."""
        seconds, rows = self.results.seconds.groupby("method").seconds.median(), []
        for label, unit in self.results.units.items():
            used = [each.methods[label] for each in self.scenarios.values() if label in each.methods]
            given = list(dict.fromkeys(method.given for method in used))
            shown = [*given[:3], "..."] if len(given) > 3 else given
            rows.append([label, " | ".join(shown), unit, f"{1000 * seconds.get(label, np.nan):.3g}"])
        caption = (
            "What each method was given besides genotypes and covariates, the unit that it scores, and its median time."
        )
        return Table("methods", caption, ["method", "given", "unit", "ms a fit"], rows, 3)
