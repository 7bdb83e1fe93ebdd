"""What a summary allows one to say: which methods hold their level, and which leads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.measures.families.error_rates import TYPE1
from simstudy.measures.families.power import ADJUSTED_POWER, POWER
from simstudy.measures.measure import Quantity

_SURE, _TOLERATED = 2.326, 1.1  # inflated: above alpha at the 1% level, and by more than a tenth
_FEWEST_TO_JUDGE = 50


class Lead(NamedTuple):
    method: str
    is_clear: bool  # its paired 95% intervals exclude every rival


@dataclass(frozen=True)
class Verdicts:
    summary: pd.DataFrame
    paired: pd.DataFrame
    quantities: Mapping[str, Quantity]  # by their names in the summary
    units: Mapping[str, str]  # what each method scores
    benchmarks: set[str]  # the methods that see the whole cohort

    @cached_property
    def inflated(self) -> pd.DataFrame:
        """The rows of the summary that show an inflated error rate."""
        judged = [name for name, each in self.quantities.items() if each.measure.bounded_by_alpha and not each.unit]
        rows = self.summary[self.summary.measure.isin(judged)]
        allowed = rows.alpha * (1 - rows.failed / rows.replicates)  # a failed fit cannot reject
        return rows[(rows.estimate - _SURE * rows.mcse > allowed) & (rows.estimate > _TOLERATED * allowed)]

    @cached_property
    def flagged(self) -> set[tuple[str, str]]:
        """The scenarios and methods with an inflated error rate."""
        return set(zip(self.inflated.scenario, self.inflated.method, strict=True))

    @property
    def too_few_replicates(self) -> int | None:
        """Their number, if it is too small to say that nothing is inflated."""
        fewest = self.rows(TYPE1.name).replicates.min()
        return int(fewest) if fewest < _FEWEST_TO_JUDGE else None

    def rows(self, name: str) -> pd.DataFrame:
        """A measure's rows. Where methods score different units, only those of one unit are ranked together."""
        rows = self.summary[self.summary.measure == name]
        if rows.empty or len(set(self.units.values())) == 1:
            return rows
        measure, unit = self.quantities[name]
        if unit or not (measure.larger_is_better and measure.each_unit):
            return rows
        return rows[rows.method.map(self.units) == ("snp" if "snp" in self.units.values() else "gene")]

    def at_first_level(self, name: str) -> pd.DataFrame:
        rows = self.rows(name)
        return rows[rows.alpha.isna() | (rows.alpha == rows.alpha.iloc[0])]

    def headline(self, reproduces_a_paper: bool) -> str | None:
        """The measure on which the most methods can be compared fairly."""
        unit = "gene" if {"gene", "snp"} <= set(self.units.values()) else None
        ranks = {
            name: each.measure.headline_rank
            for name, each in self.quantities.items()
            if each.measure.headline_rank is not None and each.unit == (unit if each.measure.larger_is_better else None)
        }
        if (len(self.units) == 1) != reproduces_a_paper:  # there is no rival to be fair to
            for name in ranks:
                if self.quantities[name].measure is POWER:
                    ranks[name] = ADJUSTED_POWER.headline_rank - 1
        counts = self.summary.groupby("measure").method.nunique()
        return max(ranks, key=lambda name: (counts[name], -ranks[name]), default=None)

    def competes(self, scenario: str, label: str) -> bool:
        """A method cannot be the best if its error is inflated, or if it is a benchmark that sees the whole cohort."""
        return (scenario, label) not in self.flagged and label not in self.benchmarks

    def best(self, rows: pd.DataFrame) -> list[str]:
        """The best methods of one scenario's rows of one measure, among those that compete."""
        valid = rows[np.array([self.competes(*key) for key in zip(rows.scenario, rows.method, strict=True)], bool)]
        merit = valid.estimate * self._direction(rows.measure.iloc[0])
        return list(valid.method[merit == merit.max()])

    def leads(self, name: str) -> list[Lead]:
        """One for each scenario in which a single method is the best, at the first level."""
        rows, leads = self.at_first_level(name), []
        paired = self.paired[self.paired.measure == name]
        paired = paired[paired.alpha.isna() | (paired.alpha == rows.alpha.iloc[0])]
        for scenario, group in rows.groupby("scenario", sort=False):
            if len(best := self.best(group)) != 1:
                continue
            rivals = [label for label in group.method if self.competes(scenario, label)]
            own = paired[(paired.scenario == scenario) & paired.method.isin(rivals) & paired.versus.isin(rivals)]
            limits = own[["lower", "upper"]] * self._direction(name)
            margins = [*limits[own.method == best[0]].min(axis=1), *(-limits[own.versus == best[0]]).min(axis=1)]
            leads.append(Lead(best[0], bool(margins) and min(margins) > 0))
        return leads

    def _direction(self, name: str) -> int:
        return -1 if self.quantities[name].measure.larger_is_better is False else 1
