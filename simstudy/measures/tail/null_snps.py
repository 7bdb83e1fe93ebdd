"""Draws of a SNP that has no effect on the traits of given subjects.

A SNP is one of a few kinds. Given its kind, the subjects' genotypes are independent, each with chances of its own.
"""

import numpy as np
from scipy.special import expit, logit

from simstudy.data import Array, NullSnps

_KINDS = 24  # drawn afresh for each replicate
_NEAREST = 0.1  # the share of the SNPs, nearest in frequency, whose differences between groups stand for a chosen MAF
_BISECTIONS = 45
_ALLELES = np.arange(3.0)


class NullGenotypes:
    """`maf` sets the population's allele frequency. By default the kinds keep the frequencies of `null_snps`."""

    def __init__(self, null_snps: NullSnps, subjects: int, maf: float | None, rng: np.random.Generator) -> None:
        group = np.zeros(subjects, np.intp) if null_snps.group is None else null_snps.group
        shares = np.bincount(group, minlength=len(null_snps.frequency)) / subjects
        frequency = _kinds(np.asarray(null_snps.frequency, float), shares, maf, rng)[:, group, None]
        chances = np.concatenate([(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2], axis=2)
        if null_snps.direct and null_snps.risk is not None:
            chances = np.array([_given_disease(each, null_snps.direct, null_snps.risk) for each in chances])
        self.subjects = subjects
        self._none, self._fewer_than_two = chances[..., 0].copy(), 1 - chances[..., 2]
        self._log_chances = np.log(np.maximum(chances, 1e-30)).astype(np.float32)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """The genotypes (count, n) of independent SNPs."""
        kinds = rng.integers(len(self._none), size=count)
        calls = np.empty((count, self.subjects), np.int8)
        for row, kind in zip(calls, kinds, strict=True):
            uniform = rng.random(self.subjects)
            np.add(uniform >= self._none[kind], uniform >= self._fewer_than_two[kind], out=row, dtype=np.int8)
        return calls

    def redraw(self, kinds: Array, calls: Array, size: int, rng: np.random.Generator) -> Array:
        """A copy of `calls` in which each SNP has `size` subjects, chosen with replacement, drawn again."""
        subjects = rng.integers(self.subjects, size=(len(calls), size))
        uniform, places = rng.random(subjects.shape), subjects + self.subjects * kinds[:, None]
        drawn = np.add(uniform >= self._none.take(places), uniform >= self._fewer_than_two.take(places), dtype=np.int8)
        moved = calls.copy()
        np.put_along_axis(moved, subjects, drawn, axis=1)
        return moved

    def redraw_kinds(self, calls: Array, rng: np.random.Generator) -> Array:
        """Each SNP's kind, given its genotypes: a Gibbs step, which changes no score."""
        if len(self._none) == 1:
            return np.zeros(len(calls), np.intp)
        log_likelihood = sum(
            (calls == alleles).astype(np.float32) @ self._log_chances[..., alleles].T for alleles in range(3)
        )
        return np.argmax(log_likelihood + rng.gumbel(size=(len(calls), len(self._none))), axis=1)


def _kinds(frequency: Array, shares: Array, maf: float | None, rng: np.random.Generator) -> Array:
    """The frequencies (kinds, groups) of some of the SNPs (groups, k), or of those nearest to `maf`, moved to it."""
    pooled = shares @ frequency
    candidates = np.flatnonzero((pooled > 0) & (pooled < 1))
    if maf is not None and np.count_nonzero(shares) == 1:
        return np.full((1, len(shares)), maf)
    if maf is not None:
        nearest = np.argsort(np.abs(logit(pooled[candidates]) - logit(maf)), kind="stable")
        candidates = candidates[nearest[: max(_KINDS, int(_NEAREST * len(nearest)))]]
    kinds = frequency[:, rng.choice(candidates, min(_KINDS, len(candidates)), replace=False)].T
    if maf is None:
        return kinds
    log_odds = logit(np.clip(kinds, 1e-4, 1 - 1e-4))
    return expit(log_odds + _shift_for(log_odds, shares, np.full(len(kinds), maf))[:, None])


def _given_disease(chances: Array, direct: float, risk: Array) -> Array:
    """Genotype chances (n, 3) given the stage of disease, by Bayes' rule.

    Each subject's log odds are solved so that their risk, over the genotypes, stays as it was. The SNP is thus
    independent of the traits in the population, whatever its frequency.
    """
    effects = np.broadcast_to(direct * _ALLELES, chances.shape)
    at_least, worse = (expit(effects + _shift_for(effects, chances, bound)[:, None]) for bound in risk.T)
    joint = chances * np.maximum(at_least - worse, 1e-300)
    return joint / joint.sum(axis=1, keepdims=True)


def _shift_for(log_odds: Array, weights: Array, mean: Array) -> Array:
    """For each row of `log_odds`, the shift at which its chances have this weighted `mean`."""
    goal = logit(np.clip(mean, 1e-15, 1 - 1e-15))
    low, high = goal - log_odds.max(axis=1), goal - log_odds.min(axis=1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        above = np.sum(weights * expit(log_odds + middle[:, None]), axis=1) > mean
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2


class ShuffledGenotypes:
    """Where the generator does not say how a null SNP is distributed: the sample's own SNPs (k, n), in any order."""

    def __init__(self, snps: Array) -> None:
        self._snps, self.subjects = snps, snps.shape[1]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.permuted(self._snps[rng.integers(len(self._snps), size=count)], axis=1)

    def redraw(self, kinds: Array, calls: Array, size: int, rng: np.random.Generator) -> Array:
        """A copy of `calls` in which each SNP has about `size` subjects exchanged in pairs."""
        pairs = int(np.clip(size // 2, 1, self.subjects // 2))
        places = rng.integers(self.subjects, size=(len(calls), 1)) + np.arange(2 * pairs)
        subjects = rng.permutation(self.subjects).take(places, mode="wrap")
        moved = calls.copy()
        np.put_along_axis(moved, subjects, np.take_along_axis(calls, subjects[:, ::-1], axis=1), axis=1)
        return moved

    def redraw_kinds(self, calls: Array, rng: np.random.Generator) -> Array:
        return np.zeros(len(calls), np.intp)
