"""The one permutation test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from simstudy.data import Array, Sample, Tests
from simstudy.numerics.least_squares import covariate_basis, residuals
from simstudy.settings import FitError

Scheme = Literal["residuals", "genotypes"]
_TIE = 1e-9  # scores this close, relatively, are equal: a permutation can only change the order of a sum


def permuted_samples(sample: Sample, scheme: Scheme, rng: np.random.Generator) -> Iterator[Sample]:
    """Endless samples in which the SNPs are unrelated to the traits.

    "genotypes" shuffles whole rows of genotypes. "residuals" (Freedman and Lane) shuffles whole rows of the traits'
    residuals on the covariates, with the disease status, and adds the fitted values back.
    """
    n, values = len(sample), sample.traits.values
    if scheme == "genotypes":
        while True:
            yield replace(sample, genotypes=sample.genotypes.take(rng.permutation(n)))
    left = residuals(values.reshape(n, -1), covariate_basis(sample.covariates)).reshape(values.shape)
    fitted = values - left
    while True:
        order = rng.permutation(n)
        status = None if sample.status is None else sample.status[order]
        yield replace(sample, traits=replace(sample.traits, values=fitted + left[order]), status=status)


def permutation_p(exceedances: Array | int, permutations: Array | int) -> Array:
    """The p-value that counts the observed data as one of the permutations, and so is never 0."""
    return np.add(exceedances, 1) / np.add(permutations, 1)


def permutations_needed(alpha: float, tests: int = 1) -> int:
    """The fewest permutations whose smallest p-value, times the number of `tests`, is at most `alpha`."""
    count = max(round(tests / alpha) - 1, 0)
    return count if 1 / (count + 1) * tests <= alpha else count + 1


@dataclass(frozen=True)
class PermutationNull:
    """What the permutations gave."""

    maxima: Array  # each permutation's largest score, ascending
    p_value: Array  # each unit's score against its own permuted scores
    listed_p_value: Array | None = None  # each listed test's score against its unit's permuted scores

    def family_wise_p(self, score: Array) -> Array:
        """Each score against the permutations' maxima."""
        exceedances = len(self.maxima) - np.searchsorted(self.maxima, _less_ties(score))
        return np.where(np.isnan(score), np.nan, permutation_p(exceedances, len(self.maxima)))


def permutation_test(
    scores: Callable[[Sample], Array],
    sample: Sample,
    observed: Array,
    scheme: Scheme,
    count: int,
    rng: np.random.Generator,
    listed: Tests | None = None,
) -> PermutationNull:
    """Run `scores`, tuning and all, on `count` permuted samples. A failed fit counts against the observed scores."""
    units, compared = np.arange(len(observed)), observed
    if listed is not None:
        units, compared = np.append(units, listed.unit), np.append(observed, listed.score)
    bar = _less_ties(compared)
    maxima, exceedances = np.empty(count), np.zeros(len(compared), np.int64)
    for index, permuted in enumerate(islice(permuted_samples(sample, scheme, rng), count)):
        try:
            score = scores(permuted)
        except FitError:
            score = np.full(len(observed), np.inf)
        maxima[index] = np.fmax.reduce(score, initial=-np.inf)
        exceedances += score[units] >= bar
    p_value = np.where(np.isnan(compared), np.nan, permutation_p(exceedances, count))
    of_units, of_listed = np.split(p_value, [len(observed)])
    return PermutationNull(np.sort(maxima), of_units, None if listed is None else of_listed)


def _less_ties(score: Array) -> Array:
    return score * (1 - _TIE * np.sign(score))
