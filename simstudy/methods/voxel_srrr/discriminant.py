"""Penalised linear discriminant analysis with a diagonal within-class covariance (Witten and Tibshirani 2011).

With d the difference of the class means and s the within-class SDs, each step of its iteration is

    w_j <- soft-threshold(d_j d'w, penalty s_j) / s_j².

The factor d'w is common to all voxels, so the fit that keeps k voxels keeps those with the largest |d_j| / s_j.
"""

import numpy as np

from simstudy.data import Array
from simstudy.numerics.folds import training_residuals
from simstudy.numerics.proximal import count_cut

BLOCK_CELLS = 2**18
BATCH_CELLS = 2**28  # separations held at once, as float32
NO_SPREAD = 1e-5  # a within-class sum of squares, out of one, that single precision cannot tell from zero


def separations(voxels: Array, basis: Array, status: Array, train: Array, subsamples: Array) -> Array:
    """|d_j| / s_j, (B, g), up to a factor, in each of `subsamples` (B, m), which index the rows `train`.

    `voxels` (n, g) are first adjusted for the covariates' `basis` in those rows. Each subsample holds both classes.
    """
    members = np.zeros((len(subsamples), len(train)), np.float32)
    np.put_along_axis(members, subsamples, 1, axis=1)
    classes = np.stack([members * (status[train] == 1), members * (status[train] == 0)])
    sizes = classes.sum(axis=2, keepdims=True)
    averages = classes / sizes
    out = np.empty((len(subsamples), voxels.shape[1]), np.float32)
    width, rows = max(1, BLOCK_CELLS // len(train)), np.arange(len(train))
    for start in range(0, voxels.shape[1], width):
        block = training_residuals(voxels[train, start : start + width], basis[train], rows).astype(np.float32)
        means = averages @ block
        within = members @ block**2 - (sizes * means**2).sum(axis=0)
        out[:, start : start + width] = np.abs(means[0] - means[1]) / np.sqrt(np.maximum(within, NO_SPREAD))
    return out


def selection_probabilities(
    voxels: Array, basis: Array, status: Array, train: Array, subsamples: Array, count: int
) -> Array:
    """The share (g,) of the subsamples whose fit with `count` voxels keeps each voxel."""
    selections = np.zeros(voxels.shape[1], np.int32)
    size = max(1, BATCH_CELLS // voxels.shape[1])
    for start in range(0, len(subsamples), size):
        for row in separations(voxels, basis, status, train, subsamples[start : start + size]):
            selections += row > count_cut(row, count)
    return selections / len(subsamples)
