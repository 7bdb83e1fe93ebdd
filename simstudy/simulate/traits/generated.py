"""The reference cohort that is generated when the user gives none."""

import numpy as np
from scipy.spatial.distance import cdist

from simstudy.data import Array
from simstudy.simulate.traits.settings import SharedSettings

_MODULES = 7
_RANGE = 0.4  # of spatial correlation, in radii of the brain
_WEAK = {"global": 0.1, "module": 0.2, "spatial": 0.3, "own": 0.4}  # shares of an ROI's variance

# These make the correlations like those of cortical thickness in AOMIC (Snoek et al. 2021).
_GLOBAL_LOADINGS = (0.22, 0.78)
_CORTICAL = {"module": 0.1, "spatial": 0.25, "homologue": 0.12, "own": 0.53}  # shares of the rest of the variance


def generated_cohort(settings: SharedSettings, rng: np.random.Generator) -> Array:
    """(subjects, rois): ROIs on a sphere, correlated overall, within modules and with their neighbours."""
    subjects, rois = settings.reference_subjects, settings.rois
    if settings.structure == "weak":
        correlation = _WEAK["global"] + _local(rois, _WEAK, rng) + _WEAK["own"] * np.eye(rois)
        return rng.standard_normal((subjects, rois)) @ np.linalg.cholesky(correlation).T * rng.lognormal(0, 0.2, rois)

    # ROIs 1 and 2 are left and right homologues, and so on. They share their place, module, loading and SD.
    pair, pairs = np.arange(rois) // 2, (rois + 1) // 2
    of_pairs = _local(pairs, _CORTICAL, rng) + _CORTICAL["homologue"] * np.eye(pairs)
    local = of_pairs[np.ix_(pair, pair)] + _CORTICAL["own"] * np.eye(rois)
    low, high = _GLOBAL_LOADINGS
    loading = (low + (high - low) * (rng.permutation(pairs) + 0.5) / pairs)[pair]
    overall = rng.standard_normal(subjects)
    overall /= overall.std(ddof=1)  # or else the mean correlation would depend on the seed
    rest = rng.standard_normal((subjects, rois)) @ np.linalg.cholesky(local).T
    return (np.outer(overall, loading) + rest * np.sqrt(1 - loading**2)) * rng.lognormal(0, 0.3, pairs)[pair]


def _local(count: int, shares: dict[str, float], rng: np.random.Generator) -> Array:
    """The covariance (count, count) of random places through their modules and their distances."""
    place = rng.standard_normal((count, 3))
    place /= np.linalg.norm(place, axis=1, keepdims=True)
    module = rng.integers(_MODULES, size=count)
    return shares["module"] * (module[:, None] == module) + shares["spatial"] * np.exp(-cdist(place, place) / _RANGE)
