"""The exact lasso path and its exact leave-one-out errors, by homotopy.

The objective is |y - Xb|^2 / 2 + penalty |b|_1. Its solution is piecewise linear in the penalty, and in each y_i. At a
knot one column enters or leaves, which is one sweep of the Gram matrix. A solution is held as a *state* (p,): the
weight b_j of an active column, and the gradient x_j'(y - Xb) of an inactive one.
"""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit_simd
from simstudy.settings import FitError

_IN_SPAN = 1e-9  # a unit-norm column with no more than this left beside the active ones cannot enter


class LassoPath(NamedTuple):
    """The solutions at k penalties."""

    states: Array  # (k, p)
    signs: Array  # (k, p): of the weights, and 0 for an inactive column
    sizes: Array  # (k,) active columns, which are linearly independent
    explained: Array  # (k,) the sum of squares that least squares on the active columns explains
    knots: Array  # (k,) knots passed so far


class _Sweeps(NamedTuple):
    """Sweeps that are recorded but not applied. Each subtracts v v' / pivot and 2 way e_j e_j' from the matrix."""

    vectors: Array
    pivots: Array
    columns: Array
    ways: Array  # 1 for a column that enters, -1 for one that leaves


def _workspace(steps: int, p: int) -> tuple[LassoPath, _Sweeps]:
    room = 8 * p + 16
    counts = np.empty((2, steps), np.int64)
    path = LassoPath(np.empty((steps, p)), np.empty((steps, p)), counts[0], np.empty(steps), counts[1])
    return path, _Sweeps(np.empty((room, p)), np.empty(room), np.empty(room, np.int64), np.empty(room))


def lasso_path(gram: Array, xty: Array, penalties: Array) -> LassoPath:
    """The solutions at descending positive `penalties`. `gram` is X'X, (p, p), for columns of unit norm or zero."""
    path, sweeps = _workspace(len(penalties), len(xty))
    _trace(gram, xty, penalties, *path, *sweeps)
    return path


def best_refits(gram: Array, xtys: Array, fractions: Array, worth: Array) -> Array:
    """For each row of `xtys` (m, p), the largest `explained * worth[size]` along its path, (m,).

    The penalties are `fractions` of the row's largest useful one, and `worth` is (p + 1,).
    """
    path, sweeps = _workspace(len(fractions), len(gram))
    best = np.zeros(len(xtys))
    _best_refits(gram, xtys, fractions, worth, best, *path, *sweeps)
    return best


def leave_one_out(columns: Array, gram: Array, y: Array, spare: Array, penalties: Array) -> Array:
    """The mean squared leave-one-out error at each of the descending `penalties`, (k,).

    `columns` is X', (p, n). It and `y` are residuals on unpenalised covariates, which every fold refits; `spare` (n,)
    is one minus each subject's leverage on those. As in glmnet, a fold keeps the penalty per subject.
    """
    n = len(y)
    path, sweeps = _workspace(len(penalties), len(gram))
    _, fold_sweeps = _workspace(0, len(gram))
    penalties = penalties * (n - 1) / n
    _trace(gram, columns @ y, penalties, *path, *sweeps)
    left = y - (path.states * (path.signs != 0)) @ columns
    swept = gram.copy(), columns.copy(), spare.copy()
    _leave_out(*swept, left, penalties, path.states, path.signs, path.knots, *sweeps, *fold_sweeps)
    return np.einsum("ki,ki->k", left, left) / n


@jit_simd
def _record(
    matrix: Array, j: int, way: float, count: int, vectors: Array, pivots: Array, columns: Array, ways: Array
) -> None:
    """Record the sweep on column j that follows `count` recorded sweeps of `matrix`."""
    p = len(matrix)
    for k in range(p):
        vectors[count, k] = matrix[j, k]
    vector = vectors[count]
    for m in range(count):
        factor = vectors[m, j] / pivots[m]
        earlier = vectors[m]
        for k in range(p):
            vector[k] -= factor * earlier[k]
        if columns[m] == j:
            vector[j] -= 2 * ways[m]
    pivots[count], columns[count], ways[count] = vector[j], j, way
    vector[j] -= way


@jit_simd
def _trace(
    gram: Array, xty: Array, penalties: Array,
    states: Array, signs: Array, sizes: Array, explained: Array, knots: Array,
    vectors: Array, pivots: Array, columns: Array, ways: Array,
) -> None:  # fmt: skip
    """Fill a path and its sweeps. Between knots the state is `start - penalty * slope`."""
    p = len(xty)
    start, slope, sign, left = np.empty(p), np.empty(p), np.empty(p), np.empty(p)
    for j in range(p):
        start[j], slope[j], sign[j], left[j] = xty[j], 0.0, 0.0, gram[j, j]
    step, size, squares = 0, 0, 0.0
    for count in range(len(pivots)):
        knot, column = 0.0, 0
        for j in range(p):
            # Only a column that would break its bound at a zero penalty has a knot ahead.
            at = 0.0
            if sign[j] != 0:
                if sign[j] * start[j] < 0 and sign[j] * slope[j] < 0:
                    at = start[j] / slope[j]
            elif left[j] > _IN_SPAN:
                closing = 1 + (slope[j] if start[j] > 0 else -slope[j])
                if closing > _IN_SPAN:
                    at = abs(start[j]) / closing
            if at > knot:
                knot, column = at, j
        while penalties[step] >= knot * (1 - 1e-12):
            for j in range(p):
                states[step, j] = start[j] - penalties[step] * slope[j]
                signs[step, j] = sign[j]
            sizes[step], explained[step], knots[step] = size, squares, count
            step += 1
            if step == len(penalties):
                return
        enters = sign[column] == 0
        _record(gram, column, 1.0 if enters else -1.0, count, vectors, pivots, columns, ways)
        if enters:
            sign[column] = 1.0 if start[column] > 0 else -1.0
            slope[column] += sign[column]
        pivot = pivots[count]
        start_factor, slope_factor = start[column] / pivot, slope[column] / pivot
        squares += start[column] * start_factor
        for j in range(p):
            entry = vectors[count, j]
            start[j] -= start_factor * entry
            slope[j] -= slope_factor * entry
            left[j] -= entry * entry / pivot
        left[column] = -1 / pivot
        size += 1 if enters else -1
        if not enters:
            slope[column] -= sign[column]
            sign[column] = 0.0
    raise FitError("the lasso path has too many knots")


@jit_simd
def _best_refits(
    gram: Array, xtys: Array, fractions: Array, worth: Array, best: Array,
    states: Array, signs: Array, sizes: Array, explained: Array, knots: Array,
    vectors: Array, pivots: Array, columns: Array, ways: Array,
) -> None:  # fmt: skip
    penalties = np.empty(len(fractions))
    for row in range(len(xtys)):
        largest = 0.0
        for j in range(len(gram)):
            largest = max(largest, abs(xtys[row, j]))
        for step in range(len(fractions)):
            penalties[step] = largest * fractions[step]
        _trace(gram, xtys[row], penalties, states, signs, sizes, explained, knots, vectors, pivots, columns, ways)
        for step in range(len(fractions)):
            best[row] = max(best[row], explained[step] * worth[sizes[step]])


@jit_simd
def _apply(matrix: Array, data: Array, spare: Array, vector: Array, pivot: float, column: int, way: float) -> None:
    """Apply one sweep to the Gram matrix, to X' (p, n), and to the subjects' spare leverage."""
    p, n = data.shape
    scaled = np.empty(n)
    for i in range(n):
        scaled[i] = data[column, i] / pivot
        spare[i] -= scaled[i] * data[column, i]
    for j in range(p):
        entry = vector[j]
        for i in range(n):
            data[j, i] -= entry * scaled[i]
        entry /= pivot
        for k in range(p):
            matrix[j, k] -= entry * vector[k]
    matrix[column, column] -= 2 * way


@jit_simd
def _leave_out(
    matrix: Array, data: Array, spare: Array, left: Array, penalties: Array, states: Array, signs: Array, knots: Array,
    path_vectors: Array, path_pivots: Array, path_columns: Array, path_ways: Array,
    vectors: Array, pivots: Array, columns: Array, ways: Array,
) -> None:  # fmt: skip
    """Turn the residuals `left` (k, n) into absolute leave-one-out errors.

    Leaving a subject out is moving y_i until its residual is zero, and the distance moved is the error. If no knot lies
    on the way, that is the residual over the spare leverage. Otherwise the path in y_i is followed, knot by knot.
    """
    p, n = data.shape
    direct, breach = np.empty(n), np.empty(n)
    floor, ceiling = np.empty(p), np.empty(p)
    state, drift, low, high = np.empty(p), np.empty(p), np.empty(p), np.empty(p)
    for step in range(len(penalties)):
        penalty = penalties[step]
        for m in range(knots[step - 1] if step else 0, knots[step]):
            _apply(matrix, data, spare, path_vectors[m], path_pivots[m], path_columns[m], path_ways[m])
        for i in range(n):
            direct[i] = left[step, i] / max(spare[i], _IN_SPAN)
            breach[i] = 0.0
        for j in range(p):
            sign, value = signs[step, j], states[step, j]
            bottom = -penalty if sign == 0 else (0.0 if sign > 0 else -np.inf)
            top = penalty if sign == 0 else (0.0 if sign < 0 else np.inf)
            floor[j], ceiling[j] = bottom, top
            for i in range(n):
                moved = value - direct[i] * data[j, i]
                breach[i] += (moved < bottom) | (moved > top)
        for i in range(n):
            if breach[i] == 0:
                left[step, i] = abs(direct[i])
                continue
            residual, rate, error = abs(left[step, i]), spare[i], 0.0
            towards = -1.0 if left[step, i] > 0 else 1.0
            for j in range(p):
                state[j], drift[j], low[j], high[j] = states[step, j], towards * data[j, i], floor[j], ceiling[j]
            count = 0
            while True:
                length, column = residual / max(rate, _IN_SPAN), -1
                for j in range(p):
                    moved = state[j] + length * drift[j]
                    if (moved < low[j] or moved > high[j]) and abs(drift[j]) > _IN_SPAN:
                        length, column = ((high[j] if drift[j] > 0 else low[j]) - state[j]) / drift[j], j
                error += length
                residual -= length * rate
                if column < 0 or residual <= 1e-12 * error:
                    break
                if count == len(pivots):
                    raise FitError("a leave-one-out path of the lasso has too many knots")
                enters, rising = low[column] == -high[column], drift[column] > 0
                _record(matrix, column, 1.0 if enters else -1.0, count, vectors, pivots, columns, ways)
                factor = drift[column] / pivots[count]
                rate -= factor * drift[column]
                for j in range(p):
                    state[j] += length * drift[j]
                    drift[j] -= factor * vectors[count, j]
                if enters:
                    state[column] = 0.0
                    low[column], high[column] = (0.0, np.inf) if rising else (-np.inf, 0.0)
                else:
                    state[column] = -penalty if rising else penalty
                    low[column], high[column] = -penalty, penalty
                count += 1
            left[step, i] = error
