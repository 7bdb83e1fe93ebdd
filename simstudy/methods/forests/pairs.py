"""Scores for pairs of SNPs from a grown forest, in the order of `numpy.triu_indices(p, 1)`."""

import numpy as np

from simstudy.data import Array
from simstudy.methods.forests.trees import Forest, Response
from simstudy.numerics.jit import jit, jit_simd

_NO_CONTRAST = 1e-6  # a contrast's sum of squares that is only rounding error


def contrast_scores(forest: Forest, levels: Array, response: Response) -> Array:
    """How much one SNP's slope differs between the two sides of the other's splits; about 1 without interaction.

    The contrasts of all splits on a SNP add up to one weight per subject, c, whose gain is c'Kc / c'c. A pair pools its
    two orders, and is NaN if neither has a contrast. No additive effect of either SNP enters c.
    """
    p, n = levels.shape
    genotypes, values = np.ascontiguousarray(levels.T), response.values.astype(np.float32)
    gain, size = np.zeros((p, p), np.float32), np.zeros((p, p), np.float32)
    for snp in np.unique(forest.column[forest.column < p]):
        contrasts = np.zeros((n, p), np.float32)
        _add_contrasts(forest, np.flatnonzero(forest.column == snp), genotypes, contrasts)
        products = values.T @ contrasts
        gain[snp] = np.einsum("ij,ij->j", products, contrasts if response.is_kernel else products)
        size[snp] = np.einsum("ij,ij->j", contrasts, contrasts)
    gain, size = _both_orders(gain), _both_orders(size)
    return np.divide(gain, size, out=np.full(len(gain), np.nan), where=size > _NO_CONTRAST)


def subtree_scores(forest: Forest, p: int) -> Array:
    """Over the splits on one SNP, the summed absolute differences between the other's gains in the two subtrees."""
    differences = np.zeros((p, p))
    _add_differences(forest, differences)
    return _both_orders(differences)


def _both_orders(ordered: Array) -> Array:
    return (ordered + ordered.T)[~np.tri(len(ordered), dtype=bool)]


@jit_simd
def _add_contrasts(forest: Forest, splits: Array, genotypes: Array, contrasts: Array) -> None:
    """Add to `contrasts` (n, p) the weights that give each SNP's left slope less its right slope, at each split.

    A SNP is centred within the genotypes of the splitting SNP, and a split weighs by the inverse variance of the
    difference.
    """
    p = genotypes.shape[1]
    for split in splits:
        snp, middle = forest.column[split], forest.middle[split]
        counts, means, spread = np.zeros(3), np.zeros((3, p), np.float32), np.zeros((2, p), np.float32)
        for k in range(forest.start[split], forest.end[split]):
            subject = forest.members[k]
            level = np.uint8(genotypes[subject, snp])
            counts[level] += 1
            for other in range(p):
                means[level, other] += genotypes[subject, other]
        for group in range(3):
            for other in range(p):
                means[group, other] /= max(counts[group], 1)
        for k in range(forest.start[split], forest.end[split]):
            subject, side = forest.members[k], int(k >= middle)
            level = np.uint8(genotypes[subject, snp])
            for other in range(p):
                centred = np.float32(genotypes[subject, other]) - means[level, other]
                spread[side, other] += centred * centred
        for other in range(p):  # from here on, each side's weight
            left, right = spread[0, other], spread[1, other]
            both = max(left + right, _NO_CONTRAST)
            spread[0, other], spread[1, other] = right / both, -left / both
        for k in range(forest.start[split], forest.end[split]):
            subject, side = forest.members[k], int(k >= middle)
            level = np.uint8(genotypes[subject, snp])
            for other in range(p):
                centred = np.float32(genotypes[subject, other]) - means[level, other]
                contrasts[subject, other] += centred * spread[side, other]


@jit
def _add_differences(forest: Forest, differences: Array) -> None:
    p, balance = len(differences), np.zeros(len(differences))
    for split in range(len(forest.gain)):
        if forest.column[split] >= p:
            continue
        last = split + 1  # a split's descendants follow it
        while last < len(forest.gain) and forest.start[last] < forest.end[split]:
            if forest.column[last] < p:
                sign = 1 if forest.start[last] < forest.middle[split] else -1
                balance[forest.column[last]] += sign * forest.gain[last]
            last += 1
        for below in range(split + 1, last):
            other = forest.column[below]
            if other < p:
                differences[forest.column[split], other] += abs(balance[other])
                balance[other] = 0
