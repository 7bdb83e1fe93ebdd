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
    control: Array  # (subjects,) bool: those to whom the effects were fitted


@dataclass(frozen=True)
class Donors:
    """The real subject whose traits each of N people has. Among the people of one turn, no subject comes twice."""

    subject: Array  # (N,) a row of `values`
    turn: Array  # (N,)
    values: Array  # (subjects, q)
    residuals: Array  # (subjects, q), given the covariates


class Anatomy:
    """q traits, which lie in ROIs. Replicates share it."""

    names: Sequence[str]
    roi_names: Sequence[str]
    mean: Array  # (q,)
    sd: Array  # (q,)
    covariates: ReferenceCovariates | None = None
    classes: tuple[Array, Array] | None = None  # a reference's controls and cases, each (subjects, q)

    def donors(self, size: int, rng: np.random.Generator) -> Donors | None:
        """Real subjects for a population of this size. With none, the traits are jointly normal."""
        return None

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """Centred noise, (n, q)."""
        raise NotImplementedError

    def covariance_with(self, weights: Array) -> Array:
        """The covariance of each trait with a weighted sum of them."""
        raise NotImplementedError

    def signal_traits(self, rois: Array) -> Array:
        """The traits that carry an effect on `rois`."""
        return rois

    def roi_of(self, traits: Array) -> Array:
        return traits

    def roi_correlation(self) -> Array:
        """The correlation matrix of the noise in the ROIs' means."""
        raise NotImplementedError

    def check_effects(self, n: int) -> None:
        """Raise InputError if an effect on these traits, in a sample of `n`, would give misleading power."""

    def requested(self) -> dict[str, float]:
        """What `achieved` should be, with no effects."""
        return {}

    def achieved(self, values: Array) -> dict[str, float]:
        """Figures of a sample's measured `values`."""
        return {}

    def exhibit(self, weights: Array) -> Exhibit:
        """The true `weights` (q,) of the traits, for the report to draw."""
        return Exhibit("trait_weights", weights)
