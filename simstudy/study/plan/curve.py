"""A power curve through simulated points: probit(power) = level + slope * (sqrt(value / centre) - 1).

For a sample size or a share of variance, that is the form of a normal test's power. Points share random numbers, so a
point with few replicates adds little to one with many, and its weight is the square of its replicates. The covariance
of the fit is a sandwich that takes the replicate as the unit across points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr, ndtri

from simstudy.data import Array
from simstudy.measures.estimate import Estimate, Z

_SURE = 2.5  # standard errors
_RIDGE = 1e-8  # keeps the fit finite where every power is 0 or 1


class Point(NamedTuple):
    value: float  # of the key that is varied
    replicates: int
    power: Estimate

    def differs_from(self, power: float) -> bool:
        """Whether its power is clearly another."""
        return abs(self.power.value - power) > _SURE * self.power.mcse


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]  # those that were fitted
    centre: float
    coefficients: Array  # the level and the slope
    covariance: Array  # (2, 2)

    def power(self, values: Array, errors: float = 0) -> Array:
        """The fitted power at some values, moved by so many standard errors."""
        terms = _terms(values, self.centre)
        variance = np.einsum("ki,ij,kj->k", terms, self.covariance, terms)
        return np.asarray(ndtr(terms @ self.coefficients + errors * np.sqrt(np.maximum(variance, 0))))

    def crossing(self, target: float) -> float:
        """The value at which the curve has the power `target`; NaN unless it rises through it."""
        level, slope = self.coefficients
        return self._value((ndtri(target) - level) / slope) if slope > 0 and 0 < target < 1 else np.nan

    def limits(self, target: float) -> tuple[float, float]:
        """Where the 95% limits of power cross `target`; NaN where power does not clearly rise.

        If the curve misses a point, as where power levels off, each limit also allows for the points on its side alone.
        """
        lower, upper = self._fieller(target)
        fitted = self.power(np.array([point.value for point in self.points]))
        if any(point.differs_from(own) for point, own in zip(self.points, fitted, strict=True)):
            middle = min(self.points, key=lambda point: (-point.replicates, abs(point.value - self.centre)))
            below = fit_curve([point for point in self.points if point.value <= middle.value], self.centre)
            above = fit_curve([point for point in self.points if point.value >= middle.value], self.centre)
            lower = np.minimum(lower, below.crossing(target - Z * middle.power.mcse))
            upper = np.maximum(upper, above.crossing(target + Z * middle.power.mcse))
        return float(lower), float(upper)

    def _fieller(self, target: float) -> tuple[float, float]:
        gap = self.coefficients - [ndtri(target), 0]
        (constant, linear), (_, square) = np.outer(gap, gap) - Z**2 * self.covariance
        if square <= 0 or gap[1] <= 0:
            return np.nan, np.nan
        reach = np.sqrt(max(linear**2 - square * constant, 0))
        return self._value((-linear - reach) / square), self._value((-linear + reach) / square)

    def _value(self, term: float) -> float:
        return float(self.centre * (1 + term) ** 2) if term > -1 else np.nan


def fit_curve(points: Sequence[Point], centre: float) -> Curve:
    """Maximise the points' weighted binomial likelihood. `centre` only sets the origin."""
    terms = _terms(np.array([point.value for point in points]), centre)
    power = np.clip([point.power.value for point in points], 0, 1)
    weights = np.array([point.replicates for point in points], float) ** 2
    weights /= weights.sum()

    def loss(coefficients: Array) -> float:
        probit = terms @ coefficients
        likelihood = power * log_ndtr(probit) + (1 - power) * log_ndtr(-probit)
        return float(_RIDGE * coefficients @ coefficients / 2 - weights @ likelihood)

    def gradient(coefficients: Array) -> Array:
        probit = terms @ coefficients
        slopes = power * _hazard(probit) - (1 - power) * _hazard(-probit)
        return np.asarray(_RIDGE * coefficients - (weights * slopes) @ terms)

    def information(coefficients: Array) -> Array:
        probit = terms @ coefficients
        up, down = _hazard(probit), _hazard(-probit)
        curvature = power * up * (up + probit) + (1 - power) * down * (down - probit)
        return np.asarray(_RIDGE * np.eye(2) + (terms.T * weights * curvature) @ terms)

    best = minimize(loss, np.zeros(2), jac=gradient, hess=information, method="trust-exact", options={"gtol": 1e-10}).x
    probit = terms @ best
    by_point = np.linalg.solve(information(best), terms.T * weights * (_hazard(probit) + _hazard(-probit)))
    return Curve(points, centre, best, by_point @ _covariance(points, ndtr(probit)) @ by_point.T)


def _terms(values: Array, centre: float) -> Array:
    return np.column_stack([np.ones(len(values)), np.sqrt(values / centre) - 1])


def _hazard(probit: Array) -> Array:
    """The derivative of log Phi."""
    return np.asarray(np.exp(-(probit**2) / 2 - log_ndtr(probit)) / np.sqrt(2 * np.pi))


def _covariance(points: Sequence[Point], fitted: Array) -> Array:
    """(k, k) of the points' powers, from the replicates that each two share.

    The rest of each one's error, such as that of a null twin's threshold, is taken to be common to all. Where all
    replicates agree, the error is that of the fitted power.
    """
    deviations, variances = np.zeros((len(points), max(point.replicates for point in points))), []
    for row, (_, replicates, power), chance in zip(deviations, points, fitted, strict=True):
        values = np.zeros(0) if power.per_replicate is None else power.per_replicate
        known = np.flatnonzero(~np.isnan(values))
        if len(known) > 1:
            row[known] = (values[known] - values[known].mean()) / np.sqrt(len(known) * (len(known) - 1))
        variances.append(chance * (1 - chance) / replicates if power.value in (0, 1) else power.mcse**2)
    shared = deviations @ deviations.T
    rest = np.sqrt(np.fmax(variances - shared.diagonal(), 0))
    return np.asarray(shared + np.outer(rest, rest))
