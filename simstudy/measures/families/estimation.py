"""Whether estimates and standard errors mean what they claim. Fits that gave no estimate are left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.measures.estimate import Estimate, Z, mean, rate, root
from simstudy.measures.measure import NUMBERS, Measure, Record, StoredRow, Trial, View
from simstudy.measures.replicates import Replicates


def _estimates(trial: Trial) -> StoredRow:
    estimates, effects = trial.evidence.estimates, trial.truth.effects
    if estimates is None or effects is None or trial.evidence.unit != "snp":
        return {}
    known = np.flatnonzero(~np.isnan(effects))
    se = np.full(len(known), np.nan) if estimates.se is None else estimates.se[known]
    return {"estimate": estimates.value[known], "se": se, "true_value": effects[known]}


ESTIMATES = Record(_estimates, {"estimate": NUMBERS, "se": NUMBERS, "true_value": NUMBERS}, each_unit=False)


class Errors(NamedTuple):
    """The estimates of the causal SNPs' effects, each field (k,)."""

    estimate: Array
    error: Array  # the estimate less the true value
    se: Array
    places: Array  # the position of its replicate

    def by_replicate(self, values: Array) -> Array:
        """Each replicate's mean of one value per estimate."""
        _, group, sizes = np.unique(self.places, return_inverse=True, return_counts=True)
        return np.bincount(group, values) / sizes


def errors(rows: Replicates) -> Errors:
    estimate, places = rows.flat("estimate")
    true_value, _ = rows.flat("true_value")
    se, _ = rows.flat("se")
    fitted = ~np.isnan(estimate)
    return Errors(estimate[fitted], (estimate - true_value)[fitted], se[fitted], places[fitted])


def _bias(found: Errors) -> Estimate:
    return mean(found.by_replicate(found.error))


def _empirical_se(found: Errors) -> Estimate:
    count = len(found.error)
    return root(mean(found.by_replicate((found.error - _bias(found).value) ** 2) * count / (count - 1)))


def _model_se(found: Errors) -> Estimate | None:
    return None if np.isnan(found.se).any() else root(mean(found.by_replicate(found.se**2)))


def _coverage(found: Errors) -> Estimate | None:
    return None if np.isnan(found.se).any() else rate(found.by_replicate(np.abs(found.error) <= Z * found.se))


class OfEstimates(Measure):
    topic = "Estimation"
    keeps = (ESTIMATES,)
    each_unit = False
    leaves_out_failures = True

    def __init__(
        self, name: str, words: str, meaning: str, summary: Callable[[Errors], Estimate | None], is_rate: bool = False
    ) -> None:
        self.name, self.words, self.meaning, self._summary, self.is_rate = name, words, meaning, summary, is_rate

    def estimate(self, view: View, alpha: None) -> Estimate | None:
        found = errors(view.rows)
        return self._summary(found) if len(found.error) > 1 else None


COVERAGE = OfEstimates(
    "coverage", "coverage", "how often the estimate ± 1.96 standard errors holds the true effect", _coverage, True
)
MEASURES = [
    OfEstimates("bias", "bias", "the mean of the estimate less the true effect", _bias),
    OfEstimates(
        "empirical_se", "empirical standard error", "the standard deviation of the estimate's error", _empirical_se
    ),
    OfEstimates("model_se", "model standard error", "the root mean square of the reported standard error", _model_se),
    COVERAGE,
]
PLACE = 40
