import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from simstudy.methods.cca.fused import fuse, fused_group_shrink


@pytest.mark.parametrize("visits", [1, 2, 4, 11])
@pytest.mark.parametrize(("group", "fused"), [(0, 0.4), (1.2, 0), (0.8, 0.3), (0.1, 5)])
def test_fused_group_step_matches_a_convex_solver(visits, group, fused):
    values = np.random.default_rng(visits).standard_normal((12, visits))
    v = cp.Variable(values.shape)
    jumps = cp.sum(cp.abs(cp.diff(v, axis=1))) if visits > 1 else 0
    objective = cp.sum_squares(v - values) / 2 + group * cp.sum(cp.norm(v, axis=1)) + fused * jumps
    problem = cp.Problem(cp.Minimize(objective))
    problem.solve(solver="CLARABEL")
    fused_group_shrink(values_out := values.copy(), group, fused)
    np.testing.assert_allclose(values_out, v.value, atol=2e-3)
    v.value = values_out
    assert objective.value <= problem.value + 1e-7


@given(arrays(float, st.integers(1, 12), elements=st.integers(-4, 4)), st.sampled_from([0, 0.25, 0.5, 1, 2, 30]))
def test_fusing_meets_the_optimality_conditions_with_ties(values, penalty):
    fitted = values[None].copy()
    fuse(fitted, 0, float(penalty))
    running, jumps = np.cumsum(values - fitted[0]), np.diff(fitted[0])
    assert abs(running[-1]) < 1e-9
    assert np.all(np.abs(running) <= penalty + 1e-9)
    jumped = np.abs(jumps) > 1e-9
    np.testing.assert_allclose(running[:-1][jumped], -penalty * np.sign(jumps[jumped]), atol=1e-9)
