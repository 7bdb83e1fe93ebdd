"""Weighted least squares of every trait on every SNP, with sandwich variances.

Let x and r be a SNP and a trait, times the root of the weights, less their fit on the covariates and scaled to unit
norm. The slope is u = sum x r. Every variance below is a sum over subjects too, so a block needs only matrix products.
"""

from typing import Literal

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr

from simstudy.data import Array, Sample
from simstudy.inference.case_control import population_weights, status_and_prevalence
from simstudy.methods.ipw.robust import RobustWeightedTest
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis, residuals, unit_factors

WeightedTest = Literal["robust", "score", "pooled_score", "wald"]
_LEAST_VARIANCE = 1e-16  # a smaller one is rounding error


class WeightedScan:
    """Traits (n, q) made ready for regression on blocks of SNPs, with the weights that undo case-control sampling."""

    def __init__(self, sample: Sample, test: WeightedTest) -> None:
        traits, covariates = sample.traits.values, sample.covariates
        status, prevalence = status_and_prevalence(sample)
        self._test = test
        self._cases = status > 0
        self._groups = np.array([self._cases, ~self._cases], np.float64)
        self._roots = population_weights(status, prevalence)[:, None] ** 0.5
        factors, scales, _, _ = dgeqrf(self._roots * covariate_basis(covariates))
        self._basis = dorgqr(factors, scales)[0]
        self._traits, self._scale = self._unit_residuals(traits)
        self._kept = np.maximum(1 - np.einsum("ij,ij->i", self._basis, self._basis), COLLINEAR)[:, None]  # 1 - leverage
        self._squares = self._traits**2 / self._kept
        self.df = len(traits) - self._basis.shape[1] - 1
        self.testable = self._scale > 0  # (q,) whether each trait varies, given the covariates
        if test == "robust":
            self._robust = RobustWeightedTest(sample, self._roots * self._traits)
            self.df = self._robust.df

    def fit(self, snps: Array, least: float) -> tuple[Array, Array, Array]:
        """Slopes, their HC0 standard errors and |z|, each (b, q), for complete `snps` (n, b). NaN marks a constant.

        A |z| below `least` may be given as -1, unless it is its SNP's largest.
        """
        x, scale = self._unit_residuals(snps)
        squares = x * x
        u = x.T @ self._traits
        sandwich = (squares * self._kept).T @ self._squares  # sum x² (r - u x)², expanded
        sandwich += u * (u * np.einsum("ij,ij->j", squares, squares)[:, None] - 2 * (squares * x).T @ self._traits)
        units = self._scale / scale[:, None]
        u[np.isnan(units)] = np.nan
        if self._test == "robust":
            z = self._robust_scores(snps, x * scale / self._roots, u * scale[:, None], least)
        else:
            variance = sandwich if self._test == "wald" else self._score_variance(squares)
            z = np.abs(u) / np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
        return u * units, np.sqrt(np.maximum(sandwich, _LEAST_VARIANCE)) * units, z

    def _score_variance(self, squares: Array) -> Array:
        if self._test == "score":
            return squares.T @ self._squares
        return (self._groups @ squares).T @ (self._groups @ self._squares / self._groups.sum(axis=1, keepdims=True))

    def _robust_scores(self, snps: Array, left: Array, u: Array, least: float) -> Array:
        """`left` (n, b) are the SNPs' residuals, without the weights."""
        total, on_basis = np.einsum("ij,ij->j", left, left), self._robust.basis.T @ left
        within = total - np.einsum("ij,ij->j", on_basis, on_basis)
        within[within <= COLLINEAR * total] = np.nan
        return self._robust.scores(snps, u, within[:, None], (self._groups @ left)[..., None], least)

    def _unit_residuals(self, values: Array) -> tuple[Array, Array]:
        """Weighted residuals scaled to unit norm, and their norms. A column with nothing left has 0 and NaN."""
        centred = np.subtract(values, values[0], dtype=np.float64)
        centred *= self._roots
        left = residuals(centred, self._basis)
        factors = unit_factors(left, centred)
        left *= factors
        return left, 1 / np.where(factors > 0, factors, np.nan)
