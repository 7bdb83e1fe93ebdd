"""Weighted least squares and the default test, for traits that each lack a few subjects.

Each trait has its own weights and its own fit of a SNP on the covariates. The sums that those need are the whole
sample's, less the gaps'. Only the tests that may be returned get a standard error.
"""

import numpy as np
from scipy.sparse import csr_array

from simstudy.data import Array, Sample
from simstudy.inference.case_control import population_weights, status_and_prevalence
from simstudy.methods.ipw.robust import RobustWeightedTest
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis
from simstudy.numerics.subsets import find_gaps, residuals_with_gaps


class ScanWithGaps:
    """As `WeightedScan`. Each trait needs cases, controls, and covariates that are not collinear among its subjects."""

    def __init__(self, sample: Sample) -> None:
        status, prevalence = status_and_prevalence(sample)
        values, cases = sample.traits.values, status > 0
        missing = np.isnan(values.T)
        self._basis = basis = covariate_basis(sample.covariates)
        self._weights = np.zeros(missing.shape)
        for weights, gaps in zip(self._weights, missing, strict=True):
            weights[~gaps] = population_weights(status[~gaps], prevalence)
        self._group_weights = np.array([self._weights[:, group].max(axis=1) for group in (cases, ~cases)])
        self._inverse = np.linalg.inv([basis.T * weights @ basis for weights in self._weights])
        unit, self._scale = residuals_with_gaps(values, basis, find_gaps(missing, basis))
        slopes = self._inverse @ (self._weights * unit.T @ basis)[..., None]
        self._traits = (unit.T - slopes[..., 0] @ basis.T) * ~missing
        self._weighted = (self._weights * self._traits).T
        self._test = RobustWeightedTest(sample, self._weighted, ~missing.T)
        self._within_inverse = np.linalg.inv(find_gaps(missing, self._test.basis).gram)
        groups = np.column_stack([cases, ~cases]).astype(np.float64)
        self._on_groups = _Sums(groups, missing)
        self._on_basis = [_Sums(basis * group[:, None], missing) for group in groups.T]
        self._on_within = _Sums(self._test.basis, missing)
        self._basis_sums = self._on_groups(basis)
        self.df = self._test.df
        self.testable = self._scale > 0

    def fit(self, snps: Array, least: float) -> tuple[Array, Array, Array]:
        """As `WeightedScan.fit`, but with a standard error only where |z| is at least `least` or its SNP's largest."""
        x = np.ascontiguousarray(snps - snps.mean(axis=0))
        squares = self._on_groups(x * x)
        case_weights, control_weights = self._group_weights[..., None, None]
        on_basis = case_weights * self._on_basis[0](x) + control_weights * self._on_basis[1](x)
        slopes = self._inverse @ on_basis
        xx = np.einsum("gk,kgj->jk", self._group_weights, squares) - np.einsum("kaj,kaj->jk", slopes, on_basis)
        on_within = self._on_within(x)
        within = squares.sum(axis=1).T - np.einsum("kaj,kaj->jk", self._within_inverse @ on_within, on_within)
        tested = (within > COLLINEAR * np.einsum("ij,ij->j", snps, snps)[:, None]) & self.testable
        products = np.where(tested, x.T @ self._weighted, np.nan)
        sums = (self._on_groups(x) - self._basis_sums @ slopes).transpose(1, 2, 0)
        z = self._test.scores(snps, products, within, sums, least)

        estimate, se = products / xx, np.full(z.shape, np.nan)
        wanted = z >= np.fmin(least, np.fmax.reduce(z, axis=1, keepdims=True))
        for k in np.flatnonzero(wanted.any(axis=0)):
            rows = np.flatnonzero(wanted[:, k])
            left = x.T[rows] - slopes[k].T[rows] @ self._basis.T
            terms = self._weights[k] * left * (self._traits[k] - estimate[rows, k, None] * left)
            se[rows, k] = np.sqrt(np.einsum("ij,ij->i", terms, terms)) / xx[rows, k]
        return estimate * self._scale, se * self._scale, z


class _Sums:
    """Products with the `columns` (n, m), over the subjects who have each trait. `missing` is (q, n) bool."""

    def __init__(self, columns: Array, missing: Array) -> None:
        traits, subjects = np.nonzero(missing)
        (q, n), m = missing.shape, columns.shape[1]
        rows = (m * traits[:, None] + np.arange(m)).ravel()
        self._columns = columns
        self._gaps = csr_array((columns[subjects].ravel(), (rows, np.repeat(subjects, m))), (q * m, n))
        self._gaps.eliminate_zeros()

    def __call__(self, values: Array) -> Array:
        """(q, m, b) from (n, b)."""
        whole = self._columns.T @ values
        return whole - (self._gaps @ values).reshape(-1, *whole.shape)
