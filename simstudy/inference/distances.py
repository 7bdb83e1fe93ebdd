"""Distances between subjects' traits: fixed, learned and mixed."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from scipy.linalg.lapack import dpotrf
from scipy.sparse import csr_array

from simstudy.data import Array, Sample
from simstudy.layouts import layout_of
from simstudy.numerics import matrix_distances
from simstudy.numerics.least_squares import COLLINEAR, covariate_basis, residuals, unit_residuals
from simstudy.settings import FitError, InputError, Settings

MAX_SUBJECTS = 5000  # an n x n matrix then takes 200 MB, and a few exist at a time


class DistanceOptions(Settings):
    """The options of the graph distance and of the learned distances."""

    rho: Annotated[float, Field(gt=0)] = 1.0  # graph: the penalty of the graphical lasso
    dimensions: Annotated[int, Field(ge=1)] = 2  # eigenmap
    neighbours: Annotated[int, Field(ge=2)] = 15  # eigenmap
    embedding_trees: Annotated[int, Field(ge=10, le=10**5)] = 200  # random_trees and supervised


_DEFAULTS = DistanceOptions()


def squared_distances(
    sample: Sample, distance: str, rng: np.random.Generator, options: DistanceOptions = _DEFAULTS
) -> Array:
    """(n, n) squared distances between the subjects, for a distance's name or a mix such as "euclidean+2*supervised".

    Learned distances are learned from traits adjusted for the covariates. The caller still has to project the
    covariates out of the result, as `matrix_distances.gower_kernel` does.
    """
    check_distance(sample, distance, options)
    check_size(sample)
    weights = parse_mix(distance)
    mixed = np.zeros((len(sample), len(sample)))
    for name, weight in weights.items():
        if name in _POINTS:
            squared = matrix_distances.squared_euclidean(_POINTS[name](sample, rng, options))
        else:
            squared = _PAIRWISE[name](sample, rng, options)
        if len(weights) == 1:
            return squared
        if squared.any():
            mixed += squared * (weight / sum(weights.values()) / squared.mean())
    return mixed


def coordinates(
    sample: Sample, distance: str, rng: np.random.Generator, options: DistanceOptions = _DEFAULTS
) -> Array | None:
    """Points (n, r) that lie at this distance from each other, or None if it is not defined through points."""
    if distance not in _POINTS:
        return None
    check_distance(sample, distance, options)
    return _POINTS[distance](sample, rng, options)


def parse_mix(distance: str) -> dict[str, float]:
    """The weight of each distance in "a+2*b"."""
    weights: dict[str, float] = {}
    for term in distance.replace(" ", "").split("+"):
        factor, _, name = term.rpartition("*")
        if name not in _POINTS | _PAIRWISE:
            raise ValueError(f"unknown distance {name!r}; choose from {', '.join(_POINTS | _PAIRWISE)}")
        weight = float(factor or 1)
        if not 0 < weight < np.inf:
            raise ValueError(f"the weight of {name} must be positive")
        weights[name] = weights.get(name, 0) + weight
    return weights


def _valid(distance: str) -> str:
    parse_mix(distance)
    return distance


Distance = Annotated[str, AfterValidator(_valid)]


def check_size(sample: Sample) -> None:
    """Raise InputError if a matrix of distances would be too large."""
    if len(sample) > MAX_SUBJECTS:
        raise InputError(f"distance: a matrix of distances holds at most {MAX_SUBJECTS} subjects, not {len(sample)}")


def check_distance(sample: Sample, distance: str, options: DistanceOptions = _DEFAULTS) -> None:
    """Raise InputError if the distance is not defined on this sample."""
    try:
        names = parse_mix(distance)
    except ValueError as error:
        raise InputError(f"distance: {error}") from None
    if distance not in _POINTS or distance == "eigenmap":
        check_size(sample)
    if "supervised" in names and sample.status is None:
        raise InputError("distance: supervised needs the disease status (key `status`)")
    if "eigenmap" in names and len(sample) <= max(options.neighbours, options.dimensions + 1):
        raise InputError(f"distance: {len(sample)} subjects are too few for the eigenmap's neighbours and dimensions")
    for name, ridge in {"log_euclidean": 0, "affine_invariant": 0, "graph": options.rho}.items():
        if name in names:
            _check_networks(sample, name, ridge)


def _check_networks(sample: Sample, name: str, ridge: float) -> None:
    if not layout_of(sample.traits).matrices:
        raise InputError(f"distance: {name} compares networks, but the traits are {sample.traits.kind}")
    identity = np.eye(sample.traits.values.shape[1])
    for subject, matrix in enumerate(sample.traits.values):
        if dpotrf(matrix + (ridge - COLLINEAR * abs(matrix.trace())) * identity)[1]:
            shifted = f" once rho = {ridge:g} is added to the diagonal" if ridge else ""
            raise InputError(
                f"distance: {name} needs matrices that are positive definite{shifted}, "
                f"and that of subject {subject + 1} is not; euclidean takes any matrix"
            )


def _adjusted_features(sample: Sample) -> Array:
    left = residuals(layout_of(sample.traits).features(), covariate_basis(sample.covariates))
    return left / (left.std() or 1)  # scikit-learn's trees take differences below 1e-7 as ties


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def _euclidean(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    return sample.traits.values.reshape(len(sample), -1)


def _standardised(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    features = layout_of(sample.traits).features()
    return unit_residuals(features, covariate_basis(sample.covariates)) * np.sqrt(len(sample))


def _log_euclidean(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    return matrix_distances.matrix_logarithms(sample.traits.values)


def _eigenmap(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    from sklearn.manifold import spectral_embedding
    from sklearn.neighbors import kneighbors_graph

    near = kneighbors_graph(_adjusted_features(sample), options.neighbours).toarray()
    faint = 1e-3 * options.neighbours / len(sample)  # joins every pair, so that the graph is in one piece
    return spectral_embedding((near + near.T) / 2 + faint, n_components=options.dimensions, random_state=_seed(rng))


def _affine_invariant(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    return matrix_distances.squared_affine_invariant(sample.traits.values)


def _graph(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    counts = matrix_distances.differing_edges(sample.traits.values, options.rho)
    if not counts.any():
        raise FitError(f"all subjects have the same graph at rho = {options.rho:g}; rho is in the matrices' units")
    return counts**2


def _random_trees(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    from sklearn.ensemble import RandomTreesEmbedding

    features = _adjusted_features(sample).astype(np.float32)
    leaves = RandomTreesEmbedding(options.embedding_trees, random_state=_seed(rng)).fit(features).apply(features)
    return _separation(leaves, np.ones(leaves.shape, bool))


def _supervised(sample: Sample, rng: np.random.Generator, options: DistanceOptions) -> Array:
    """Only trees that saw neither subject count; in the others, the leaves merely repeat the disease status."""
    from sklearn.ensemble import RandomForestClassifier

    assert sample.status is not None
    if sample.status.min() == sample.status.max():
        raise FitError("the supervised distance needs both cases and controls")
    features = _adjusted_features(sample).astype(np.float32)
    forest = RandomForestClassifier(options.embedding_trees, random_state=_seed(rng)).fit(features, sample.status)
    unseen = np.ones((len(sample), options.embedding_trees), bool)
    for tree, rows in enumerate(forest.estimators_samples_):
        unseen[rows, tree] = False
    return _separation(forest.apply(features), unseen)


def _separation(leaves: Array, counted: Array) -> Array:
    """(n, n) shares of the trees that count for two subjects and part them, from `leaves` and `counted` (n, trees)."""
    subject, tree = np.nonzero(counted)
    membership = csr_array((np.ones(len(tree)), (subject, tree * (leaves.max() + 1) + leaves[subject, tree])))
    membership.resize(len(leaves), membership.shape[1])
    weights = counted.astype(np.float64)
    separation = 1 - (membership @ membership.T).toarray() / np.maximum(weights @ weights.T, 1)
    np.fill_diagonal(separation, 0)
    return separation


_Rule = Callable[[Sample, np.random.Generator, DistanceOptions], Array]
_POINTS: dict[str, _Rule] = {
    "euclidean": _euclidean,
    "standardised": _standardised,
    "log_euclidean": _log_euclidean,
    "eigenmap": _eigenmap,
}
_PAIRWISE: dict[str, _Rule] = {
    "affine_invariant": _affine_invariant,
    "graph": _graph,
    "random_trees": _random_trees,
    "supervised": _supervised,
}
