"""One replicate's traits: noise, covariates and genetic effects, in the form that the study measures."""

from dataclasses import dataclass

import numpy as np

from simstudy.data import Array, Traits
from simstudy.simulate.effects.causal_snps import CausalSet
from simstudy.simulate.imaging_settings import EffectSettings, TraitSettings
from simstudy.simulate.observe.covariates import Covariates
from simstudy.simulate.traits import networks
from simstudy.simulate.traits.rois import Rois
from simstudy.simulate.traits.visits import draw_visits
from simstudy.simulate.traits.voxels import Voxels

_TUKEY_H, _TUKEY_G = 0.15, 0.5  # excess kurtosis of 7.2; skewness of 1.75


@dataclass(frozen=True)
class Pathway:
    """A set of SNPs and the traits on which it acts."""

    snps: CausalSet
    traits: Array


class Brains:
    """The traits of a population. The first pathway leads to the disease ROIs.

    Disease depends only on those ROIs' mean, so that alone is drawn for everyone. The other traits are drawn for the
    people who are measured, given their mean.
    """

    def __init__(
        self,
        model: Rois | Voxels,
        covariates: Covariates,
        pathways: list[Pathway],
        settings: TraitSettings,
        effect: EffectSettings,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._covariates, self._pathways, self._settings = model, covariates, pathways, settings
        self._size, disease = effect.size, pathways[0]
        self.ratio = np.sqrt(effect.size / (1 - effect.size))  # of the genetic SD to the noise SD
        acts_on = effect.acts_on if settings.kind == "visits" else "level"
        self._on_level, self._on_slope = acts_on != "slope", acts_on != "level"

        self.weights = np.zeros(len(model.names))
        self.weights[disease.traits] = 1 / len(disease.traits)
        with_mean = model.covariance_with(self.weights)
        variance = with_mean @ self.weights
        self._regression = with_mean / variance
        self._mean_noise = rng.normal(0, np.sqrt(variance), len(disease.snps.score))
        genetic_sd = self._on_level * self.ratio * (model.sd @ self.weights)
        self.disease_mean = self._mean_noise + genetic_sd * disease.snps.score + covariates.on_sum(self.weights)
        self._share_of_mean = float(genetic_sd**2 / (genetic_sd**2 + variance))

    def traits(self, values: Array) -> Traits:
        """Measured `values` with their names and layout."""
        kind = self._settings.kind
        times = np.array(self._settings.visits.times, float) if kind == "visits" else None
        return Traits(
            values, self._model.names, kind, times, self._model.grid if isinstance(self._model, Voxels) else None
        )

    def measure(self, rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, dict[str, float]]:
        """The traits of some people, and what was achieved in them, under sampling `weights` (n,)."""
        if self._settings.kind == "networks":
            return self._networks(rows, weights, rng)
        model, signal = self._model, self._pathways[0].traits
        normal = model.draw(len(rows), rng)
        normal += np.outer(self._mean_noise[rows] - normal @ self.weights, self._regression)
        noise = self._shaped(normal)
        genetic = np.zeros_like(noise)
        for pathway in self._pathways:
            genetic[:, pathway.traits] = np.outer(pathway.snps.score[rows], self.ratio * model.sd[pathway.traits])
        values = model.mean + self._covariates.on_traits(rows) + noise + self._on_level * genetic
        achieved = {"variance_explained_of_mean": self._share_of_mean}
        if isinstance(model, Voxels):
            achieved |= model.snr_ratio(signal, noise)
        if self._settings.kind == "visits":
            visits = self._settings.visits
            own = model.draw(len(rows), rng)
            change = self._shaped(visits.correlation * normal + np.sqrt(1 - visits.correlation**2) * own)
            values = draw_visits(values, visits.slope_sd * (change + self._on_slope * genetic), model.sd, visits, rng)
            noise = noise if self._on_level else change
        explained = genetic[:, signal] / model.sd[signal]
        return values, achieved | self._explained(
            rows, weights, explained, explained + noise[:, signal] / model.sd[signal]
        )

    def _shaped(self, normal: Array) -> Array:
        """Normal noise with the requested marginal distribution and the same variance (Tukey's g and h)."""
        if self._settings.noise == "normal":
            return normal
        z, h, g = normal / self._model.sd, _TUKEY_H, _TUKEY_G
        if self._settings.noise == "heavy":
            return normal * np.exp(h * z**2 / 2) * (1 - 2 * h) ** 0.75
        return self._model.sd * np.expm1(g * z - g**2 / 2) / np.sqrt(np.expm1(g**2))

    def _networks(self, rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, dict[str, float]]:
        assert isinstance(self._model, Rois)
        reference, settings = self._model.covariance, self._settings.networks
        values = networks.draw_networks(reference, len(rows), settings, rng)
        factor = np.ones(len(rows))
        for pathway in reversed(self._pathways):
            links = networks.links_of(pathway.traits, len(reference))
            if self._size:
                strength = np.mean(reference[links] ** 2)
                factor = networks.link_factors(pathway.snps.score, self._size, strength, settings.noise)[rows]
                networks.weaken(values, links, factor)
        total = values[:, np.triu(links)]
        explained = np.outer(factor, total.mean(axis=0) / factor.mean())
        return values, networks.network_checks(values, settings.rho) | self._explained(rows, weights, explained, total)

    def _explained(self, rows: Array, weights: Array, genetic: Array, total: Array) -> dict[str, float]:
        """The share of the variance of `total` that is `genetic`, both (n, k), within subpopulations."""
        member = self._covariates.subpopulations(rows)

        def squares(values: Array) -> float:
            means = (member.T * weights) @ values / (weights @ member)[:, None]
            return float(np.sum(weights @ (values - member @ means) ** 2))

        share = squares(genetic) / squares(total)
        return {"variance_explained": share, "variance_explained_per_snp": share / len(self._pathways[0].snps.snps)}
