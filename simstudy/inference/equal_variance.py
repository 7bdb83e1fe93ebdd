"""Residuals rescaled so that their variance does not differ by ancestry, site or any covariate.

Where an allele is more common among subjects who vary more, its score varies more than a test assumes. The variance is
regressed on the strata and the covariates, and divided out. Only significant terms count, so that
residuals with one variance mostly stay as they are.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.data import Array, Sample
from simstudy.numerics.least_squares import residuals, unit_residuals

_LEAST_SQUARED_Z = 3.84  # p = 0.05. Less costs power, and more leaves differences that matter in the far tail
_PASSES = 2
_LEAST_VARIANCE = 0.5  # of one pass, relative to the mean


class VarianceModel:
    """The ways in which the variance may differ between a sample's subjects, given their covariate `basis`."""

    def __init__(self, sample: Sample, basis: Array) -> None:
        self.df = len(basis) - basis.shape[1]
        self._basis = basis
        self._spare = 1 - np.einsum("ij,ij->i", basis, basis)  # the share of each subject's variance that is left
        self._terms = _terms(sample)

    def each_alone(self, traits: Array) -> Array:
        """Unit residuals (n, q), each rescaled by the terms that matter to it."""
        chosen = self._squared_z(np.square(traits), 1) > _LEAST_SQUARED_Z
        return self._rescaled(traits, chosen)

    def together(self, points: Array, signs: Array, dimensions: float) -> Array:
        """Residuals (n, r) rescaled for a test of the kernel P diag(signs) P'. If no term matters, the same array.

        Each column gets the terms that stand out among all the columns, by Benjamini and Hochberg's rule. Before and
        after, all get those of the kernel's diagonal, which varies as a chi-square of so many `dimensions` does.
        """
        points = self.pooled(points, signs, dimensions)
        squares = np.square(points)
        chosen = _step_up(self._squared_z(squares, _dimensions(squares)))
        if not chosen.any():
            return points
        return self.pooled(self._rescaled(points, chosen), signs, dimensions)

    def pooled(self, points: Array, signs: Array, dimensions: float) -> Array:
        """As `together`, but with the terms of the diagonal alone, so that each subject is rescaled as a whole."""
        diagonal = np.square(points) @ signs[:, None]
        chosen = self._squared_z(diagonal, dimensions) > _LEAST_SQUARED_Z
        if not chosen.any():
            return points
        return residuals(points / np.sqrt(self._variances(diagonal, chosen)), self._basis)

    def _rescaled(self, columns: Array, chosen: Array) -> Array:
        """The `columns`, each with the variance of its `chosen` terms (k, q) divided out, and with the same norm."""
        changed = np.flatnonzero(chosen.any(axis=0))
        if not len(changed):
            return columns
        before, rescaled = columns[:, changed], columns.copy()
        deviations = np.sqrt(self._variances(np.square(before), chosen[:, changed]))
        rescaled[:, changed] = unit_residuals(before / deviations, self._basis) * np.linalg.norm(before, axis=0)
        return rescaled

    def _slopes(self, squares: Array) -> Array:
        """(k, q) the regression on the terms of `squares` (n, q), relative to their mean. Zero for a zero column."""
        totals = squares.sum(axis=0)
        expected = np.outer(self._spare @ self._terms, totals / self.df)
        return (self._terms.T @ squares - expected) * (self.df / np.where(totals > 0, totals, np.inf))

    def _squared_z(self, squares: Array, dimensions: Array | float) -> Array:
        return np.square(self._slopes(squares)) * (dimensions / 2)

    def _variances(self, squares: Array, chosen: Array) -> Array:
        """(n, q) each subject's relative variance. A second pass mends what a linear fit leaves."""
        variances = np.ones(squares.shape)
        for _ in range(_PASSES):
            fitted = 1 + self._terms @ (self._slopes(squares / variances) * chosen)
            variances *= np.maximum(fitted, _LEAST_VARIANCE)
        return variances


def _terms(sample: Sample) -> Array:
    """(n, k) orthonormal contrasts: each stratum and then each covariate, less the intercept and those before it."""
    candidates = sample.covariates
    if sample.strata is not None:
        candidates = np.hstack([sample.strata[:, None] == np.unique(sample.strata), candidates])
    basis = np.full((len(sample), 1), len(sample) ** -0.5)
    for column in candidates.T:
        term = unit_residuals(column[:, None], basis)
        if term.any():
            basis = np.hstack([basis, term])
    return basis[:, 1:]


def _dimensions(squares: Array) -> Array:
    """(q,) those of a chi-square that varies as each column does, kept between a half and 1.

    The carriers of a strong rare allele then make no trend, but gross outliers in one group still do.
    """
    normal = 2 * np.square(squares.mean(axis=0))
    return np.maximum(normal / np.maximum(squares.var(axis=0), normal + np.finfo(float).tiny), 0.5)


def _step_up(squared_z: Array) -> Array:
    """In each row, which of the squared z-scores pass Benjamini and Hochberg's rule, at the level of a single one."""
    count = squared_z.shape[1]
    bars = np.square(ndtri(ndtr(-np.sqrt(_LEAST_SQUARED_Z)) * np.arange(count, 0, -1) / count))
    passed = np.where(np.sort(squared_z, axis=1) > bars, bars, np.inf)
    return squared_z > passed.min(axis=1, keepdims=True)
