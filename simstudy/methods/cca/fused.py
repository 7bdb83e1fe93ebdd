"""The proximal step of the group and fused penalties."""

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit


@jit
def fuse(values: Array, row: int, penalty: float) -> None:
    """Replace x = values[row] by the v that minimises |v - x|² / 2 + penalty sum_t |v_(t+1) - v_t|.

    At the optimum, the running sum of x - v stays within ±penalty, touches that bound at each jump and ends at zero.
    So each constant piece is stretched until no level keeps the sum within the bound (the taut string).
    """
    length = values.shape[1]
    start, carried = 0, 0.0
    while start < length:
        total, low, high, low_end, high_end = carried, -np.inf, np.inf, start, start
        level, last = 0.0, length - 1
        for end in range(start, length):
            total += values[row, end]
            bound = penalty if end < length - 1 else 0.0
            share = 1 / (end - start + 1)
            least, most = (total - bound) * share, (total + bound) * share
            if least > high:
                level, last, carried = high, high_end, -penalty
                break
            if most < low:
                level, last, carried = low, low_end, penalty
                break
            if least >= low:
                low, low_end = least, end
            if most <= high:
                high, high_end = most, end
            level = least
        for t in range(start, last + 1):
            values[row, t] = level
        start = last + 1


@jit
def _row_norm(values: Array, row: int) -> float:
    squares = 0.0
    for t in range(values.shape[1]):
        squares += values[row, t] ** 2
    return squares**0.5


@jit
def fused_group_shrink(values: Array, group: float, fused: float) -> None:
    """The proximal step of group sum_j |V_j.|_2 + fused sum_jt |V_j(t+1) - V_jt| on `values` (q, t).

    Fusing and then shrinking each row is exact, since shrinking keeps the signs of a row's differences.
    """
    for row in range(len(values)):
        norm = _row_norm(values, row)
        if fused > 0 and norm > group:  # fusing never lengthens a row
            fuse(values, row, fused)
            norm = _row_norm(values, row)
        kept = 1 - group / norm if norm > group else 0.0
        for t in range(values.shape[1]):
            values[row, t] *= kept
