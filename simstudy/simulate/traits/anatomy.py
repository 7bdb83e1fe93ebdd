"""The traits of people with no genetic effect, whether they are ROIs or voxels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.data import Array, Exhibit


@dataclass(frozen=True)
class ReferenceCovariates:
    """The covariates of a reference cohort, and their fitted effects on its traits."""

    names: Sequence[str]
    values: Array  # (subjects, c)
    effects: Array  # (c, q)


class Anatomy:
    """q jointly normal traits, which lie in ROIs. Replicates share it."""

    names: Sequence[str]
    roi_names: Sequence[str]
    mean: Array  # (q,)
    sd: Array  # (q,)
    covariates: ReferenceCovariates | None = None
    classes: tuple[Array, Array] | None = None  # a reference's controls and cases, each (subjects, q)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """Centred noise, (n, q)."""
        raise NotImplementedError

    def covariance_with(self, weights: Array) -> Array:
        """The covariance of each trait with a weighted sum of them."""
        raise NotImplementedError

    def signal_traits(self, rois: Array) -> Array:
        """The traits that carry an effect on `rois`."""
        return rois

    def exhibit(self, affected: Array) -> Exhibit:
        """The `affected` (q,) traits, for the report to draw."""
        return Exhibit("trait_weights", affected.astype(float))
