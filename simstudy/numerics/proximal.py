"""Soft-thresholding to a given number of non-zero values."""

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit_simd

# Magnitudes this close, as a share of the largest, are tied: single precision cannot order SNPs in perfect LD.
TIE = 2e-6


@jit_simd
def count_cut(values: Array, count: int) -> float:
    """A level that `count` of |values| exceed. More do if they tie for the last place, and fewer if they are zero.

    Bisection with vectorised counts is several times as fast as a selection algorithm.
    """
    high = 0.0
    for j in range(len(values)):
        high = max(high, abs(values[j]))
    tie = low = TIE * high
    while count < len(values) and high - low > tie:
        middle = (low + high) / 2
        above, level = 0, np.float32(middle)
        for j in range(len(values)):
            above += abs(values[j]) > level
        if above >= count:
            low = middle
        if above <= count:
            high = middle
    return max(low - tie, tie)


@jit_simd
def shrink_to_count(values: Array, count: int) -> None:
    """Soft-threshold float32 `values` at the least level that leaves `count` of them non-zero.

    Values that tie for the last place all stay, barely above zero, so that the result is continuous in `values`.
    """
    cut = np.float32(count_cut(values, count))
    level = zero = np.float32(0)
    above = 0
    for j in range(len(values)):
        size = abs(values[j])
        above += size > cut
        level = max(level, size if size <= cut else zero)
    if above > count:
        level = cut
    for j in range(len(values)):
        values[j] = max(values[j] - level, zero) + min(values[j] + level, zero)
