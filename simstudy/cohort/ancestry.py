"""Principal components of genotypes, and the pruning of SNPs in LD that comes before them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simstudy.data import Array

_WINDOW = 64
_KRYLOV_STEPS = 10


def prune(calls: Array, r_squared: float) -> Array:
    """(m,) bool: SNPs of `calls` (n, m) such that no two within a window of 64 have a larger squared correlation."""
    keep = np.ones(calls.shape[1], bool)
    for start in range(0, len(keep), _WINDOW):
        first = max(start - _WINDOW, 0)
        block = _standardised(calls[:, first : start + _WINDOW])
        block /= np.maximum(np.sqrt(np.einsum("ij,ij->j", block, block)), 1e-30)
        linked = np.tril((block.T @ block) ** 2 > r_squared, -1)
        for snp in np.flatnonzero(linked.any(axis=1)):
            earlier = first + np.flatnonzero(linked[snp])
            if keep[earlier].any():
                keep[first + snp] = False
    return keep


def principal_components(calls: Array, count: int) -> tuple[Array, Array]:
    """The leading eigenvectors (n, count) of the genetic relationship matrix of `calls` (n, m), and its eigenvalues.

    By block Krylov iteration (Musco and Musco 2015), which never forms that matrix. Components that stand out from the
    noise converge to float32 precision; those within it are approximate.
    """
    n, m = calls.shape
    width = min(2 * count + 4, n, m)

    def blocks() -> Iterator[tuple[slice, Array]]:
        step = max(256, 2**20 // n)
        return ((slice(at, at + step), _standardised(calls[:, at : at + step])) for at in range(0, m, step))

    # A fixed start on the side of the SNPs, so that the answer depends on neither a seed nor the subjects' order.
    start = np.random.default_rng(0).standard_normal((m, width), np.float32)
    image: Any = sum(block @ start[columns] for columns, block in blocks())
    basis = np.empty((n, 0))
    images: list[Array] = []
    while len(images) < _KRYLOV_STEPS and basis.shape[1] < n:
        new = np.linalg.qr(np.hstack([basis, image]))[0][:, basis.shape[1] :]
        vectors = new.astype(np.float32)
        image = sum(block @ (block.T @ vectors) for _, block in blocks())
        basis = np.hstack([basis, new])
        images.append(image)
    values, rotation = np.linalg.eigh(basis.T @ np.hstack(images) / m, "U")
    components = basis @ rotation[:, ::-1][:, :count]
    return components * np.where((components**3).sum(axis=0) < 0, -1, 1), values[::-1][:count]


def _standardised(calls: Array) -> Array:
    """(x - 2f) / sqrt(2f (1 - f)) in float32, with f the allele frequency; 0 for a missing call."""
    called = calls >= 0
    values = (calls * called).astype(np.float32)
    mean = values.sum(axis=0) / np.maximum(called.sum(axis=0, dtype=np.int32), 1).astype(np.float32)
    values -= mean
    values *= called
    values /= np.sqrt(np.maximum(mean * (1 - mean / 2), 1e-30))
    return values
