"""Least squares of every trait on every SNP, with covariates.

One float32 product per block screens the SNP x trait pairs. Those that may be returned are then recomputed in float64.
Each regression has the subjects with both a call and the trait.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.inference import tails
from simstudy.inference.snp_null import SnpNull, SnpShape, fit_classes, fit_variance, snp_null
from simstudy.inference.tails import Residuals, expansion, fill_inflation, least_squared, with_saddlepoint
from simstudy.methods.mulm.subsets import Gaps, find_gaps, leave_out, no_gaps, residuals_with_gaps, sweep, widen
from simstudy.numerics.dot import dot
from simstudy.numerics.jit import jit_simd
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis, unit_residuals
from simstudy.numerics.normal_tail import correlation_deviate

_SCREEN_ERROR = 1e-4  # above the error of a float32 correlation


class Fits(NamedTuple):
    """Regressions of a block, each field (k,). An untested SNP has NaN."""

    snp: Array
    trait: Array
    n: Array
    estimate: Array
    se: Array
    df: Array
    score: Array  # if the scan corrects the tails


class LinearScan:
    """Traits (n, q) made ready for regression on blocks of SNPs, given covariates (n, c).

    The covariates must not be collinear among the subjects who have a trait, unless they are so in all.
    """

    def __init__(self, traits: Array, covariates: Array, strata: Array | None, corrected: bool) -> None:
        basis, missing = covariate_basis(covariates), np.isnan(traits.T)
        if missing.any():
            self._gaps, present = find_gaps(missing, basis), np.ascontiguousarray(~missing)
            unit, self._scale = residuals_with_gaps(traits, basis, self._gaps)
        else:
            self._gaps, present, unit = no_gaps(), None, unit_residuals(traits, basis)
            self._scale = np.einsum("ij,ij->j", unit, traits - traits[0])  # the residuals' norms
        self.df = len(traits) - basis.shape[1] - 1
        self._corrected = corrected
        by_trait = np.ascontiguousarray(unit.T)
        if corrected:
            self._null = snp_null(basis, strata)
            self._traits = tails.prepare(self._null, by_trait, present)
        else:
            nothing = np.empty((0, 0))
            self._null = SnpNull(np.ascontiguousarray(basis.T), basis.shape[1], nothing, np.empty(0), np.empty(0, int))
            self._traits = Residuals(by_trait, nothing > 0 if present is None else present, nothing, nothing, nothing)
        self._by_subject = np.ascontiguousarray(unit)
        self._screen = unit.astype(np.float32)

    @property
    def testable(self) -> Array:
        """(q,) whether each trait varies, given the covariates."""
        return self._scale != 0

    def fit(self, calls: Array, least: float = np.inf) -> tuple[Fits, Fits]:
        """Each SNP's best regression, and a superset of those with a score, or else |t|, of at least `least`.

        `calls` is (n, b).
        """
        counted = calls.dtype.kind == "i"
        snps = np.ascontiguousarray(calls.T, np.int8 if counted else np.float64)
        centred = np.empty(snps.shape, np.float32)
        means, missing = _centre(snps, counted, centred)
        listed = np.inf
        if least < np.inf:
            listed = least_squared(least, self.df) if self._corrected else least**2 / (least**2 + self.df)
        block = _Block(snps, means, missing, centred @ self._screen)
        best, kept = _regress(
            block, self._null, self._traits, self._gaps, self._by_subject, self._scale, self._corrected, least, listed
        )
        return _as_fits(best), _as_fits(kept)


class _Block(NamedTuple):
    snps: Array  # (b, n)
    means: Array
    missing: Array  # (b,) the number of missing calls
    products: Array  # (b, q) float32, of the centred SNPs and the traits


def _as_fits(rows: Array) -> Fits:
    snp, trait, n = (column.astype(np.intp) for column in rows.T[:3])
    return Fits(snp, trait, n, *rows.T[3:])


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
def _screened(squared: float) -> float:
    """The least that the screen can show for this squared correlation."""
    return max(sqrt(squared) - _SCREEN_ERROR, 0.0) ** 2


@jit_simd
def _put(rows: Array, row: int, fields: tuple[float, ...]) -> None:
    for column, field in enumerate(fields):
        rows[row, column] = field


@jit_simd
def _regress(
    block: _Block,
    null: SnpNull,
    traits: Residuals,
    gaps: Gaps,
    by_subject: Array,
    scale: Array,
    corrected: bool,
    least: float,
    listed: float,
) -> tuple[Array, Array]:
    """Rows of `Fits`: each SNP's best, and those that may reach `least`, whose squared correlation is `listed`."""
    snps, means, missing, products = block
    basis, values, shapes, present = null.basis, traits.values, traits.shape, traits.present
    absent, starts, grams, _ = gaps
    (b, n), q, c, d = snps.shape, len(values), null.rank, len(basis)
    has_gaps, listed = len(starts) > 0, _screened(listed)
    best, kept, count = np.empty((b, 7)), np.empty((b * q if listed < np.inf else 0, 7)), 0
    x, scratch, uncalled = np.empty(n), np.empty(n), np.empty(n, np.intp)
    on_basis, variance, swept, gram = np.empty(d), np.empty(d), np.empty(c), np.empty((c, c))
    cross, offset, squares = np.empty((c, q)), np.zeros(q), np.ones(q)
    own_cross, own_offset, own_squares = np.empty((c, 1)), np.empty(1), np.empty(1)
    inflation, bounds, shape = np.ones(q), np.empty(q), SnpShape(0.0, 0.0, 0.0, 0.0)
    for j in range(b):
        _put(best, j, (float(j), 0.0, 0.0, np.nan, np.nan, np.nan, np.nan))
        mean, incomplete = means[j], missing[j] > 0
        for i in range(n):
            x[i] = 0.0 if incomplete & (snps[j, i] < 0) else snps[j, i] - mean
        if corrected:
            shape = fit_variance(null, x, on_basis, variance, scratch)
        else:
            for a in range(c):
                on_basis[a] = dot(x, basis[a])
        total, explained, rank, lost = dot(x, x), 0.0, c, 0.0
        for a in range(c):
            explained += on_basis[a] ** 2
        if j and missing[j - 1]:
            offset[:], squares[:] = 0.0, 1.0
        if incomplete:
            gram[:], cross[:], found = 0.0, 0.0, 0
            for i in range(n):
                if snps[j, i] < 0:
                    uncalled[found], found = i, found + 1
                    leave_out(basis, i, by_subject[i], gram, cross, squares)
            lost = sqrt(dot(gram.ravel(), gram.ravel()))
            for a in range(c):
                gram[a, a], swept[a] = gram[a, a] + 1, on_basis[a]
            rank, explained = sweep(gram, cross, swept, offset, squares)
        xx, df, tiny = total - explained, n - missing[j] - rank - 1, COLLINEAR * (total + mean * mean)
        if xx <= tiny or df < 1:
            continue

        # Bound what each trait's squared correlation counts for.
        if has_gaps:
            for k in range(q):
                bounds[k] = products[j, k] - offset[k]
            widen(gaps, x, xx, explained, lost, squares, bounds)
        else:
            inverse = 1 / xx
            for k in range(q):
                bounds[k] = (products[j, k] - offset[k]) ** 2 * inverse
        if corrected:
            fill_inflation(traits, variance, inflation)
        for k in range(q):
            varies = (scale[k] > 0) & (squares[k] > COLLINEAR)
            bounds[k] = bounds[k] / (inflation[k] if corrected else squares[k]) if varies else -1.0
        top, most = 0, -1.0
        for k in range(q):
            if bounds[k] > most:
                top, most = k, bounds[k]
        if most < 0:
            continue

        # Fit the highest, and then each trait that could be better or be listed.
        classes, highest, bar, k, following = None, -1.0, 0.0, top, 0
        bounds[top] = -1.0
        while k < q:
            own_xx, xy, yy, size, own_df = xx, dot(x, values[k]), squares[k], n - missing[j], df
            lacking = starts[k + 1] - starts[k] if has_gaps else 0
            if lacking:
                own_xx, size, own_offset[0], own_squares[0] = total, n - lacking, 0.0, 1.0
                for a in range(c):
                    swept[a], own_cross[a, 0] = on_basis[a], 0.0
                    for e in range(c):
                        gram[a, e] = grams[k, a, e]
                for gap in range(starts[k], starts[k + 1]):
                    i = absent[gap]
                    own_xx -= x[i] * x[i]
                    for a in range(c):
                        swept[a] -= x[i] * basis[a, i]
                for gap in range(missing[j]):
                    i = uncalled[gap]
                    if present[k, i]:
                        size -= 1
                        leave_out(basis, i, by_subject[i, k : k + 1], gram, own_cross, own_squares)
                own_rank, own_explained = sweep(gram, own_cross, swept, own_offset, own_squares)
                own_xx, xy, yy, own_df = own_xx - own_explained, xy - own_offset[0], own_squares[0], size - own_rank - 1
            else:
                xy -= offset[k]
            if own_xx > tiny and yy > COLLINEAR and own_df >= 1:
                squared, score = xy * xy / own_xx, 0.0
                if corrected:  # against the residuals of all who have the trait, since those are what is held fixed
                    whole_df = n - lacking - c - 1.0
                    score, share = expansion(squared, inflation[k], whole_df, shape, shapes, k, d)
                    if share:
                        if classes is None:
                            classes = fit_classes(null, x, (snps[j] >= 0) | (not incomplete))
                        score = with_saddlepoint(
                            score, share, squared, inflation[k], whole_df, null, classes, traits, k
                        )
                elif has_gaps:
                    score = correlation_deviate(squared / yy, own_df)
                se = scale[k] * sqrt(max(yy - squared, 1e-16) / (own_df * own_xx))
                row = float(j), float(k), float(size), scale[k] * xy / own_xx, se, float(own_df), score
                if score > highest:
                    _put(best, j, row)
                    highest, bar = score, listed
                    if corrected or has_gaps:
                        bar = min(listed, _screened(least_squared(score, n - c - 1.0)))
                if score >= least if corrected else squared / yy >= listed:
                    _put(kept, count, row)
                    count += 1
            k = following if most >= bar else q
            while k < q and bounds[k] < bar:
                k += 1
            following = k + 1
    return best, kept[:count].copy()
