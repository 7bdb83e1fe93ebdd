"""Tails of the normal and t distributions, for compiled code."""

from math import erfc, exp, log, log1p, pi, sqrt

from simstudy.numerics.jit import jit


@jit
def log_tail(z: float) -> float:
    """log P(Z > z) for a standard normal Z."""
    if z < 35:
        return log(erfc(z / sqrt(2)) / 2)
    return -z * z / 2 - log(z * sqrt(2 * pi)) + log1p((3 / z**2 - 1) / z**2)


@jit
def two_sided_deviate(log_p: float) -> float:
    """The z with log P(|Z| > z) = `log_p`."""
    target, z = min(log_p, 0.0) - log(2), sqrt(max(-2 * log_p, 0.0))
    for _ in range(20):
        tail = log_tail(z)
        step = (tail - target) * exp(tail + z * z / 2) * sqrt(2 * pi)
        z += step
        if abs(step) < 1e-6:
            break
    return max(z, 0.0)


@jit
def correlation_deviate(squared: float, df: float) -> float:
    """The normal deviate with the p-value of the t-test of a `squared` correlation (Hill 1970)."""
    y = -(df - 0.5) * log1p(-min(squared, 1 - 1e-16))
    b = 48 * (df - 0.5) ** 2
    return sqrt(y) * (1 + (y + 3 - (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)) / b)
