"""A polygenic background: small effects of many loci outside the tested regions, on every trait."""

from typing import Annotated

import numpy as np
from pydantic import Field

from simstudy.data import Array
from simstudy.settings import InputError, Settings, Share
from simstudy.simulate.background_loci import CHROMOSOMES, BackgroundLoci
from simstudy.simulate.packed import unpack, weighted_sums
from simstudy.simulate.traits.anatomy import Anatomy

_MOST_EFFECTS = 2**26
_BLOCK_CALLS = 2**20


class PolygenicSettings(Settings):
    heritability: Share = 0.0  # the background's share of each trait's variance, given the covariates
    correlation: Annotated[float, Field(ge=-1, le=1)] | None = None  # between any two traits; None: as their noise
    loci: Annotated[int, Field(ge=CHROMOSOMES, le=1_000_000)] = 1000

    def check(self, traits: int) -> None:
        """Raise InputError if so many traits cannot have this background."""
        if not self.heritability:
            return
        if self.correlation is not None and 1 + (traits - 1) * self.correlation < 0:
            raise InputError(
                f"polygenic.correlation: {traits} traits cannot all have a correlation below {-1 / (traits - 1):.3g}"
            )
        if self.loci * traits > _MOST_EFFECTS:
            raise InputError(
                f"polygenic.loci: {self.loci:,} loci on {traits:,} traits exceed the limit of {_MOST_EFFECTS:,} effects"
            )

    def requested(self) -> dict[str, float]:
        if not self.heritability:
            return {}
        asked = {"heritability": self.heritability}
        if self.correlation is not None:
            asked["genetic_correlation"] = self.correlation
        return asked

    def idle_keys(self, relatives: bool, one_trait: bool) -> dict[str, str]:
        idle = {}
        if one_trait:
            idle["polygenic.correlation"] = "traits.rois above 1"
        if not self.heritability:
            idle["polygenic.correlation"] = "polygenic.heritability above 0"
            if not relatives:
                idle["polygenic.loci"] = "polygenic.heritability above 0, or sample.relatives"
        return idle

    def describe(self) -> str:
        if not self.heritability:
            return ""
        correlation = "that of their noise" if self.correlation is None else f"{self.correlation:g}"
        return (
            f"A polygenic background of {self.loci:,} loci outside the tested regions explained "
            f"{100 * self.heritability:g}% of each trait's variance, under the null too; the genetic correlation "
            f"between traits was {correlation}."
        )


def draw_effects(settings: PolygenicSettings, anatomy: Anatomy, rng: np.random.Generator) -> Array:
    """Normal effects (m, q) of standardised genotypes. Each trait's have a unit sum of squares."""
    if settings.correlation is None:
        effects = anatomy.draw(settings.loci, rng)
    else:
        q = len(anatomy.names)
        own = rng.standard_normal((settings.loci, q))
        mean = own.mean(axis=1, keepdims=True)
        effects = np.sqrt(1 - settings.correlation) * (own - mean) + np.sqrt(1 + (q - 1) * settings.correlation) * mean
    return effects / np.linalg.norm(effects, axis=0)


class Background:
    """The polygenic values of a population: mean 0, and within subpopulations the variance of the `effects`' sum."""

    def __init__(self, loci: BackgroundLoci, effects: Array) -> None:
        self._haplotypes = loci.haplotypes
        self._per_allele = (effects / loci.sd[:, None]).astype(np.float32)
        self._mean = loci.mean @ self._per_allele

    def on_sum(self, weights: Array) -> Array:
        """Everyone's weighted sum of their values, (N,)."""
        return weighted_sums(self._haplotypes, self._per_allele @ weights) - self._mean @ weights

    def on_traits(self, rows: Array) -> Array:
        """The values of some people, (n, q) float32."""
        loci, traits = self._per_allele.shape
        values, block = np.empty((len(rows), traits), np.float32), max(64, _BLOCK_CALLS // loci)
        for start in range(0, len(rows), block):
            counts = unpack(self._haplotypes, rows[start : start + block], np.arange(loci))
            np.matmul(counts.astype(np.float32), self._per_allele, out=values[start : start + block])
        values -= self._mean.astype(np.float32)
        return values
