"""The rank-based inverse normal transformation."""

import numpy as np
from scipy.special import ndtri

from simstudy.data import Array
from simstudy.numerics.jit import jit
from simstudy.numerics.least_squares import unit_residuals

_TIED = 0.1  # the share of the subjects with one value, from which a trait's ties are kept


def normal_scores(traits: Array, basis: Array, *, keep_ties: bool = False) -> Array:
    """Traits (n, q) adjusted for a covariate `basis`, replaced by their ranks' normal quantiles, and adjusted again.

    Each column has unit norm, or is zero if nothing was left of it. Ties share their mean rank. The first adjustment
    ranks tied subjects by their covariates. With `keep_ties`, a trait with many ties skips it.
    """
    adjusted = unit_residuals(traits, basis).round(13)  # rounding error must not break ties
    if keep_ties:
        ascending, run = np.sort(traits, axis=0), max(int(_TIED * len(traits)), 2)
        tied = (ascending[run:] == ascending[:-run]).any(axis=0) & adjusted.any(axis=0)
        adjusted[:, tied] = traits[:, tied]
    rows, n = np.ascontiguousarray(adjusted.T), len(traits)
    quantiles = ndtri(np.arange(1, 2 * n) / (2 * n))  # of every whole and half rank
    return unit_residuals(_by_rank(rows, np.argsort(rows, axis=1), quantiles).T, basis)


@jit
def _by_rank(rows: Array, orders: Array, quantiles: Array) -> Array:
    """Each row's values replaced by the quantiles of their mean ranks."""
    scores, n = np.empty(rows.shape), rows.shape[1]
    for row in range(len(rows)):
        first = 0
        for last in range(n):
            if last == n - 1 or rows[row, orders[row, last + 1]] != rows[row, orders[row, last]]:
                for place in range(first, last + 1):
                    scores[row, orders[row, place]] = quantiles[first + last]
                first = last + 1
    return scores
