"""Trees that split on genotypes, for a response given as points or as a kernel.

A node A has impurity sum_ij d_ij² / 2|A|. With K the kernel centred within the node, splitting off the subjects R from
the rest L lowers it by (sum of K_ij over i, j in R) |A| / (|L| |R|). For points, that sum is |sum of R's points|².
"""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit, jit_simd

_BLOCK = 256  # candidates that share one matrix product
_NO_GAIN = 1e-9  # as a share of the mean variance: rounding error


class Response(NamedTuple):
    """Centred points (n, r), or a centred kernel (n, n), in C-ordered float64 and with a mean variance of 1."""

    values: Array
    is_kernel: bool


class Growth(NamedTuple):
    trees: int
    subjects: int  # drawn without replacement for each tree
    candidates: int  # columns tried at each node
    min_node: int  # a node with fewer subjects is not split
    min_leaf: int
    shadows: bool  # add columns p to 2p - 1: the SNPs again, with the subjects shuffled afresh for each tree


class Forest(NamedTuple):
    """The splits of all trees, each (k,) and in depth-first order.

    Split k sends `members[start[k]:middle[k]]` left and `members[middle[k]:end[k]]`, with the higher genotypes, right.
    """

    members: Array  # (trees x subjects,)
    column: Array
    start: Array
    middle: Array
    end: Array
    gain: Array


class _Space(NamedTuple):
    """Flat work arrays, which each node shapes to its own size."""

    calls: Array
    rows: Array
    right: Array
    sums: Array


def grow_forest(levels: Array, response: Response, growth: Growth, rng: np.random.Generator) -> Forest:
    """Grow trees on genotypes `levels` (p, n), C-ordered int8 from 0 to 2."""
    p, n = levels.shape
    m, most = growth.subjects, growth.trees * (growth.subjects // growth.min_leaf)
    width = m if response.is_kernel else response.values.shape[1]
    cuts = 2 * min(growth.candidates, _BLOCK)
    floats = (np.empty(size, np.float32) for size in (m * width, m * cuts, width * cuts))
    space = _Space(np.empty(m * cuts // 2, np.uint8), *floats)
    # Row 0 lists each tree's subjects, and row 1 those whose genotypes they have in the shadow columns.
    members = np.empty((2, growth.trees * m), np.uint32)
    for subjects in members.reshape(-1, m):
        subjects[:] = rng.permutation(n)[:m]
    columns = np.arange(2 * p if growth.shadows else p)
    splits, gain = np.empty((4, most), np.int64), np.empty(most)
    count = _grow(levels, response, growth, rng, members, columns, space, splits, gain)
    column, start, middle, end = splits[:, :count]
    return Forest(members[0], column, start, middle, end, gain[:count])


@jit
def _grow(
    levels: Array,
    response: Response,
    growth: Growth,
    rng: np.random.Generator,
    members: Array,
    columns: Array,
    space: _Space,
    splits: Array,
    gains: Array,
) -> int:
    """Fill `splits` and `gains`, order `members` by leaf, and return the number of splits."""
    p, m = len(levels), growth.subjects
    tried = min(growth.candidates, len(columns))
    waiting = np.empty((m + 1, 2), np.int64)
    count = 0
    for tree in range(growth.trees):
        waiting[0, 0], waiting[0, 1], depth = tree * m, (tree + 1) * m, 1
        while depth:
            depth -= 1
            start, end = waiting[depth, 0], waiting[depth, 1]
            if end - start < max(growth.min_node, 2 * growth.min_leaf):
                continue
            subjects = members[0, start:end]
            width = end - start if response.is_kernel else response.values.shape[1]
            rows = space.rows[: len(subjects) * width].reshape(len(subjects), width)
            if response.is_kernel:
                impurity = _centre_kernel(response.values, subjects, rows)
            else:
                impurity = _centre_points(response.values, subjects, rows)
            if impurity <= _NO_GAIN:
                continue
            for k in range(tried):  # a random order also breaks ties fairly
                other = np.uint64(k + int(rng.random() * (len(columns) - k)))
                columns[k], columns[other] = columns[other], columns[k]
            gain, column, cut = 0.0, 0, 0
            for first in range(0, tried, _BLOCK):
                block = columns[first : min(first + _BLOCK, tried)]
                right = _right_sides(levels, members, start, end, block, space)
                best, index = _best_cut(rows, right, response.is_kernel, growth.min_leaf, space)
                if best > gain:
                    gain, column, cut = best, block[index % len(block)], 1 + index // len(block)
            if gain <= _NO_GAIN * impurity:
                continue
            middle = start
            for k in range(start, end):
                if levels[column % p, members[column // p, k]] < cut:
                    for side in range(2):
                        members[side, k], members[side, middle] = members[side, middle], members[side, k]
                    middle += 1
            splits[0, count], splits[1, count], splits[2, count], splits[3, count] = column, start, middle, end
            gains[count] = gain
            count += 1
            waiting[depth, 0], waiting[depth, 1] = middle, end
            waiting[depth + 1, 0], waiting[depth + 1, 1] = start, middle
            depth += 2
    return count


@jit_simd
def _centre_points(points: Array, subjects: Array, rows: Array) -> float:
    """Put the subjects' points, less their mean, in `rows`, and return the node's impurity."""
    m, r = len(subjects), points.shape[1]
    mean = np.zeros(r)
    for subject in subjects:
        for k in range(r):
            mean[k] += points[subject, k] / m
    impurity = 0.0
    for i in range(m):
        subject = subjects[i]
        for k in range(r):
            centred = points[subject, k] - mean[k]
            rows[i, k] = centred
            impurity += centred * centred
    return impurity


@jit_simd
def _centre_kernel(kernel: Array, subjects: Array, rows: Array) -> float:
    """Put the lower bands of the subjects' kernel, centred on both sides, in `rows`, and return the node's impurity."""
    m, overall, trace = len(subjects), 0.0, 0.0
    means = np.empty(m)
    for i in range(m):
        subject, row_sum = subjects[i], 0.0
        for j in range(m):
            row_sum += kernel[subject, subjects[j]]
        means[i] = row_sum / m
        overall += means[i] / m
        trace += kernel[subject, subject]
    for top in range(0, m, _band_height(m)):
        band = _band(rows, top)
        for i in range(len(band)):
            subject, shift = subjects[top + i], overall - means[top + i]
            for j in range(band.shape[1]):
                band[i, j] = kernel[subject, subjects[j]] - means[j] + shift
            for j in range(top):
                band[i, j] *= 2
    return trace - m * overall


@jit
def _band_height(m: int) -> int:
    """A kernel is symmetric, so multiplying by its lower bands alone saves almost half the work."""
    return max(24, m // 8)


@jit
def _band(rows: Array, top: int) -> Array:
    """Where a kernel's rows from `top` are kept, up to their diagonal block. Entries left of that block are doubled."""
    height = min(_band_height(len(rows)), len(rows) - top)
    return rows[top:].ravel()[: height * (top + height)].reshape(height, top + height)


@jit_simd
def _right_sides(levels: Array, members: Array, start: int, end: int, columns: Array, space: _Space) -> Array:
    """(m, 2 b), 1 where a subject goes right: first for each column cut below genotype 1, then for each cut below 2."""
    p, m, b = len(levels), end - start, len(columns)
    calls, right = space.calls[: m * b].reshape(m, b), space.right[: 2 * m * b].reshape(m, 2 * b)
    for k in range(b):
        side = np.uint64(columns[k] >= p)
        snp = np.uint64(columns[k] - p if side else columns[k])
        for i in range(m):
            calls[i, k] = levels[snp, members[side, np.uint64(start + i)]]
    for i in range(m):
        for k in range(b):
            right[i, k] = calls[i, k] > 0
        for k in range(b):
            right[i, np.uint64(b + k)] = calls[i, k] > 1
    return right


@jit_simd
def _best_cut(rows: Array, right: Array, is_kernel: bool, min_leaf: int, space: _Space) -> tuple[float, int]:
    """The largest gain among the columns of `right`, and its column. A tie goes to the earlier candidate."""
    m, width = rows.shape
    cuts = right.shape[1]
    sums = space.sums[: width * cuts].reshape(width, cuts)
    if is_kernel:
        for top in range(0, m, _band_height(m)):
            band = _band(rows, top)
            np.dot(band, right[: top + len(band)], sums[top : top + len(band)])
    else:
        np.dot(rows.T, right, sums)
    partner = right if is_kernel else sums
    sizes, gains = np.zeros(cuts, np.float32), np.zeros(cuts, np.float32)
    for i in range(m):
        for k in range(cuts):
            sizes[k] += right[i, k]
    for i in range(width):
        for k in range(cuts):
            gains[k] += sums[i, k] * partner[i, k]
    for k in range(cuts):
        left = np.float32(m) - sizes[k]
        gains[k] *= np.float32(m) / (left * sizes[k]) if min(left, sizes[k]) >= np.float32(min_leaf) else np.float32(0)
    best, index, b = np.float32(0), 0, cuts // 2
    for k in range(b):
        if max(gains[k], gains[b + k]) > best:
            index = b + k if gains[b + k] > gains[k] else k
            best = gains[index]
    return float(best), index
