import cvxpy as cp
import numpy as np
import pytest

from simstudy.methods.cca.lasso_newton import RIDGE, lasso_newton


def solver(x):
    p = x.shape[1]
    gram, beta, size = x.T @ x + RIDGE * np.eye(p), np.zeros(p), 0
    factor, support = np.full((p, p), np.nan), np.zeros(p, np.intp)

    def solve(y, penalty):
        nonlocal size
        size = lasso_newton(gram, x.T @ y, penalty, beta, factor, support, size)
        return beta

    return solve


def columns(n, p, rng):
    x = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    return x / np.linalg.norm(x, axis=0)


@pytest.mark.parametrize("shape", [(60, 20), (20, 50)])
@pytest.mark.parametrize("penalty", [0.003, 0.5])
def test_matches_a_convex_solver(shape, penalty):
    rng = np.random.default_rng(0)
    x, y = columns(*shape, rng), rng.standard_normal(shape[0])
    b = cp.Variable(shape[1])
    cp.Problem(cp.Minimize(cp.sum_squares(x @ b - y) / 2 + penalty * cp.norm1(b))).solve(solver="CLARABEL")
    np.testing.assert_allclose(solver(x)(y, penalty), b.value, atol=1e-3)


def test_stays_optimal_and_even_handed_over_a_long_run_of_singular_problems():
    rng = np.random.default_rng(1)
    x = columns(25, 60, rng)
    x[:, 50:55], x[:, 55:59], x[:, 59] = x[:, :5], -x[:, 5:9], 0
    solve, y = solver(x), rng.standard_normal(25)
    for _ in range(2000):
        y, penalty = 0.9 * y + 0.4 * rng.standard_normal(25), 10 ** rng.uniform(-3, 0.5)
        beta = solve(y, penalty)
        gradient = x.T @ (y - x @ beta)
        assert np.abs(gradient).max() <= penalty + 1e-6
        assert np.abs(gradient - penalty * np.sign(beta))[beta != 0].max(initial=0) < 1e-6
        assert np.abs(beta[50:] - [*beta[:5], *-beta[5:9], 0]).max() < 1e-4
