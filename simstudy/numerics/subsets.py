"""Least squares without some subjects, by downdating the Gram matrix of the covariates' orthonormal basis."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.numerics.dot import dot
from simstudy.numerics.jit import jit_simd
from simstudy.numerics.least_squares import COLLINEAR, unit_factors


class Gaps(NamedTuple):
    """The subjects who lack each of q traits."""

    subjects: Array  # those of each trait in turn
    starts: Array  # (q + 1,) into `subjects`
    gram: Array  # (q, c, c) of the basis, over the subjects who have the trait
    spare: Array  # (q,) its least eigenvalue, which is 1 for a complete trait


class Sums(NamedTuple):
    """Room for the regressions of m traits on a SNP, over some of the subjects."""

    gram: Array  # (c, c)
    cross: Array  # (c, m) of the basis and the traits
    on_basis: Array  # (c,) of the basis and the SNP
    offset: Array  # (m,) the part of x'y that the covariates explain
    squares: Array  # (m,) what they leave of y'y


def find_gaps(missing: Array, basis: Array) -> Gaps:
    """`missing` is (q, n) bool, and `basis` (n, c)."""
    traits, subjects = np.nonzero(missing)
    subjects, starts = np.ascontiguousarray(subjects), np.searchsorted(traits, np.arange(len(missing) + 1))
    gram = _grams(np.ascontiguousarray(basis.T), subjects, starts)
    return Gaps(subjects, starts, gram, np.linalg.eigvalsh(gram)[:, 0].copy())


def no_gaps() -> Gaps:
    """What stands for the gaps of complete traits."""
    return Gaps(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, 0, 0)), np.empty(0))


def residuals_with_gaps(traits: Array, basis: Array, gaps: Gaps) -> tuple[Array, Array]:
    """Residuals (n, q) of unit norm, each over the subjects who have the trait and 0 elsewhere, and their norms."""
    present = ~np.isnan(traits)
    firsts = traits[present.argmax(axis=0), np.arange(traits.shape[1])]
    centred = np.where(present, np.subtract(traits, firsts, dtype=np.float64), 0)
    slopes = np.linalg.solve(gaps.gram, (centred.T @ basis)[..., None])[..., 0]
    left = (centred - basis @ slopes.T) * present
    left *= unit_factors(left, centred)
    return left, np.einsum("ij,ij->j", left, centred)


@jit_simd
def _grams(basis: Array, subjects: Array, starts: Array) -> Array:
    c = len(basis)
    gram = np.zeros((len(starts) - 1, c, c))
    for k in range(len(gram)):
        for a in range(c):
            gram[k, a, a] = 1.0
            for i in subjects[starts[k] : starts[k + 1]]:
                for d in range(c):
                    gram[k, a, d] -= basis[a, i] * basis[d, i]
    return gram


@jit_simd
def new_sums(c: int, m: int) -> Sums:
    """Those of all the subjects, for traits that are residuals of unit norm."""
    return Sums(np.empty((c, c)), np.empty((c, m)), np.empty(c), np.zeros(m), np.ones(m))


@jit_simd
def without_calls(
    calls: Array, missing: int, basis: Array, by_subject: Array, on_basis: Array, uncalled: Array, sums: Sums
) -> tuple[int, float, float]:
    """Fill `sums` for the traits `by_subject` (n, m), and start `uncalled` with the `missing` subjects.

    Returns the covariates' rank, the part of x'x that they explain, and the norm of what the Gram matrix lost.
    """
    gram, cross, swept, offset, squares = sums
    gram[:], cross[:], offset[:], squares[:] = 0.0, 0.0, 0.0, 1.0
    i = 0
    for found in range(missing):
        while calls[i] >= 0:
            i += 1
        uncalled[found] = i
        _leave_out(basis, i, by_subject[i], gram, cross, squares)
        i += 1
    lost = sqrt(dot(gram.ravel(), gram.ravel()))
    for a in range(len(gram)):
        gram[a, a] += 1
        swept[a] = on_basis[a]
    rank, explained = _sweep(gram, cross, swept, offset, squares)
    return rank, explained, lost


@jit_simd
def without_gaps(
    gaps: Gaps, k: int, present: Array, y: Array, x: Array, uncalled: Array, basis: Array, on_basis: Array, sums: Sums
) -> tuple[int, int, float]:
    """Fill `sums` for `y` (n,), which is trait k, over the subjects who have both it and a call.

    Returns their number, the covariates' rank, and the part of x'x that is in the gaps or explained.
    """
    subjects, starts, grams, _ = gaps
    gram, cross, swept, offset, squares = sums
    c = len(gram)
    size, in_gaps, offset[0], squares[0] = len(x) - (starts[k + 1] - starts[k]), 0.0, 0.0, 1.0
    for a in range(c):
        swept[a], cross[a, 0] = on_basis[a], 0.0
        for d in range(c):
            gram[a, d] = grams[k, a, d]
    for gap in range(starts[k], starts[k + 1]):
        i = subjects[gap]
        in_gaps += x[i] * x[i]
        for a in range(c):
            swept[a] -= x[i] * basis[a, i]
    for i in uncalled:
        if present[i]:
            size -= 1
            _leave_out(basis, i, y[i : i + 1], gram, cross, squares)
    rank, explained = _sweep(gram, cross, swept, offset, squares)
    return size, rank, in_gaps + explained


@jit_simd
def _leave_out(basis: Array, i: int, values: Array, gram: Array, cross: Array, squares: Array) -> None:
    """Take subject i, with the trait `values` (m,), from the sums."""
    c, m = cross.shape
    for k in range(m):
        squares[k] -= values[k] * values[k]
    for a in range(c):
        weight = basis[a, i]
        for d in range(c):
            gram[a, d] -= weight * basis[d, i]
        for k in range(m):
            cross[a, k] -= weight * values[k]


@jit_simd
def _sweep(gram: Array, cross: Array, on_basis: Array, offset: Array, squares: Array) -> tuple[int, float]:
    """Adjust the sums for the covariates. Returns their rank, and the part of x'x that they explain."""
    c, m = cross.shape
    rank, explained = 0, 0.0
    for a in range(c):
        if gram[a, a] <= COLLINEAR:
            continue
        rank += 1
        inverse = 1.0 / gram[a, a]
        for d in range(a + 1, c):
            factor = gram[d, a] * inverse
            on_basis[d] -= factor * on_basis[a]
            for e in range(a + 1, c):
                gram[d, e] -= factor * gram[a, e]
            for k in range(m):
                cross[d, k] -= factor * cross[a, k]
        slope = on_basis[a] * inverse
        for k in range(m):
            offset[k] += slope * cross[a, k]
            squares[k] -= inverse * cross[a, k] * cross[a, k]
        explained += slope * on_basis[a]
    return rank, explained


@jit_simd
def widen(gaps: Gaps, x: Array, xx: float, explained: float, lost: float, squares: Array, bounds: Array) -> None:
    """Turn each x'y in `bounds` (q,) into a bound on the squared correlation over the trait's own subjects.

    `xx`, `explained` and `squares` (q,) are from a sweep over the subjects with a call. `lost` bounds the eigenvalues
    of what the others took from the Gram matrix. `squares` become lower bounds too.
    """
    subjects, starts, _, spare = gaps
    slopes = sqrt(explained / max(1 - lost, COLLINEAR))  # bounds the norm of the SNP's slopes on the basis
    for k in range(len(spare)):
        in_gaps = 0.0
        for gap in range(starts[k], starts[k + 1]):
            in_gaps += x[subjects[gap]] ** 2
        taken, left = max(1 - spare[k], 0.0), max(spare[k] - lost, COLLINEAR)
        residual = sqrt(in_gaps) + sqrt(taken) * slopes  # bounds the norm of the SNP's residuals in the gaps
        xy = abs(bounds[k])
        if lost and taken:
            cross = lost * max(1 - squares[k], 0.0)
            xy += sqrt(taken * cross) * residual / left
            squares[k] = max(squares[k] - cross / left, 2 * COLLINEAR)
        bounds[k] = xy * xy / max(xx - residual * residual * (1 + taken / left), COLLINEAR * xx)
