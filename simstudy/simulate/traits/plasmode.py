"""Plasmode traits: each simulated person is a subject of a real cohort, to whose values the effects are added."""

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.traits.anatomy import Anatomy, Donors
from simstudy.simulate.traits.reference_table import ReferenceCohort

QUANTILES = (0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999)
_QUANTILE_SUBJECTS = 2000  # bounds their cost


class Plasmode(Anatomy):
    """ROIs whose noise is a whole row of the reference's residuals."""

    def __init__(self, reference: ReferenceCohort, names: list[str]) -> None:
        self.names = self.roi_names = names
        self.values = reference.values
        self.mean = reference.adjusted.mean(axis=0)
        self.residuals = reference.adjusted - self.mean
        self.sd = self.residuals.std(axis=0)

    def donors(self, size: int, rng: np.random.Generator) -> Donors:
        turn, place = np.divmod(rng.permutation(size), len(self.values))
        return Donors(rng.permutation(len(self.values))[place], turn, self.values, self.residuals)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.residuals[rng.integers(len(self.residuals), size=n)]

    def covariance_with(self, weights: Array) -> Array:
        return self.residuals.T @ (self.residuals @ weights) / len(self.residuals)

    def roi_correlation(self) -> Array:
        scaled = self.residuals / self.sd
        return scaled.T @ scaled / len(scaled)

    def check_effects(self, n: int) -> None:
        subjects, rois = self.residuals.shape
        fitted = 1 + (len(self.covariates.names) if self.covariates else 0)
        if n > subjects and rois > subjects - fitted:
            raise InputError(
                f"traits.noise: copies of {subjects} subjects cannot fill {rois} ROIs with noise, so that a joint test "
                f"would find any effect; choose fewer traits.columns, a sample.n up to {subjects}, or noise=normal"
            )

    def requested(self) -> dict[str, float]:
        return self._quantiles(self.values)

    def achieved(self, values: Array) -> dict[str, float]:
        first_visit = values.reshape(len(values), -1, len(self.names))[:, 0]
        return self._quantiles(first_visit[: max(_QUANTILE_SUBJECTS, len(self.values))])

    def _quantiles(self, values: Array) -> dict[str, float]:
        """Of all ROIs together, each in the reference's SDs from the reference's mean."""
        scaled = (values - self.mean) / self.values.std(axis=0)
        found = np.quantile(scaled, QUANTILES, method="inverted_cdf")
        return {f"quantile_{level:g}": value for level, value in zip(QUANTILES, found.tolist(), strict=True)}
