"""The traits of people with no genetic effect: multivariate normal ROIs, modelled on a reference cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.imaging_settings import TraitSettings
from simstudy.simulate.traits.shrinkage import shrinkage_covariance

_MODULES = 7
_SHARES = {"global": 0.1, "module": 0.2, "spatial": 0.3, "own": 0.4}  # of a generated ROI's variance
_RANGE = 0.4  # of spatial correlation, in radii of the brain


@dataclass(frozen=True)
class Rois:
    """q ROIs. A reference table may add its subjects' covariates, their effects and the values by disease status."""

    names: Sequence[str]
    mean: Array
    covariance: Array
    covariates: Array | None = None  # (subjects, c)
    covariate_names: Sequence[str] = ()
    covariate_effects: Array | None = None  # (c, q)
    classes: tuple[Array, Array] | None = None  # controls and cases, each (subjects, q)

    @property
    def roi_names(self) -> Sequence[str]:
        return self.names

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def _factor(self) -> Array:
        return np.linalg.cholesky(self.covariance).T

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """Centred noise, (n, q)."""
        return rng.standard_normal((n, len(self.names))) @ self._factor

    def covariance_with(self, weights: Array) -> Array:
        """The covariance of each trait with a weighted sum of them."""
        return self.covariance @ weights

    def signal_traits(self, rois: Array) -> Array:
        """The traits that carry an effect on `rois`."""
        return rois


def load_rois(settings: TraitSettings, status: str | None, rng: np.random.Generator) -> Rois:
    """The ROIs of the user's table or matrix, or else of a generated reference cohort."""
    if settings.reference:
        from simstudy.simulate.traits.reference_table import rois_of_table

        return rois_of_table(settings, status)
    if settings.covariance:
        from simstudy.io.tables import read_matrix

        covariance, names = read_matrix(settings.covariance)
        if not np.allclose(covariance, covariance.T, rtol=1e-3) or np.linalg.eigvalsh(covariance)[0] <= 0:
            raise InputError(f"{settings.covariance}: a covariance matrix must be symmetric and positive definite")
        covariance = (covariance + covariance.T) / 2
    else:
        covariance = shrinkage_covariance(_generated_cohort(settings.reference_subjects, settings.rois, rng))
        covariance *= settings.sd**2 / covariance.diagonal().mean()
        names = [f"roi{number}" for number in range(1, settings.rois + 1)]
    return Rois(list(names), np.full(len(names), settings.mean), covariance)


def _generated_cohort(subjects: int, rois: int, rng: np.random.Generator) -> Array:
    """(subjects, rois): ROIs on a sphere, correlated overall, within modules and with their neighbours."""
    place = rng.standard_normal((rois, 3))
    place /= np.linalg.norm(place, axis=1, keepdims=True)
    module = rng.integers(_MODULES, size=rois)
    correlation = (
        _SHARES["global"]
        + _SHARES["module"] * (module[:, None] == module)
        + _SHARES["spatial"] * np.exp(-cdist(place, place) / _RANGE)
        + _SHARES["own"] * np.eye(rois)
    )
    return rng.standard_normal((subjects, rois)) @ np.linalg.cholesky(correlation).T * rng.lognormal(0, 0.2, rois)
