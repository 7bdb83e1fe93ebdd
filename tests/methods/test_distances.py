from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigvalsh, logm
from scipy.spatial.distance import cdist
from sklearn.covariance import graphical_lasso

from simstudy.data import Genotypes, Sample, Snps, Traits
from simstudy.inference.distances import MAX_SUBJECTS, DistanceOptions, squared_distances
from simstudy.numerics.least_squares import covariate_basis, residuals
from simstudy.numerics.matrix_distances import gower_kernel
from simstudy.settings import FitError, InputError

LEARNED = ["eigenmap", "random_trees", "supervised"]


def sample_of(values, **fields):
    n, q = values.shape[:2]
    traits = Traits(values, [f"roi{k}" for k in range(q)], "networks" if values.ndim == 3 else "vectors")
    return replace(Sample(Genotypes(np.zeros((n, 1), np.int8), Snps.numbered(1)), traits, np.empty((n, 0))), **fields)


def squared(sample, distance, **options):
    return squared_distances(sample, distance, np.random.default_rng(0), DistanceOptions(embedding_trees=50, **options))


@pytest.fixture
def matrices():
    series = np.random.default_rng(0).normal(size=(6, 15, 7))
    return series.transpose(0, 2, 1) @ series / 15


def table(function, items):
    return np.array([[function(a, b) for b in items] for a in items])


def test_vector_distances_match_scipy_far_from_the_origin():
    values = np.random.default_rng(0).normal(1e8, [1, 10, 100], size=(12, 3))
    np.testing.assert_allclose(squared(sample_of(values), "euclidean"), cdist(values, values, "sqeuclidean"))
    scaled = cdist(values, values, "seuclidean", V=values.var(axis=0)) ** 2
    np.testing.assert_allclose(squared(sample_of(values), "standardised"), scaled, rtol=1e-6)


@pytest.mark.parametrize(
    ("distance", "definition"),
    [
        ("euclidean", lambda a, b: ((a - b) ** 2).sum()),
        ("log_euclidean", lambda a, b: ((logm(a) - logm(b)) ** 2).sum()),
        ("affine_invariant", lambda a, b: (np.log(eigvalsh(a, b)) ** 2).sum()),
    ],
)
def test_matrix_distances_follow_their_definitions(matrices, distance, definition):
    np.testing.assert_allclose(squared(sample_of(matrices), distance), table(definition, matrices), atol=1e-9)


def test_the_graph_distance_counts_the_differing_edges_of_scikit_learns_graphs(matrices):
    graphs = [graphical_lasso(m + 0.2 * np.eye(7), 0.2, tol=1e-8, enet_tol=1e-10)[1] != 0 for m in matrices]
    counts = table(lambda a, b: (a != b).sum() / 2, graphs)
    assert counts.max() > 3
    np.testing.assert_array_equal(squared(sample_of(matrices), "graph", rho=0.2), counts**2)


def test_equal_graphs_are_a_failed_fit(matrices):
    with pytest.raises(FitError, match="same graph"):
        squared(sample_of(matrices), "graph", rho=10)


def test_a_mix_weighs_parts_of_equal_mean(matrices):
    sample = sample_of(matrices)
    first, second = squared(sample, "euclidean"), squared(sample, "log_euclidean")
    expected = (first / first.mean() + 3 * second / second.mean()) / 4
    np.testing.assert_allclose(squared(sample, "euclidean + 3*log_euclidean"), expected)


def test_the_kernel_is_the_inner_product_of_residuals():
    rng = np.random.default_rng(1)
    values, basis = rng.normal(size=(20, 4)), covariate_basis(rng.normal(size=(20, 2)))
    left = residuals(values, basis)
    np.testing.assert_allclose(gower_kernel(cdist(values, values, "sqeuclidean"), basis), left @ left.T, atol=1e-12)


@pytest.mark.parametrize("distance", LEARNED)
def test_learned_distances_find_two_groups_behind_a_covariate_in_any_units(distance):
    rng = np.random.default_rng(2)
    group, age = np.arange(80) % 2, rng.normal(size=(80, 1))
    values = 1e-9 * (rng.normal(size=(80, 10)) + 3 * group[:, None] + 50 * age)
    sample = sample_of(values, covariates=age, status=group)
    result = squared(sample, distance)
    np.testing.assert_array_equal(result, squared(sample, distance))
    np.testing.assert_allclose(result, result.T)
    assert not result.diagonal().any()
    np.fill_diagonal(result, np.inf)
    assert np.mean(group[result.argmin(axis=1)] == group) > 0.95


def test_the_supervised_distance_does_not_memorise_the_status():
    status = np.arange(120) % 2
    result = squared(sample_of(np.random.default_rng(3).normal(size=(120, 20)), status=status), "supervised")
    same = (status[:, None] == status) & ~np.eye(120, dtype=bool)
    assert result[same].mean() == pytest.approx(result[status[:, None] != status].mean(), abs=0.02)


@pytest.mark.parametrize("distance", ["log_euclidean", "affine_invariant", "graph", "euclidean+graph"])
def test_an_indefinite_matrix_is_named(matrices, distance):
    matrices[3, 0, 1] = matrices[3, 1, 0] = 9
    with pytest.raises(InputError, match=r"positive definite.*subject 4"):
        squared(sample_of(matrices), distance)


def test_a_singular_matrix_has_a_graph_but_no_logarithm(matrices):
    matrices[0] = 1
    assert squared(sample_of(matrices), "graph", rho=0.2).any()
    with pytest.raises(InputError, match="subject 1"):
        squared(sample_of(matrices), "log_euclidean")


@pytest.mark.parametrize(
    ("n", "distance", "message"),
    [
        (10, "manhattan", "unknown distance 'manhattan'"),
        (10, "0*euclidean", "must be positive"),
        (10, "graph", "compares networks"),
        (10, "supervised", "disease status"),
        (10, "eigenmap", "too few"),
        (MAX_SUBJECTS + 1, "euclidean", f"at most {MAX_SUBJECTS} subjects"),
    ],
)
def test_refusals(n, distance, message):
    with pytest.raises(InputError, match=message):
        squared(sample_of(np.ones((n, 2))), distance)
