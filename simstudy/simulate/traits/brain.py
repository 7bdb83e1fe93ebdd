"""One replicate's true traits: noise, covariates and genetic effects. Each kind of trait measures them in its way."""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.simulate.effects.pathways import Pathway
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.observe.covariates import Covariates
from simstudy.simulate.traits.anatomy import Anatomy

NOISE_WORDS = {"normal": "normal", "heavy": "heavy-tailed", "skewed": "skewed", "reference": "the subjects' own"}
_TUKEY_H, _TUKEY_G = 0.15, 0.5  # excess kurtosis of 7.2; skewness of 1.75


class Levels(NamedTuple):
    """Some people's traits and their parts, each (n, q)."""

    values: Array
    genetic: Array  # part of `values` only if the SNPs act on the level
    noise: Array
    normal: Array  # the noise before it was reshaped


class Brains:
    """The traits of a population. The first pathway leads to the disease ROIs.

    Disease depends only on those ROIs' mean, weighted as the pattern of effects, so that alone is drawn for everyone.
    The other traits are drawn for the people who are measured, given their mean.
    """

    def __init__(
        self,
        anatomy: Anatomy,
        covariates: Covariates,
        pathways: list[Pathway],
        effect: EffectSettings,
        rng: np.random.Generator,
        *,
        noise: str,
        on_level: bool,
    ) -> None:
        self.anatomy, self.pathways, self.effect = anatomy, pathways, effect
        self.covariates, self._noise, self._on_level = covariates, noise, on_level
        self.ratio = np.sqrt(effect.size / (1 - effect.size))  # of the genetic SD to the noise SD

        causal = pathways[0]
        self.disease_weights = np.zeros(len(anatomy.names))
        self.disease_weights[causal.traits] = causal.direction / np.abs(causal.direction).sum()
        with_mean = anatomy.covariance_with(self.disease_weights)
        variance = with_mean @ self.disease_weights
        self._regression = with_mean / variance
        if donors := covariates.donors:
            self._mean_noise = (donors.residuals @ self.disease_weights)[donors.subject]
        else:
            self._mean_noise = rng.normal(0, np.sqrt(variance), causal.snps.scores.shape[1])
        scale = covariates.ancestry_scale
        mean_noise = self._mean_noise if scale is None else scale * self._mean_noise
        self.disease_mean = mean_noise + covariates.on_sum(self.disease_weights)
        self._share_of_mean = 0.0
        if on_level:
            on_mean = self._effects(causal) @ self.disease_weights[causal.traits]
            self.disease_mean += np.dot(on_mean, causal.snps.scores)
            genetic_variance = on_mean @ causal.snps.covariance @ on_mean
            self._share_of_mean = float(genetic_variance / (genetic_variance + variance))

    def draw(self, rows: Array, rng: np.random.Generator) -> Levels:
        """The traits of some people."""
        anatomy, shifts = self.anatomy, self.covariates.on_traits(rows)
        if donors := self.covariates.donors:
            normal = donors.residuals[donors.subject[rows]]
            noise = self.shaped(rows, normal)
            values = donors.values[donors.subject[rows]] + shifts + (noise - normal)  # rounding breaks no tie
        else:
            normal = anatomy.draw(len(rows), rng)
            normal += np.outer(self._mean_noise[rows] - normal @ self.disease_weights, self._regression)
            noise = self.shaped(rows, normal)
            values = anatomy.mean + shifts + noise
        genetic = np.zeros_like(noise)
        for pathway in self.pathways:
            genetic[:, pathway.traits] = pathway.snps.scores[:, rows].T @ self._effects(pathway)
        if self._on_level:
            values += genetic
        return Levels(values, genetic, noise, normal)

    def _effects(self, pathway: Pathway) -> Array:
        """(r, k): of a pathway's scores on its traits, in the traits' units."""
        return pathway.loadings * (self.ratio * self.anatomy.sd[pathway.traits])

    def shaped(self, rows: Array, normal: Array) -> Array:
        """Some people's noise, in the requested shape and at the SDs of their sites and subpopulations."""
        return self.covariates.scaled(rows, self._reshaped(normal))

    def _reshaped(self, normal: Array) -> Array:
        """Normal noise with the requested marginal distribution and the same variance (Tukey's g and h)."""
        if self._noise in ("normal", "reference"):
            return normal
        z, h, g = normal / self.anatomy.sd, _TUKEY_H, _TUKEY_G
        if self._noise == "heavy":
            return normal * np.exp(h * z**2 / 2) * (1 - 2 * h) ** 0.75
        return self.anatomy.sd * np.expm1(g * z - g**2 / 2) / np.sqrt(np.expm1(g**2))

    def achieved(self, rows: Array, weights: Array, genetic: Array, noise: Array) -> dict[str, float]:
        """The variance explained in the disease ROIs and in their mean, where `genetic` is added to `noise`."""
        signal = self.pathways[0].traits
        sd = self.anatomy.sd[signal]
        scaled = genetic[:, signal] / sd
        explained = self.explained(rows, weights, scaled, scaled + noise[:, signal] / sd)
        of_noise = self.covariates.achieved(rows, noise, self.anatomy.sd)
        return {"variance_explained_of_mean": self._share_of_mean, **explained, **of_noise}

    def explained(self, rows: Array, weights: Array, genetic: Array, total: Array) -> dict[str, float]:
        """The share of the variance of `total` that is `genetic`, both (n, k), within subpopulations."""
        member = self.covariates.subpopulations(rows)

        def squares(values: Array) -> float:
            means = (member.T * weights) @ values / (weights @ member)[:, None]
            return float(np.sum(weights @ (values - member @ means) ** 2))

        of_genes = squares(genetic)
        share = of_genes / squares(total) if of_genes else 0.0  # real traits may be constant in a sample
        return {"variance_explained": share, "variance_explained_per_snp": share / len(self.pathways[0].snps.snps)}
