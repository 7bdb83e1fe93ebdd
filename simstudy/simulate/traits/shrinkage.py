"""The shrinkage covariance of Schäfer and Strimmer (2005), as R's corpcor computes it."""

import numpy as np

from simstudy.data import Array


def shrinkage_covariance(values: Array) -> Array:
    """(q, q) from (n, q): correlations shrunk towards zero and variances towards their median.

    Each intensity is the estimates' summed sampling variance over their summed squared distance from the target.
    """
    n = len(values)
    centred = values - values.mean(axis=0)
    variance = centred.var(axis=0, ddof=1)
    scaled = centred / np.sqrt(variance)
    correlation = scaled.T @ scaled / (n - 1)
    np.fill_diagonal(correlation, 0)
    factor = n / (n - 1) ** 3

    squares, distance = scaled**2, np.sum(correlation**2)
    products = np.sum(squares.sum(axis=1) ** 2) - np.sum(squares**2)
    correlation *= 1 - _intensity(factor * (products - distance * (n - 1) ** 2 / n), distance)
    np.fill_diagonal(correlation, 1)

    excess = variance - np.median(variance)
    variance -= excess * _intensity(factor * n * np.sum(np.var(centred**2, axis=0)), np.sum(excess**2))
    return correlation * np.sqrt(np.outer(variance, variance))


def _intensity(sampling_variance: float, distance: float) -> float:
    return float(np.clip(sampling_variance / distance, 0, 1)) if distance > 0 else 1.0
