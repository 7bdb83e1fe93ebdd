import numpy as np
import pytest

from simstudy.cohort.ancestry import principal_components, prune


@pytest.mark.parametrize("n", [9, 240])
def test_components_equal_those_of_a_full_decomposition(n):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.2, 0.8, (3, 900))[np.arange(n) % 3]).astype(np.int8)
    calls[rng.random(calls.shape) < 0.02] = -127
    values = np.ma.masked_less(calls, 0)
    frequency = values.mean(axis=0) / 2
    standard = ((values - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency))).filled(0)
    left, singular, _ = np.linalg.svd(standard, full_matrices=False)
    components, eigenvalues = principal_components(calls, 2)
    np.testing.assert_allclose(np.abs(components.T @ left[:, :2]), np.eye(2), atol=1e-4)
    np.testing.assert_allclose(eigenvalues, singular[:2] ** 2 / 900, rtol=1e-5)


def test_pruning_keeps_one_of_each_linked_group():
    calls = np.random.default_rng(0).binomial(2, 0.3, (400, 50)).astype(np.int8).repeat(3, axis=1)
    assert np.flatnonzero(prune(calls, 0.2)).tolist() == list(range(0, 150, 3))
