"""The latent-variable design of Hao et al. (2017): X = h u' + noise, and Y_t = h v_t' + noise at each visit."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from simstudy.data import NULL, SIGNAL, Array, Exhibit, Genotypes, Sample, Snps, Traits, Truth
from simstudy.settings import Settings
from simstudy.simulate.designs.design import Design, Draw
from simstudy.simulate.read_only import read_only

Count = Annotated[int, Field(ge=1, le=100_000)]
WEIGHT_RANGE = (0.5, 2.0)
MAX_CELLS = 2**28


class LatentSample(Settings):
    n: Annotated[int, Field(ge=10)] = 100


class LatentEffect(Settings):
    size: Annotated[float, Field(ge=0, le=1)] = 1.0  # the correlation of the SNPs' latent variable with the traits'
    snps: Count = 30  # non-zero weights in u


class LatentVariable(Settings):
    snps: Count = 100
    sd: PositiveFloat = 0.1  # of h
    noise: PositiveFloat = 0.1  # the SD of the noise, in SNPs and traits alike


class LatentTraits(Settings):
    rois: Count = 50
    affected: Count = 20  # non-zero weights in each v_t
    visits: Annotated[int, Field(ge=1, le=1000)] = 4
    drift: NonNegativeFloat = 0.1  # the SD of a weight's step from one visit to the next


class LatentDesign(Design):
    """Continuous "SNPs" and a series of visits that share one latent variable.

    In the null twin each side keeps a latent variable of its own, and so its covariance.
    """

    sample: LatentSample = LatentSample()
    effect: LatentEffect = LatentEffect()
    latent: LatentVariable = LatentVariable()
    traits: LatentTraits = LatentTraits()

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.effect.snps > self.latent.snps:
            raise ValueError(f"effect.snps is {self.effect.snps}, but latent.snps is only {self.latent.snps}")
        if self.traits.affected > self.traits.rois:
            raise ValueError(f"traits.affected is {self.traits.affected}, but traits.rois is only {self.traits.rois}")
        cells = self.sample.n * (self.latent.snps + self.traits.visits * self.traits.rois)
        if cells > MAX_CELLS:
            raise ValueError(f"sample.n: a replicate may hold {MAX_CELLS:,} values, not {cells:,}")
        return self

    def prepare(self, seed: int) -> Draw:
        return self._draw

    def twin(self) -> Self:
        return self.model_copy(update={"effect": self.effect.model_copy(update={"size": 0.0})})

    def idle_keys(self) -> dict[str, str]:
        return {"traits.drift": "traits.visits above 1"} if self.traits.visits == 1 else {}

    def describe(self) -> str:
        return (
            f"Data followed the latent-variable design of [@hao2017]: {self.sample.n} subjects had "
            f"{self.latent.snps} continuous genetic variables, {self.effect.snps} of which loaded on a normal latent "
            f"variable with SD {self.latent.sd:g}, and {self.traits.rois} ROIs at each of {self.traits.visits} visits, "
            f"{self.traits.affected} of which loaded on one whose correlation with the first was {self.effect.size:g}. "
            f"Loadings were uniform between {WEIGHT_RANGE[0]:g} and {WEIGHT_RANGE[1]:g} with random signs, and those "
            f"of the ROIs took normal steps with SD {self.traits.drift:g} between visits. "
            f"Independent normal noise had SD {self.latent.noise:g}."
        )

    def _draw(self, rng: np.random.Generator) -> tuple[Sample, Truth]:
        n, p, q, visits = self.sample.n, self.latent.snps, self.traits.rois, self.traits.visits
        u, first = _sparse(p, self.effect.snps, rng), _sparse(q, self.traits.affected, rng)
        steps = rng.normal(0, self.traits.drift, (visits - 1, q)) * (first != 0)
        v = np.cumsum([first, *steps], axis=0)
        h, own = rng.normal(0, self.latent.sd, (2, n))
        shared = self.effect.size * h + np.sqrt(1 - self.effect.size**2) * own
        x = np.outer(h, u) + rng.normal(0, self.latent.noise, (n, p))
        y = shared[:, None, None] * v + rng.normal(0, self.latent.noise, (n, visits, q))

        snps = read_only(Snps.numbered(p))
        names = read_only([f"roi{j + 1}" for j in range(q)])
        traits = Traits(y, names, "visits", read_only(np.arange(visits, dtype=float)))
        sample = Sample(Genotypes(x, snps), traits, np.empty((n, 0)))
        correlations = np.corrcoef(x @ u, np.einsum("itj,tj->ti", y, v))[0, 1:]
        achieved = {"true_weights_correlation": float(correlations.mean())}
        if self.is_null:
            return sample, Truth(np.full(p, NULL, np.int8), traits=np.zeros(q, bool), achieved=achieved)
        causal = np.flatnonzero(u)
        sign = np.copysign(1, u.sum())  # (u, v) and (-u, -v) are one model; the methods report the same one
        return sample, Truth(
            np.where(u != 0, SIGNAL, NULL).astype(np.int8),
            list(causal[:, None]),
            traits=first != 0,
            causal=snps[causal],
            achieved=achieved,
            exhibits={
                "snp_weights": Exhibit("snp_weights", sign * u),
                "trait_weights": Exhibit("trait_weights", sign * v.T),
            },
        )


def _sparse(length: int, count: int, rng: np.random.Generator) -> Array:
    weights = np.zeros(length)
    weights[rng.choice(length, count, replace=False)] = rng.uniform(*WEIGHT_RANGE, count) * rng.choice([-1, 1], count)
    return weights
