"""Selection that steers alleles to target frequencies.

simuPOP's interpreter loads this file too, so it imports nothing but numpy.
"""

import numpy as np
from numpy.typing import NDArray

STRONGEST = 3.0  # the largest log fitness per copy of an allele


def fitness(counts: NDArray, homes: NDArray, offspring: NDArray, targets: NDArray, remaining: int) -> NDArray:
    """Multiplicative fitness (n,), with a mean of 1 in each subpopulation, for one generation of `remaining`.

    It is expected to move each allele's log odds by an equal share of the way that is left. `counts` (n, s) holds the
    parents' copies of the alleles, `homes` (k + 1,) the bounds of their subpopulations, and `offspring` (k,) the sizes
    of the next generation.
    """
    counts = counts.astype(float)
    sizes, share = np.diff(homes), offspring / offspring.sum()
    home = np.repeat(np.arange(len(sizes)), sizes)
    frequency = np.clip(counts.mean(axis=0) / 2, 1e-9, 1 - 1e-9)
    odds = (frequency / (1 - frequency)) ** (1 - 1 / remaining) * (targets / (1 - targets)) ** (1 / remaining)
    goal = 2 * odds / (1 + odds)

    selection = np.zeros(len(targets))
    for _ in range(8):  # Newton's method: the response to selection is the covariance within subpopulations
        weight = np.exp(counts @ selection)
        weight /= np.add.reduceat(weight, homes[:-1])[home]
        means = np.add.reduceat(weight[:, None] * counts, homes[:-1])
        shortfall = goal - share @ means
        if np.abs(shortfall).max() < 1e-4:
            break
        centred = counts - means[home]
        covariance = (centred.T * (weight * share[home])) @ centred
        step = np.linalg.lstsq(covariance, shortfall, rcond=1e-8)[0]
        selection = np.clip(selection + step / max(1.0, np.abs(step).max()), -STRONGEST, STRONGEST)
    return weight * sizes[home]
