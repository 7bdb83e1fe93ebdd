"""The value of a statistic that a null unit exceeds with a given small chance."""

import numpy as np
from scipy.sparse import csr_array

from simstudy.measures.tail.stored import NullTail
from simstudy.measures.threshold import BOOTSTRAPS, NullThreshold

_CANDIDATES = 400
_REACH = 30  # a bootstrapped threshold has a chance within this factor of the level
_FEWEST_BEYOND = 10


def tail_threshold(tail: NullTail, level: float) -> NullThreshold | None:
    """The lowest value that is exceeded with chance at most `level`; None if too few values lie that far out."""
    order = np.argsort(-tail.values, kind="stable")
    descending = tail.values[order]
    chance = np.cumsum(tail.weights[order]) / tail.replicates
    beyond = int(np.searchsorted(chance, level, "right"))
    if not _FEWEST_BEYOND <= beyond < len(order):
        return None
    ranks = np.searchsorted(chance, level * np.geomspace(1 / _REACH, _REACH, _CANDIDATES), "right")
    candidates = np.unique(descending[np.minimum(ranks, len(order) - 1)])[::-1]

    # Each replicate's chance between two candidates; then, in each bootstrap sample, the chance above each.
    kept = order[descending > candidates[-1]]
    gaps = np.searchsorted(-candidates, -tail.values[kept], "right")
    _, rows = np.unique(tail.places[kept], return_inverse=True)
    present = rows.max(initial=0) + 1
    between = csr_array((tail.weights[kept], (gaps, rows)), shape=(len(candidates), present))
    shares = np.append(np.full(present, 1 / tail.replicates), 0)  # the last is all the other replicates
    rng, redrawn = np.random.default_rng(0), np.empty(BOOTSTRAPS)
    for draw in range(BOOTSTRAPS):
        above = np.cumsum(between @ rng.multinomial(tail.replicates, shares)[:-1]) / tail.replicates
        redrawn[draw] = candidates[max(int(np.searchsorted(above, level, "right")) - 1, 0)]
    return NullThreshold(float(descending[beyond]), redrawn, saturated=False)
