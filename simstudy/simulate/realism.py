"""How far a population has moved from its founders: heterozygosity, drift, Fst, LD and principal components.

Frequencies use everybody. LD and components use a bounded number of people and SNPs, so their cost does not grow.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from simstudy.data import Array, Snps
from simstudy.simulate.packed import frequencies, unpack

LD_SUMMARY_KB = np.array([0, 10, 50, 200])
LD_CURVE_KB = np.array([0, 2, 5, 10, 20, 35, 50, 75, 100, 150, 200, 300, 500])
LD_PEOPLE, LD_WINDOWS, LD_WINDOW_SNPS = 2000, 12, 256
PLOTTED_PEOPLE, PLOTTED_SNPS = 600, 2000


@dataclass(frozen=True)
class Generation:
    """Packed haplotypes, grouped by subpopulation."""

    haplotypes: Array
    sizes: Array  # (k,) people
    bits: Array  # (p,) where each SNP lies in a row

    @cached_property
    def subpopulation_frequency(self) -> Array:
        return frequencies(self.haplotypes, np.r_[0, np.cumsum(self.sizes)], self.bits)

    @cached_property
    def frequency(self) -> Array:
        # Whole counts keep a frequency that equals the MAF threshold from being rounded below it.
        return np.rint(2 * self.sizes @ self.subpopulation_frequency) / (2 * self.sizes.sum())

    @property
    def subpopulation(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def sample(self, people: int, columns: Array) -> Array:
        """The genotypes of at most so many people, evenly spread, as float32."""
        return unpack(self.haplotypes, _spread(self.sizes.sum(), people), self.bits[columns]).astype(np.float32)


def compare(
    founders: Generation, evolved: Generation, snps: Snps, region: Array
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Summary figures, and the curves and points that a report draws."""
    before, after = founders.frequency, evolved.frequency
    achieved = {
        "heterozygosity": float(after @ (1 - after) / (before @ (1 - before))),
        "drift": float(np.mean((after - before) ** 2)),
    }
    if np.count_nonzero(founders.sizes) > 1:
        achieved["fst"] = hudson_fst(evolved.subpopulation_frequency, evolved.sizes)
        achieved["fst_founders"] = hudson_fst(founders.subpopulation_frequency, founders.sizes)

    pairs = _pair_ld(founders, evolved, snps, region)
    for index, (_, founder_r2, evolved_r2) in _bin_means(pairs, LD_SUMMARY_KB).items():
        name = f"r2_{LD_SUMMARY_KB[index]}_{LD_SUMMARY_KB[index + 1]}kb"
        achieved |= {name: evolved_r2, f"{name}_founders": founder_r2}
    curve = _bin_means(pairs, LD_CURVE_KB).values()

    shown = _spread(len(snps), PLOTTED_SNPS)
    realism = {
        "maf_founders": np.minimum(before, 1 - before)[shown].tolist(),
        "maf_evolved": np.minimum(after, 1 - after)[shown].tolist(),
        **{key: [row[i] for row in curve] for i, key in enumerate(["ld_distance_kb", "ld_founders", "ld_evolved"])},
    }
    return achieved, realism | _components(founders, evolved, shown)


def hudson_fst(frequency: Array, sizes: Array) -> float:
    """Hudson's estimator, as a ratio of sums over SNPs and pairs of subpopulations. `frequency` is (k, p)."""
    within = np.sum(frequency * (1 - frequency), axis=1) * 2 * sizes / (2 * sizes - 1)
    between = frequency @ (1 - frequency).T
    total = between.sum() - np.trace(between)
    return float(1 - (len(sizes) - 1) * within.sum() / total) if total else 0.0


def order_by_fst(generation: Generation) -> Array:
    """The subpopulations in a row, similar ones side by side: the leaves of their UPGMA tree, in optimal order."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    pairs = map(list, combinations(range(len(generation.sizes)), 2))
    fst = [hudson_fst(generation.subpopulation_frequency[pair], generation.sizes[pair]) for pair in pairs]
    order = leaves_list(linkage(np.maximum(fst, 0), "average", optimal_ordering=True))
    return order if order[0] < order[-1] else order[::-1]


def _spread(count: int, most: int) -> Array:
    kept = min(count, most)
    return np.arange(kept) * count // kept


def _pair_ld(founders: Generation, evolved: Generation, snps: Snps, region: Array) -> Array:
    """(3, pairs): distance in kb, then r² among the founders and after evolution, for linked SNPs that vary in both."""
    breaks = np.flatnonzero((region[1:] != region[:-1]) | (snps.chromosome[1:] != snps.chromosome[:-1])) + 1
    windows = [
        window
        for start, stop in pairwise([0, *breaks, len(snps)])
        for window in np.array_split(np.arange(start, stop), math.ceil((stop - start) / LD_WINDOW_SNPS))
    ]
    tables = []
    for index in _spread(len(windows), LD_WINDOWS):
        window = windows[index]
        left, right = np.triu_indices(len(window), 1)
        position = snps.position[window]
        r2 = [_adjusted_r2(generation.sample(LD_PEOPLE, window))[left, right] for generation in (founders, evolved)]
        tables.append(np.array([(position[right] - position[left]) / 1000, *r2]))
    table = np.hstack(tables)
    return table[:, np.isfinite(table).all(axis=0)]


def _adjusted_r2(genotypes: Array) -> Array:
    """Squared correlations, less what chance gives at this sample size; NaN for a constant SNP."""
    people = len(genotypes)
    totals = genotypes.sum(axis=0, dtype=float)
    covariance = people * (genotypes.T @ genotypes).astype(float) - np.outer(totals, totals)  # exact: whole numbers
    with np.errstate(invalid="ignore"):
        r2 = covariance**2 / np.outer(covariance.diagonal(), covariance.diagonal())
    return 1 - (1 - r2) * (people - 1) / (people - 2)


def _bin_means(pairs: Array, edges: Array) -> dict[int, list[float]]:
    """The means of the rows of `pairs` in each distance bin (low, high] that has any."""
    bins = np.maximum(np.searchsorted(edges, pairs[0]) - 1, 0)
    counts = np.bincount(bins)
    sums = np.array([np.bincount(bins, row) for row in pairs])
    return {int(index): (sums[:, index] / counts[index]).tolist() for index in np.flatnonzero(counts[: len(edges) - 1])}


def _components(founders: Generation, evolved: Generation, columns: Array) -> dict[str, list[float]]:
    """Both generations on the founders' first two principal components."""
    from scipy.linalg import eigh

    frequency = founders.frequency[columns]
    scale = np.sqrt(2 * np.maximum(frequency * (1 - frequency), 0.01) * len(columns))  # rare SNPs do not dominate
    old, new = ((each.sample(PLOTTED_PEOPLE, columns) - 2 * frequency) / scale for each in (founders, evolved))
    vectors = eigh(old @ old.T, subset_by_index=[len(old) - 2, len(old) - 1])[1]
    loadings = old.T @ vectors[:, ::-1]
    loadings /= np.maximum(np.linalg.norm(loadings, axis=0), 1e-9) * np.where(loadings.sum(axis=0) < 0, -1, 1)
    points: dict[str, list[float]] = {}
    for name, generation, genotypes in (("founders", founders, old), ("evolved", evolved, new)):
        group = generation.subpopulation[_spread(generation.sizes.sum(), PLOTTED_PEOPLE)]
        x, y = np.round(genotypes @ loadings, 5).T.tolist()
        points |= {f"pc_{name}_x": x, f"pc_{name}_y": y, f"pc_{name}_group": group.astype(float).tolist()}
    return points
