"""Causal SNPs: how they are chosen, what tags them, and the genetic score that they make."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.population import Population

TAG_R2 = 0.8  # a causal SNP counts as found through any SNP this close to it
_DISTINCT_R2 = 0.02  # causal SNPs in more LD than this would mask or boost each other
_LD_PEOPLE = 10_000


@dataclass(frozen=True)
class CausalSet:
    """k SNPs that act together, in a population of N."""

    snps: Array  # (k,) indices into the population's SNPs
    tags: list[Array]  # per SNP: itself, then its tags by falling r²
    counts: Array  # (k, N) allele counts
    score: Array  # (N,) mean 0, and variance 1 within subpopulations
    slopes: Array  # (k,) of the score on each SNP alone, within subpopulations


class Candidates:
    """The SNPs of one region from which each replicate draws its causal set."""

    def __init__(
        self, population: Population, region: int, snps: int | tuple[str, ...], effect: EffectSettings
    ) -> None:
        self._named, self._model = not isinstance(snps, int), effect.model
        self._count = snps if isinstance(snps, int) else len(snps)
        inside = np.flatnonzero(population.region == region)
        self._snps = _nearest(population, inside, snps, effect) if isinstance(snps, int) else _named(population, snps)
        self._subpopulation = population.subpopulation
        self._sizes = np.bincount(self._subpopulation)
        self._counts = np.ascontiguousarray(population.genotypes(columns=self._snps).T)
        r2 = _r_squared(population, self._snps, inside)
        own = np.searchsorted(inside, self._snps)
        self._r2 = r2[:, own]
        r2[np.arange(len(own)), own] = 2  # puts a SNP before its perfect proxies
        self._tags = [inside[np.argsort(-row, kind="stable")[: np.count_nonzero(row >= TAG_R2)]] for row in r2]

    def draw(self, rng: np.random.Generator) -> CausalSet:
        chosen = np.arange(self._count) if self._named else self._choose(rng)
        counts = self._counts[chosen]
        centred = np.array([self._within(row) for row in counts])
        if self._model == "additive":
            score = counts.sum(axis=0, dtype=float)
        elif self._model == "epistatic":
            score = (counts[::2] * counts[1::2]).sum(axis=0, dtype=float)
        else:  # LD leaves a marginal effect in centred products, which is taken out
            score = self._within((centred[::2] * centred[1::2]).sum(axis=0))
            score -= np.linalg.lstsq(centred @ centred.T, centred @ score)[0] @ centred
        spread = self._within(score).std()
        if spread < 1e-9:
            raise InputError("effect.maf: nobody carries the interacting alleles together; choose commoner SNPs")
        score = (score - score.mean()) / spread
        slopes = centred @ score / np.einsum("kn,kn->k", centred, centred)
        return CausalSet(self._snps[chosen], [self._tags[index] for index in chosen], counts, score, slopes)

    def _choose(self, rng: np.random.Generator) -> Array:
        """Each SNP at random from those distinct from the ones before it, or else the one in least LD with them."""
        order, chosen = rng.permutation(len(self._snps)), np.empty(self._count, np.intp)
        closest = np.full(len(order), _DISTINCT_R2)
        for place in range(self._count):
            chosen[place] = order[np.argmin(closest[order])]
            closest = np.maximum(closest, self._r2[chosen[place]])
            closest[chosen[place]] = np.inf
        return chosen

    def _within(self, values: Array) -> Array:
        """`values` (N,) less the mean of each person's subpopulation."""
        if len(self._sizes) == 1:
            return values - values.mean()
        return values - (np.bincount(self._subpopulation, values) / self._sizes)[self._subpopulation]


def _nearest(population: Population, inside: Array, count: int, effect: EffectSettings) -> Array:
    """The region's SNPs nearest to the target MAF: enough of them for causal sets to differ."""
    distance = np.abs(population.frequency[inside] - effect.maf)
    eligible = int(np.count_nonzero(distance <= effect.maf_tolerance))
    if eligible < count:
        raise InputError(
            f"effect: {count} SNPs with a MAF within {effect.maf_tolerance:g} of {effect.maf:g} are needed, but their "
            f"region has {eligible} among {len(inside)}; raise founders.snps or effect.maf_tolerance"
        )
    return inside[np.argsort(distance, kind="stable")[: min(eligible, max(4 * count, 40))]]


def _named(population: Population, names: tuple[str, ...]) -> Array:
    indices = []
    for name in names:
        found = np.flatnonzero(population.snps.name == name)
        if not len(found):
            raise InputError(
                f"effect.snps: {name} is not among the SNPs chosen from the founders, after the MAF filter"
            )
        if population.region[found[0]]:
            raise InputError(
                f"effect.snps: {name} lies in the null region; move founders.region or evolution.null_share"
            )
        indices.append(found[0])
    return np.array(indices)


def _r_squared(population: Population, snps: Array, others: Array) -> Array:
    """(len(snps), len(others)) squared genotype correlations."""
    people = np.arange(0, len(population), math.ceil(len(population) / _LD_PEOPLE))

    def standardised(columns: Array) -> Array:
        values = population.genotypes(people, columns).astype(float)
        values -= values.mean(axis=0)
        return values / np.maximum(np.linalg.norm(values, axis=0), 1e-9)

    left = standardised(snps).T
    return np.hstack([left @ standardised(others[start : start + 512]) for start in range(0, len(others), 512)]) ** 2
