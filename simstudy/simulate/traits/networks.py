"""A covariance matrix per subject, whose links at the affected ROIs weaken with genotype."""

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.imaging_settings import NetworkSettings


def links_of(rois: Array, count: int) -> Array:
    """(q, q), true for the links that have an end at one of `rois`."""
    chosen = np.isin(np.arange(count), rois)
    return (chosen[:, None] | chosen) & ~np.eye(count, dtype=bool)


def link_factors(score: Array, size: float, strength: float, noise: float) -> Array:
    """exp(-gamma * score) for each person, with the score counted from its least value.

    A link is factor * (reference + noise). gamma is such that the factor explains the share `size` of the variance of
    links whose reference values have the mean square `strength`.
    """
    from scipy.optimize import brentq

    excess = score - score.min()

    def gap(gamma: float) -> float:
        factor = np.exp(-gamma * excess)
        genetic = strength * factor.var()
        return float(genetic / (genetic + noise**2 * np.mean(factor**2)) - size)

    if gap(5) < 0:
        raise InputError(f"effect.size: the reference links are too weak for genotype to explain {size:g} of them")
    return np.exp(-brentq(gap, 0, 5) * excess)


def draw_networks(reference: Array, n: int, settings: NetworkSettings, rng: np.random.Generator) -> Array:
    """(n, q, q): the reference plus symmetric noise, with the eigenvalues raised to a floor."""
    q = len(reference)
    floor = settings.floor * reference.diagonal().mean()
    networks = np.empty((n, q, q))
    for network in networks:
        noise = np.triu(rng.normal(0, settings.noise, (q, q)))
        network[:] = reference + noise + np.triu(noise, 1).T
        try:
            np.linalg.cholesky(network - floor * np.eye(q))
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(network)
            lift = vectors[:, values < floor] * np.sqrt(floor - values[values < floor])
            network += lift @ lift.T
    return networks


def weaken(networks: Array, links: Array, factors: Array) -> None:
    """Scale each subject's `links` by their factor, in place. Factors in [0, 1] keep a matrix positive definite."""
    np.multiply(networks, factors[:, None, None], out=networks, where=links)


def network_checks(networks: Array, rho: float) -> dict[str, float]:
    """The mean variance, and the share of pairs of ROIs that the first subject's graph joins."""
    from simstudy.numerics.graphical_lasso import graphical_lasso

    edges = graphical_lasso(networks[0], rho)[np.triu_indices(networks.shape[1], 1)] != 0
    return {"network_variance": float(np.einsum("ijj->ij", networks).mean()), "network_density": float(edges.mean())}
