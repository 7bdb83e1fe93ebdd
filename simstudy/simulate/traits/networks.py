"""A covariance matrix per subject, whose links at the affected ROIs weaken with genotype."""

import numpy as np
from pydantic import PositiveFloat

from simstudy.data import Array, Traits
from simstudy.settings import InputError, Probability
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.observe.disease import DiseaseSettings
from simstudy.simulate.traits.anatomy import Anatomy
from simstudy.simulate.traits.brain import Brains
from simstudy.simulate.traits.model import Achieved, TraitModel
from simstudy.simulate.traits.rois import Rois
from simstudy.simulate.traits.settings import SharedSettings


class Networks(TraitModel):
    kind = "networks"
    takes_familial = False

    noise: PositiveFloat = 0.1  # the SD added to each covariance; published: 1
    floor: Probability = 0.05  # the least eigenvalue, as a share of the mean variance
    rho: PositiveFloat = 1.0  # published: the graphical lasso's penalty

    def check(self, shared: SharedSettings) -> None:
        if shared.noise != "normal" or shared.sites > 1 or shared.ancestry_shift or shared.ancestry_noise:
            raise ValueError("`noise`, `sites`, `ancestry_shift` and `ancestry_noise` do not apply to networks")
        if shared.missing or shared.outliers:
            raise ValueError("`missing` and `outliers` do not apply to networks")

    def check_effect(self, effect: EffectSettings) -> None:
        if not effect.is_uniform or effect.pattern_count(max(effect.causal_count, effect.spurious)) > 1:
            raise ValueError(
                "effect.pattern: SNPs weaken all links of a network's affected ROIs alike, which needs a pattern of "
                "equal effects, effect.signs=same and effect.shared=true"
            )

    def anatomy(self, shared: SharedSettings, status: str | None, rng: np.random.Generator) -> Anatomy:
        rois = super().anatomy(shared, status, rng)
        if len(rois.names) < 2:
            raise InputError("traits.rois: a network needs at least 2 ROIs")
        return rois

    def values_per_subject(self, anatomy: Anatomy) -> int:
        return len(anatomy.names) ** 2

    def measure(self, brains: Brains, rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Achieved]:
        """The values are (n, q, q)."""
        assert isinstance(brains.anatomy, Rois)
        reference, size = brains.anatomy.covariance, brains.effect.size
        values = self._perturbed(reference, len(rows), rng)
        factors = np.ones(len(rows))
        for pathway in reversed(brains.pathways):  # ends with the links and factors of the causal one
            links = _links_of(pathway.traits, len(reference))
            if size:
                factors = self._link_factors(pathway.snps.scores[0], size, np.mean(reference[links] ** 2))[rows]
                # Factors in [0, 1] keep a matrix positive definite.
                np.multiply(values, factors[:, None, None], out=values, where=links)
        total = values[:, np.triu(links)]
        genetic = np.outer(factors, total.mean(axis=0) / factors.mean())
        achieved = {
            "network_variance": float(np.einsum("ijj->ij", values).mean()),
            "network_density": float(self._graph(values[0])[np.triu_indices(len(reference), 1)].mean()),
        }
        return values, achieved | brains.explained(rows, weights, genetic, total)

    def extras(self, traits: Traits) -> dict[str, Array]:
        return {"graph": np.array([self._graph(network) for network in traits.values])}

    def idle_keys(self, shared: SharedSettings, effect: EffectSettings, disease: DiseaseSettings) -> dict[str, str]:
        idle = {"traits.mean": "a traits.kind other than networks"}
        if not disease.follows_traits:  # age and sex act on no network, but on disease through the hidden ROIs
            needs = "a traits.kind other than networks, or a disease.log_odds_ratio other than 0"
            idle |= dict.fromkeys(["traits.age_effect", "traits.sex_effect"], needs)
        return super().idle_keys(shared, effect, disease) | idle

    def describe(self, shared: SharedSettings) -> str:
        return f"{super().describe(shared)}, perturbed into a covariance matrix for each subject"

    def _perturbed(self, reference: Array, n: int, rng: np.random.Generator) -> Array:
        """(n, q, q): the reference plus symmetric noise, with the eigenvalues raised to a floor."""
        q = len(reference)
        floor = self.floor * reference.diagonal().mean()
        networks = np.empty((n, q, q))
        for network in networks:
            noise = np.triu(rng.normal(0, self.noise, (q, q)))
            network[:] = reference + noise + np.triu(noise, 1).T
            try:
                np.linalg.cholesky(network - floor * np.eye(q))
            except np.linalg.LinAlgError:
                values, vectors = np.linalg.eigh(network)
                lift = vectors[:, values < floor] * np.sqrt(floor - values[values < floor])
                network += lift @ lift.T
        return networks

    def _link_factors(self, score: Array, size: float, strength: float) -> Array:
        """exp(-gamma * score) for each person, with the score counted from its least value.

        A link is factor * (reference + noise). gamma is such that the factor explains the share `size` of the variance
        of links whose reference values have the mean square `strength`.
        """
        from scipy.optimize import brentq

        excess = score - score.min()

        def gap(gamma: float) -> float:
            factor = np.exp(-gamma * excess)
            genetic = strength * factor.var()
            return float(genetic / (genetic + self.noise**2 * np.mean(factor**2)) - size)

        if gap(5) < 0:
            raise InputError(f"effect.size: the reference links are too weak for genotype to explain {size:g} of them")
        return np.exp(-brentq(gap, 0, 5) * excess)

    def _graph(self, network: Array) -> Array:
        """(q, q), true for the pairs of ROIs that the graphical lasso joins."""
        from simstudy.numerics.graphical_lasso import graphical_lasso

        return (graphical_lasso(network, self.rho) != 0) & ~np.eye(len(network), dtype=bool)


def _links_of(rois: Array, count: int) -> Array:
    """(q, q), true for the links that have an end at one of `rois`."""
    chosen = np.isin(np.arange(count), rois)
    return (chosen[:, None] | chosen) & ~np.eye(count, dtype=bool)
