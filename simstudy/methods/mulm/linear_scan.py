"""Least squares of every trait on every SNP, with covariates.

One float32 product per block screens the SNP x trait pairs. Those that are returned are then recomputed in float64.
A subject with a missing call is left out of that SNP's regressions, by downdating the covariates' Gram matrix.
"""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.numerics.dot import dot
from simstudy.numerics.jit import jit_simd
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis, unit_residuals

_SCREEN_ERROR = 1e-4  # above the error of a float32 correlation


class Fits(NamedTuple):
    """Regressions of a block, each field (k,). An untested SNP has NaN."""

    snp: Array
    trait: Array
    estimate: Array
    se: Array
    df: Array


class LinearScan:
    """Traits (n, q) made ready for regression on blocks of SNPs, given covariates (n, c)."""

    def __init__(self, traits: Array, covariates: Array) -> None:
        basis = covariate_basis(covariates)
        unit = unit_residuals(traits, basis)
        self.df = len(traits) - basis.shape[1] - 1
        self._scale = np.einsum("ij,ij->j", unit, traits - traits[0])  # the residuals' norms
        self._basis = np.ascontiguousarray(basis.T)
        self._traits = np.ascontiguousarray(unit.T)
        self._by_subject = np.ascontiguousarray(unit)
        self._screen = unit.astype(np.float32)

    @property
    def testable(self) -> Array:
        """(q,) whether each trait varies, given the covariates."""
        return self._scale != 0

    def fit(self, calls: Array, least_t: float = np.inf) -> tuple[Fits, Fits]:
        """Each SNP's best regression, and a superset of those with |t| >= `least_t`. `calls` is (n, b)."""
        counted = calls.dtype.kind == "i"
        snps = np.ascontiguousarray(calls.T, np.int8 if counted else np.float64)
        centred = np.empty(snps.shape, np.float32)
        means, missing = _centre(snps, counted, centred)
        least_r = 2.0 if least_t == np.inf else least_t / (least_t**2 + self.df) ** 0.5 - _SCREEN_ERROR
        products = centred @ self._screen
        best, kept = _regress(
            snps, means, missing, products, self._basis, self._traits, self._by_subject, self._scale, max(least_r, 0.0)
        )
        return _as_fits(best), _as_fits(kept)


def _as_fits(rows: Array) -> Fits:
    return Fits(rows[:, 0].astype(np.intp), rows[:, 1].astype(np.intp), rows[:, 2], rows[:, 3], rows[:, 4])


@jit_simd
def _centre(snps: Array, counted: bool, centred: Array) -> tuple[Array, Array]:
    """Fill `centred` (b, n), with 0 at missing calls. Returns each SNP's mean and number of missing calls."""
    b, n = snps.shape
    means, missing = np.empty(b), np.zeros(b, np.int64)
    for j in range(b):
        total, absent = 0.0, 0
        for i in range(n):
            gap = counted & (snps[j, i] < 0)
            total += 0.0 if gap else snps[j, i]
            absent += gap
        means[j], missing[j] = total / max(n - absent, 1), absent
        mean = means[j]
        for i in range(n):
            centred[j, i] = 0.0 if counted & (snps[j, i] < 0) else snps[j, i] - mean
    return means, missing


@jit_simd
def _leave_out(calls: Array, basis: Array, by_subject: Array, on_basis: Array, offset: Array, squares: Array) -> int:
    """Sweep the covariates again, over the subjects with a call.

    Turns `on_basis` into coordinates in a basis that is orthonormal for them, fills `offset` (q,) with the part of
    x'y that this basis explains, and reduces the traits' `squares` (q,). Returns the basis's rank.
    """
    c, q = len(basis), len(squares)
    gram, cross = np.zeros((c, c)), np.zeros((c, q))
    for a in range(c):
        gram[a, a] = 1.0
    for i in range(len(calls)):
        if calls[i] < 0:
            row = by_subject[i]
            for k in range(q):
                squares[k] -= row[k] * row[k]
            for a in range(c):
                weight = basis[a, i]
                for d in range(c):
                    gram[a, d] -= weight * basis[d, i]
                for k in range(q):
                    cross[a, k] -= weight * row[k]
    rank = 0
    for a in range(c):
        if gram[a, a] <= COLLINEAR:
            on_basis[a] = 0.0
            continue
        rank += 1
        pivot = cross[a]
        for d in range(a + 1, c):
            factor = gram[d, a] / gram[a, a]
            on_basis[d] -= factor * on_basis[a]
            for e in range(a + 1, c):
                gram[d, e] -= factor * gram[a, e]
            target = cross[d]
            for k in range(q):
                target[k] -= factor * pivot[k]
        inverse = 1.0 / gram[a, a]
        slope = on_basis[a] * inverse
        for k in range(q):
            offset[k] += slope * pivot[k]
            squares[k] -= inverse * pivot[k] * pivot[k]
        on_basis[a] *= np.sqrt(inverse)
    return rank


@jit_simd
def _regress(
    snps: Array,
    means: Array,
    missing: Array,
    products: Array,
    basis: Array,
    traits: Array,
    by_subject: Array,
    scale: Array,
    least_r: float,
) -> tuple[Array, Array]:
    """Rows of (SNP, trait, estimate, se, df): each SNP's best, and those with partial correlation >= `least_r`."""
    b, n = snps.shape
    q, c = len(traits), len(basis)
    best, kept, count = np.empty((b, 5)), np.empty((b * q if least_r <= 1 else 0, 5)), 0
    x, on_basis, offset, squares, explained = np.empty(n), np.empty(c), np.zeros(q), np.ones(q), np.empty(q)
    for j in range(b):
        best[j, 0], best[j, 1], best[j, 2], best[j, 3], best[j, 4] = j, 0, np.nan, np.nan, np.nan
        calls, mean, gaps = snps[j], means[j], missing[j] > 0
        for i in range(n):
            x[i] = 0.0 if gaps & (calls[i] < 0) else calls[i] - mean
        for a in range(c):
            on_basis[a] = dot(x, basis[a])
        if j and missing[j - 1]:
            for k in range(q):
                offset[k], squares[k] = 0.0, 1.0
        rank = _leave_out(calls, basis, by_subject, on_basis, offset, squares) if gaps else c
        total = dot(x, x)
        xx, df = total - dot(on_basis, on_basis), n - missing[j] - rank - 1
        if xx <= COLLINEAR * (total + mean * mean) or df < 1:
            continue
        screen = products[j]
        for k in range(q):
            varies = (scale[k] > 0) & (squares[k] > COLLINEAR)
            explained[k] = (screen[k] - offset[k]) ** 2 / squares[k] if varies else -1.0
        top, most = 0, -1.0
        for k in range(q):
            if explained[k] > most:
                top, most = k, explained[k]
        if most < 0:
            continue
        least = least_r * least_r * xx
        first, stop = (0, q) if most >= least else (top, top + 1)
        for k in range(first, stop):
            if k == top or explained[k] >= least:
                xy = dot(x, traits[k]) - offset[k]
                estimate = scale[k] * xy / xx
                se = scale[k] * np.sqrt(max(squares[k] - xy * xy / xx, 1e-16) / (df * xx))
                if k == top:
                    best[j, 1], best[j, 2], best[j, 3], best[j, 4] = k, estimate, se, df
                if explained[k] >= least:
                    kept[count, 0], kept[count, 1] = j, k
                    kept[count, 2], kept[count, 3], kept[count, 4] = estimate, se, df
                    count += 1
    return best, kept[:count].copy()
