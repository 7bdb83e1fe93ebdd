"""The search for a target power, on outcomes whose true power is known."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr
from scipy.stats import binom

from simstudy.measures.estimate import Estimate, Z, rate
from simstudy.settings import InputError
from simstudy.study.plan.curve import Point, fit_curve
from simstudy.study.plan.search import AT_THE_ANSWER, OutOfReachError, Range, Search

SEEDS = 150


def z_test(n, share=0.001):
    """The power at 5e-8 for a share of the variance."""
    return ndtr(np.sqrt(n * share) - 5.4513)


def unequal_snps(n):
    return (2 * z_test(n, 0.01) + z_test(n, 0.002)) / 3


def search_of(power, seed, shared=1.0, most=np.inf):
    """A replicate's luck at two values has the correlation shared²."""
    common = np.random.default_rng(seed).normal(size=200 * AT_THE_ANSWER)

    def simulate(n, replicates):
        if n > most:
            raise InputError("too many")
        own = np.random.default_rng([seed, n]).normal(size=len(common))
        return rate(ndtr(shared * common + np.sqrt(1 - shared**2) * own)[:replicates] < power(n))

    return Search(simulate, Range(200, 1, 2_000_000), 0.8, 200)


@pytest.mark.parametrize(
    ("power", "shared", "precision"), [(z_test, 1, 0.016), (z_test, 0, 0.016), (unequal_snps, 0.8, 0.045)]
)
def test_the_interval_covers_and_the_answer_is_precise(power, shared, precision):
    exact = brentq(lambda n: power(n) - 0.8, 100, 1e6)
    curves = [search_of(power, seed, shared).solve() for seed in range(SEEDS)]
    errors = np.array([curve.crossing(0.8) for curve in curves]) / exact - 1
    lower, upper = np.array([curve.limits(0.8) for curve in curves]).T / exact
    assert np.count_nonzero((lower <= 1) & (upper >= 1)) >= binom.ppf(0.005, SEEDS, 0.95)
    assert np.sqrt(np.mean(errors**2)) < precision
    assert np.nanmedian(upper - lower) / (2 * Z) == pytest.approx(errors.std(), rel=0.25)


def test_most_replicates_are_spent_near_the_answer():
    search = search_of(z_test, 0)
    answer = search.solve().crossing(0.8)
    near = sum(point.replicates for point in search.points if abs(point.value / answer - 1) < 0.3)
    assert near > 0.9 * sum(point.replicates for point in search.points)


def test_points_with_the_same_random_numbers_count_once():
    luck = np.random.default_rng(0).random(1000)
    sides = [Point(n, 200, rate(luck[:200] < z_test(n))) for n in (33_000, 47_000)]
    middle = [Point(n, 1000, rate(luck < z_test(n))) for n in (39_599, 39_600, 39_601)]
    once, thrice = (np.diff(fit_curve([*sides, *own], 39_600).limits(0.8)) for own in (middle[:1], middle))
    assert thrice == pytest.approx(once, rel=0.05)


def test_an_error_beyond_the_replicates_widens_the_interval():
    def width(threshold_error):
        points = []
        for n in (33_000, 39_600, 47_000):
            own = rate(np.arange(1000) < 1000 * z_test(n))
            points.append(Point(n, 1000, Estimate(own.value, np.hypot(own.mcse, threshold_error), own.per_replicate)))
        return np.diff(fit_curve(points, 39_600).limits(0.8))

    assert width(0.03) > 2 * width(0)


def test_an_answer_just_inside_the_limit_of_the_design_is_found():
    assert search_of(z_test, 0, most=44_000).solve().crossing(0.8) == pytest.approx(39_600, rel=0.05)


@pytest.mark.parametrize(
    ("power", "most", "cause"),
    [(z_test, 20_000, "too many"), (lambda n: 0, np.inf, "at 2,000,000;"), (lambda n: 1, np.inf, "at 1;")],
)
def test_a_target_out_of_reach_is_given_up_cheaply_with_its_cause(power, most, cause):
    search = search_of(power, 0, most=most)
    with pytest.raises(OutOfReachError, match=cause):
        search.solve()
    assert max(point.replicates for point in search.points) <= 25
