"""Estimates with Monte Carlo standard errors (Morris, White and Crowther 2019). The replicate is the unit."""

from dataclasses import dataclass

import numpy as np

from simstudy.data import Array

Z = 1.959963984540054  # of a 95% interval


@dataclass(frozen=True)
class Estimate:
    value: float
    mcse: float
    per_replicate: Array | None = None  # for paired differences; NaN where a replicate says nothing
    redrawn: Array | None = None  # the value under each bootstrap draw of the null twin
    saturated: bool = False  # its threshold lies among scores that differ only by their tie-break
    interval: tuple[float, float] | None = None  # of an error rate, at 95%
    tests: float | None = None  # if it was counted: as how many independent tests
    basis: str = "counting"


def mean(values: Array) -> Estimate:
    """The mean of the values that are not NaN."""
    known = values[~np.isnan(values)]
    error = known.std(ddof=1) / np.sqrt(len(known)) if len(known) > 1 else np.nan
    return Estimate(float(known.mean()) if len(known) else np.nan, float(error), values)


def rate(values: Array, redrawn: Array | None = None) -> Estimate:
    """The mean of values in [0, 1], with the spread of a bootstrapped threshold added to its error.

    Where every replicate agrees, the error is the distance to the exact 95% bound, over 1.96, and so never 0.
    """
    values = np.asarray(values, float)
    plain, count = mean(values), int(np.count_nonzero(~np.isnan(values)))
    error = np.hypot(plain.mcse, 0 if redrawn is None else redrawn.std())
    if count and not plain.mcse > 1e-12:
        error = np.fmax(error, _unseen(count))
    return Estimate(plain.value, float(error), values, redrawn)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """first - second, on the same replicates and the same bootstrap draws."""
    assert first.per_replicate is not None and second.per_replicate is not None
    paired = first.per_replicate - second.per_replicate
    if any(((each < 0) | (each > 1)).any() for each in (first.per_replicate, second.per_replicate)):
        return mean(paired)
    redrawn = None if first.redrawn is None or second.redrawn is None else first.redrawn - second.redrawn
    return rate(paired, redrawn)  # with no discordant replicate, its bound on their chance bounds the difference


def ratio(numerators: Array, denominators: Array) -> Estimate:
    """The ratio of two sums over replicates, with the error of the delta method."""
    value = numerators.sum() / denominators.sum()
    return Estimate(float(value), mean((numerators - value * denominators) / denominators.mean()).mcse)


def root(square: Estimate) -> Estimate:
    """The square root of an estimate."""
    value = np.sqrt(square.value)
    return Estimate(float(value), float(square.mcse / (2 * value)) if value else 0.0)


def _unseen(count: int) -> float:
    """Clopper and Pearson's bound on the chance of an outcome never seen in `count` replicates, over 1.96."""
    return (1 - 0.025 ** (1 / count)) / Z
