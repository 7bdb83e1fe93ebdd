"""Weighted least squares of every trait on every SNP, with sandwich variances.

Let x and r be a SNP and a trait, times the root of the weights, less their fit on the covariates and scaled to unit
norm. The slope is u = sum x r. Every variance below is a sum over subjects too, so a block needs only matrix products.
"""

from typing import Literal

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr

from simstudy.data import Array
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis, residuals, unit_factors

WeightedTest = Literal["score", "pooled_score", "wald"]
_LEAST_VARIANCE = 1e-16  # a smaller one is rounding error


class WeightedScan:
    """Traits (n, q) made ready for regression on blocks of SNPs, with the weights that undo case-control sampling."""

    def __init__(self, traits: Array, covariates: Array, status: Array, prevalence: float) -> None:
        share = status.sum() / len(status)
        self._cases = status > 0
        self._roots = np.where(self._cases, prevalence / share, (1 - prevalence) / (1 - share))[:, None] ** 0.5
        factors, scales, _, _ = dgeqrf(self._roots * covariate_basis(covariates))
        self._basis = dorgqr(factors, scales)[0]
        self._traits, self._scale = self._unit_residuals(traits)
        self._kept = np.maximum(1 - np.einsum("ij,ij->i", self._basis, self._basis), COLLINEAR)[:, None]  # 1 - leverage
        self._squares = self._traits**2 / self._kept
        self.df = len(traits) - self._basis.shape[1] - 1
        self.testable = self._scale > 0  # (q,) whether each trait varies, given the covariates

    def fit(self, snps: Array, test: WeightedTest) -> tuple[Array, Array, Array]:
        """Slopes, their HC0 standard errors and |z|, each (b, q), for complete `snps` (n, b). NaN marks a constant."""
        x, scale = self._unit_residuals(snps)
        squares = x * x
        u = x.T @ self._traits
        sandwich = (squares * self._kept).T @ self._squares  # sum x² (r - u x)², expanded
        sandwich += u * (u * np.einsum("ij,ij->j", squares, squares)[:, None] - 2 * (squares * x).T @ self._traits)
        if test == "wald":
            variance = sandwich
        elif test == "score":
            variance = squares.T @ self._squares
        else:
            groups = np.array([self._cases, ~self._cases], np.float64)
            variance = (groups @ squares).T @ (groups @ self._squares / groups.sum(axis=1, keepdims=True))
        units = self._scale / scale[:, None]
        z = np.abs(u) / np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
        z[np.isnan(units)] = np.nan
        return u * units, np.sqrt(np.maximum(sandwich, _LEAST_VARIANCE)) * units, z

    def _unit_residuals(self, values: Array) -> tuple[Array, Array]:
        """Weighted residuals scaled to unit norm, and their norms. A column with nothing left has 0 and NaN."""
        centred = np.subtract(values, values[0], dtype=np.float64)
        centred *= self._roots
        left = residuals(centred, self._basis)
        factors = unit_factors(left, centred)
        left *= factors
        return left, 1 / np.where(factors > 0, factors, np.nan)
