"""The null distribution of x'Kx / x'x when a SNP's minor alleles fall on the subjects at random, far into its tail.

With a rare allele, a few outlying or mutually similar carriers make the tail, and no few moments describe it. So it is
simulated. Null SNPs grow allele by allele, which gives the distribution at every allele count in one sweep. After each
step they are resampled so that every power of ten of the tail keeps as many of them, and their weights undo that
(Prellberg and Krawczyk 2004). The random numbers are fixed, so the result depends on the kernel alone.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from simstudy.data import Array
from simstudy.numerics.jit import jit_simd
from simstudy.numerics.least_squares import COLLINEAR

_PARENTS = 2000
_CHILDREN = 4  # of each parent, in each step
_GROWTH = 16  # a step adds one allele for every so many that a SNP has, and at least one
_BINS = 512
_DEPTH = 1e-10
_MARGIN = 0.99  # of a deviate: a third more chance at 5e-8, which is about the simulation's own error there


class _Tail(NamedTuple):
    """For SNPs with `count` minor alleles: ascending ratios, and normal deviates with at least their upper tails."""

    alleles: int
    ratios: Array
    deviates: Array


def simulated_z(ratios: Array, counts: Array, basis: Array, eigenvalues: Array, vectors: Array) -> Array:
    """The standard normal deviates that have the same upper tails as the `ratios` of SNPs with `counts` minor alleles.

    The SNPs are adjusted for the covariate `basis`, to which K's eigenvectors `vectors` (n, r) are orthogonal. Beyond
    the simulated tail, a deviate grows as the square root of the ratio's excess over its mean, which errs safely.
    """
    n, rank = basis.shape
    diagonal = np.square(vectors) @ np.abs(eigenvalues)
    order = np.argsort((diagonal / diagonal.max()).round(9), kind="stable")  # the subjects' own order must not matter
    axes = np.hstack([vectors, basis])[order]
    most = min(2 ** int(np.ceil(np.log2(max(counts.max(), 8)))), n)
    tails = _tails(axes.tobytes(), eigenvalues.tobytes(), n, most)
    alleles = np.array([tail.alleles for tail in tails])
    nearest = np.searchsorted((alleles[:-1] + alleles[1:]) / 2, counts)
    mean, deviates = eigenvalues.sum() / (n - rank), np.empty(len(ratios))
    for index in np.unique(nearest):
        tail, own = tails[index], ratios[nearest == index]
        last = max(tail.ratios[-1] - mean, COLLINEAR * np.abs(eigenvalues).max())
        beyond = np.sqrt(np.maximum((own - mean) / last, 1)) - 1
        deviates[nearest == index] = np.interp(own, tail.ratios, tail.deviates) + max(tail.deviates[-1], 1) * beyond
    return _MARGIN * deviates


@lru_cache(maxsize=4)  # permutations of the genotypes, and estimates of error rates, ask again for the same kernel
def _tails(axes: bytes, eigenvalues: bytes, subjects: int, most: int) -> list[_Tail]:
    """The tails up to `most` minor alleles. Those of smaller counts do not depend on it."""
    return list(_sweep(np.frombuffer(axes).reshape(subjects, -1).copy(), np.frombuffer(eigenvalues).copy(), most))


def _sweep(axes: Array, eigenvalues: Array, most: int) -> Iterator[_Tail]:
    rng = np.random.default_rng(0)
    n = len(axes)
    # A step's first allele goes to an outlying subject more often than by chance.
    outlying = np.square(np.square(axes[:, : len(eigenvalues)]) @ np.abs(eigenvalues))
    shares = 1 + np.floor(n * outlying / outlying.sum() + 0.4).astype(np.int64)
    tickets, chances = np.repeat(np.arange(n), shares), shares / shares.sum()
    calls, sums = np.zeros((_PARENTS, n), np.int8), np.zeros((_PARENTS, axes.shape[1]))
    squares, weights, count = np.zeros(_PARENTS), np.ones(_PARENTS), 0
    while count < most:
        picks = np.empty((_PARENTS * _CHILDREN, max(1, count // _GROWTH)), np.int64)
        ratios, free = _try_alleles(axes, eigenvalues, calls, sums, squares, tickets, picks, rng)
        weights = np.repeat(weights, _CHILDREN) * free / chances[picks[:, 0]]
        weights /= weights.sum()
        count += picks.shape[1]

        edges, bins = _bins(ratios)
        above = np.cumsum(np.bincount(bins, weights, _BINS)[::-1])[::-1]
        known = above >= _DEPTH
        yield _Tail(count, edges[known], -ndtri(np.minimum(above[known], 1 - _DEPTH)))

        rarity = 1 / np.maximum(above, _DEPTH)[bins]
        running = np.cumsum(weights * rarity)
        kept = np.searchsorted(running, (np.arange(_PARENTS) + rng.random()) * (running[-1] / _PARENTS))
        parents, weights = kept // _CHILDREN, 1 / rarity[kept]
        calls, sums, squares = calls[parents], sums[parents], squares[parents]
        _add_alleles(axes, calls, sums, squares, picks[kept])


def _bins(ratios: Array) -> tuple[Array, Array]:
    """The upper edges of bins that are even in the square root, and each ratio's bin. A NaN is in the lowest."""
    least, most = np.nanmin(ratios), np.nanmax(ratios)
    places = np.sqrt(np.fmax(ratios - least, 0) / ((most - least) or 1))
    edges = least + (most - least) * np.square(np.arange(1, _BINS + 1) / _BINS)
    return edges, np.minimum(places * _BINS, _BINS - 1).astype(np.intp)


@jit_simd
def _try_alleles(
    axes: Array, eigenvalues: Array, calls: Array, sums: Array, squares: Array,
    tickets: Array, picks: Array, rng: np.random.Generator,
) -> tuple[Array, Array]:  # fmt: skip
    """Fill `picks` with the subjects who get each child's new alleles.

    Gives the children's ratios, and how many chromosomes of each one's first subject were free to take the allele.
    """
    n, width = axes.shape
    ratios, free, moved = np.full(len(picks), np.nan), np.empty(len(picks)), np.empty(width)
    for child in range(len(picks)):
        parent = child // _CHILDREN
        square = squares[parent]
        for k in range(width):
            moved[k] = sums[parent, k]
        subject = tickets[int(rng.random() * len(tickets))]
        free[child] = 2 - calls[parent, subject]
        for allele in range(picks.shape[1]):
            while allele > 0:
                chromosome = int(rng.random() * 2 * n)
                subject = chromosome // 2
                if chromosome % 2 >= calls[parent, subject]:
                    break
            picks[child, allele] = subject
            square += 2 * calls[parent, subject] + 1
            calls[parent, subject] += 1
            for k in range(width):
                moved[k] += axes[subject, k]
        for allele in range(picks.shape[1]):
            calls[parent, picks[child, allele]] -= 1
        form, left = 0.0, square
        for k in range(len(eigenvalues)):
            form += eigenvalues[k] * moved[k] * moved[k]
        for k in range(len(eigenvalues), width):
            left -= moved[k] * moved[k]
        if free[child] > 0 and left > COLLINEAR * square:
            ratios[child] = form / left
    return ratios, free


@jit_simd
def _add_alleles(axes: Array, calls: Array, sums: Array, squares: Array, picks: Array) -> None:
    for snp in range(len(picks)):
        for subject in picks[snp]:
            squares[snp] += 2 * calls[snp, subject] + 1
            calls[snp, subject] += 1
            for k in range(axes.shape[1]):
                sums[snp, k] += axes[subject, k]
