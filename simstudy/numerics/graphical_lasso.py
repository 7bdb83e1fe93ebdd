"""The graphical lasso (Friedman, Hastie and Tibshirani 2008), by block coordinate descent on the dual."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from simstudy.data import Array
from simstudy.numerics.cholesky import cholesky_solve
from simstudy.numerics.jit import jit_simd
from simstudy.numerics.lasso import lasso_gram
from simstudy.settings import FitError, InputError

_MAX_SWEEPS = 2000
_PATIENCE = 40  # sweeps of coordinate descent on one row between exact jumps
_MAX_JUMPS = 20


def graphical_lasso(covariance: Array, rho: float, tolerance: float = 1e-7) -> Array:
    """The positive definite P (q, q) that minimises tr(SP) - log det P + rho sum_jk |P_jk|, with exact zeros.

    The diagonal is penalised too, as in R's glasso. The duality gap proves the objective within `tolerance` x q of its
    minimum. S may be singular, or even indefinite, as long as S + rho I is positive definite.
    """
    if not rho > 0:
        raise InputError(f"rho: the graphical lasso needs a positive penalty, not {rho:g}")
    q = len(covariance)
    target = np.add(covariance, covariance.T, dtype=np.float64, order="C") / 2
    fitted = target + rho * np.eye(q)  # the dual variable, which tends to the inverse of P
    if not np.isfinite(_log_determinant(fitted)):
        raise InputError(f"rho: the graphical lasso needs a matrix that is positive definite once {rho:g} I is added")
    slopes = np.zeros((q, q))  # row j regresses ROI j on the others
    # Each lasso must be solved to well within rho, or `fitted` stops being positive definite.
    accuracy = min(1e-3, rho / fitted.diagonal().max() / 100)
    for _ in range(_MAX_SWEEPS):
        change = _sweep(target, float(rho), fitted, slopes, accuracy)
        accuracy = max(min(accuracy / 2, change / 100), 1e-13)
        if not np.isfinite(change):
            break
        if change**2 > 100 * tolerance:
            continue
        precision = (np.eye(q) - slopes) / (fitted.diagonal() - np.einsum("jk,jk->j", slopes, fitted))[:, None]
        precision = np.where(precision * precision.T > 0, (precision + precision.T) / 2, 0.0)
        primal = np.vdot(target, precision) - _log_determinant(precision) + rho * np.abs(precision).sum()
        dual = _log_determinant(np.clip(fitted, target - rho, target + rho)) + q
        if primal - dual <= tolerance * q:
            return precision
    raise FitError(f"the graphical lasso did not converge at rho = {rho:g}; a larger rho is easier")


def _log_determinant(matrix: Array) -> float:
    """Minus infinity unless the matrix is positive definite."""
    factor, failed = dpotrf(matrix.T, clean=False)
    return -np.inf if failed else 2 * np.log(factor.diagonal()).sum()


@jit_simd
def _sweep(target: Array, rho: float, fitted: Array, slopes: Array, accuracy: float) -> float:
    """Update each row of `fitted` and `slopes` once, and return the largest change of a fitted correlation.

    A row is a lasso. It is solved on an active set, which grows until no other ROI breaks the optimality conditions.
    """
    q = len(target)
    active, tried = np.empty(q, np.int64), np.full(q, -1)  # tried: the last row in whose active set a ROI was
    space, xty, beta, row = np.empty(q * q), np.empty(q), np.empty(q), np.empty(q)
    change = 0.0
    for j in range(q):
        size = 0
        for k in range(q):
            if slopes[j, k] != 0:
                active[size], tried[k] = k, j
                size += 1
        while True:
            gram = space[: size * size].reshape(size, size)
            for a in range(size):
                xty[a], beta[a] = target[j, active[a]], slopes[j, active[a]]
                for b in range(size):
                    gram[a, b] = fitted[active[a], active[b]]
            for _ in range(_MAX_JUMPS):
                if lasso_gram(gram, xty[:size], rho, beta[:size], accuracy, _PATIENCE) < _PATIENCE:
                    break
                while not _jump(gram, xty, rho, beta):
                    pass
            for k in range(q):
                row[k] = 0.0
            for a in range(size):
                other, weight = active[a], beta[a]
                slopes[j, other] = weight
                if weight != 0:
                    for k in range(q):
                        row[k] += weight * fitted[other, k]
            solved = size
            for k in range(q):
                if abs(target[j, k] - row[k]) > rho and tried[k] != j and k != j:
                    active[size], tried[k] = k, j
                    size += 1
            if size == solved:
                break
        row[j] = fitted[j, j]
        for k in range(q):
            change = max(change, (row[k] - fitted[j, k]) ** 2 / (row[j] * fitted[k, k]))
            fitted[j, k] = fitted[k, j] = row[k]
    return change**0.5


@jit_simd
def _jump(gram: Array, xty: Array, rho: float, beta: Array) -> bool:
    """Move `beta` towards the exact solution for its own signs. False if it stopped early, where a weight became zero.

    Coordinate descent alone crawls when the matrix is nearly singular.
    """
    support, size = np.empty(len(gram), np.int64), 0
    for k in range(len(gram)):
        if beta[k] != 0:
            support[size] = k
            size += 1
    matrix, sides = np.empty((size, size)), np.empty((1, size))
    goal = sides[0]
    for a in range(size):
        for b in range(a + 1):
            matrix[a, b] = gram[support[a], support[b]]
        goal[a] = xty[support[a]] - (rho if beta[support[a]] > 0 else -rho)
    if not cholesky_solve(matrix, sides):
        return True
    step, blocked = 1.0, -1
    for a in range(size - 1, -1, -1):
        weight = beta[support[a]]
        if weight * goal[a] < 0 and weight / (weight - goal[a]) < step:
            step, blocked = weight / (weight - goal[a]), a
    for a in range(size):
        beta[support[a]] = 0.0 if a == blocked else (1 - step) * beta[support[a]] + step * goal[a]
    return blocked < 0
