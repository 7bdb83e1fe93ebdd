"""Splitting against closed forms, enumeration and counting."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy import api
from simstudy.data import NullSnps
from simstudy.measures.estimate import Estimate
from simstudy.measures.intervals import Counts, counted_rate, split_rate
from simstudy.measures.tail.null_snps import NullGenotypes
from simstudy.measures.tail.splitting import split
from simstudy.measures.tail.stored import NullTail
from simstudy.measures.tail.threshold import tail_threshold
from simstudy.measures.verdicts import is_clear, verdict


def tails(statistic_of, null_of, replicates, depth=5e-8, seed=0, chains=200):
    rng = np.random.default_rng(seed)
    return [split(statistic_of(rng), null_of(rng), depth, rng, chains) for _ in range(replicates)]


def binomial(n, maf=0.3):
    return lambda rng: NullGenotypes(NullSnps(np.array([[maf]])), n, None, rng)


def within_errors(samples, at_least, truth, errors=3.5):
    chances = [each.chance(at_least) for each in samples]
    return abs(np.mean(chances) - truth) < errors * stats.sem(chances) < truth / 2


def t_test(n):
    def statistic_of(rng):
        trait = stats.zscore(rng.normal(size=n))

        def minus_log_p(calls):
            r = calls @ trait / n / calls.std(axis=1)
            return -np.log10(stats.beta.sf(r**2, 0.5, n / 2 - 1))

        return minus_log_p

    return statistic_of


def test_a_tied_statistic_has_its_exact_binomial_tail():
    samples = tails(lambda rng: lambda calls: calls.sum(axis=1) * 1.0, binomial(40), 60)
    assert all(within_errors(samples, count, stats.binom.sf(count - 1, 80, 0.3)) for count in (30, 40, 47))
    assert [each.weights.sum() for each in samples] == pytest.approx([1] * 60)


def test_kinds_of_snp_mix_in_the_tail_by_their_own_chances():
    """The rarer kind hardly ever reaches the tail, and the commoner differs between two groups."""
    null = NullSnps(np.array([[0.05, 0.1], [0.05, 0.4]]), group=np.repeat([0, 1], 15))
    chances = np.convolve(*(stats.binom.pmf(np.arange(31), 30, frequency) for frequency in (0.1, 0.4)))
    samples = tails(lambda _: lambda calls: calls.sum(axis=1) * 1.0, lambda rng: NullGenotypes(null, 30, None, rng), 60)
    assert within_errors(samples, 32, (chances[32:].sum() + stats.binom.sf(31, 60, 0.05)) / 2)


def test_the_intervals_cover_the_t_tests_level():
    intervals = []
    for seed in range(40):
        chances = [each.chance(-np.log10(5e-8)) for each in tails(t_test(60), binomial(60), 8, seed=seed, chains=50)]
        intervals.append(split_rate(np.array(chances), np.ones(8)).interval)
    assert sum(lower <= 5e-8 <= upper for lower, upper in intervals) >= 32  # of 38 expected; 4 SDs are 5.5


def test_a_statistic_with_a_ceiling_stops_there():
    (sample,) = tails(lambda _: lambda calls: np.minimum(calls.sum(axis=1), 32.0), binomial(40), 1)
    assert sample.values.max() == 32 and sample.chance(32) == pytest.approx(stats.binom.sf(31, 80, 0.3), rel=0.5)


def test_a_chosen_maf_keeps_the_differences_between_groups():
    rng, group = np.random.default_rng(1), np.repeat([0, 1], [300, 100])
    calls = NullGenotypes(NullSnps(np.array([[0.1], [0.4]]), group), 400, 0.02, rng).draw(4000, rng)
    first, second = (calls[:, group == each].mean() / 2 for each in (0, 1))
    assert 0.75 * first + 0.25 * second == pytest.approx(0.02, rel=0.02)
    assert second / (1 - second) / (first / (1 - first)) == pytest.approx(6, rel=0.04)


@pytest.mark.parametrize("maf", [0.05, 0.4])
def test_a_direct_effect_has_its_odds_ratio_and_no_association_in_the_population(maf):
    rng, risk = np.random.default_rng(2), np.array([0.05, 0.6])
    bounds = np.array([[1, risk[0]], [risk[0], 0], [1, risk[1]], [risk[1], 0]])  # a control and a case at each risk
    calls = NullGenotypes(NullSnps(np.array([[0.2]]), None, 0.9, bounds), 4, maf, rng).draw(100_000, rng)
    for place, own in enumerate(risk):
        control, case = (np.bincount(calls[:, 2 * place + status]) / len(calls) for status in (0, 1))
        assert (1 - own) * control + own * case == pytest.approx(stats.binom.pmf([0, 1, 2], 2, maf), abs=0.006)
        assert np.log(case[1] / case[0] / (control[1] / control[0])) == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize(
    "keys",
    [
        {"design": "secondary", "phi": 0},
        {"effect.size": 0, "effect.snps": 1, "effect.direct": 1.5, "traits.rois": 1, "sample": "case_control"},
    ],
)
def test_a_designs_null_snp_is_distributed_as_its_own_snp_that_acts_on_disease(keys):
    """Among cases, the SNP and the trait are tied, since either makes the other less needed."""
    gaps, rng = [], np.random.default_rng(3)
    for replicate in range(40):
        sample, truth, _ = api.simulate(None, keys | {"replicate": replicate}, write=False)
        own = sample.genotypes.imputed()[:, np.flatnonzero(~np.isnan(truth.effects))[0]]
        maf = truth.achieved.get("causal_maf")
        drawn = NullGenotypes(truth.null_snps, len(sample), maf, rng).draw(200, rng).mean(axis=0)
        trait = stats.zscore(sample.traits.values[:, 0])
        gaps.append([np.mean((own - drawn) * each) for each in (sample.status, 1 - sample.status, trait)])
    assert (abs(np.mean(gaps, axis=0)) < 3.5 * stats.sem(gaps)).all()


def test_a_threshold_is_the_quantile_and_its_bootstrap_has_its_spread():
    rng, found, spreads = np.random.default_rng(4), [], []
    for _ in range(60):
        values = rng.exponential(size=(50, 400)) + rng.normal(0, 0.3, (50, 1))
        tail = NullTail(values.ravel(), np.full(20_000, 1 / 400), np.repeat(np.arange(50), 400), 50, False)
        threshold = tail_threshold(tail, 0.01)
        assert np.count_nonzero(values > threshold.value) in (199, 200)
        found.append(threshold.value)
        spreads.append(threshold.redrawn.std())
    assert np.mean(spreads) / np.std(found) == pytest.approx(1, abs=0.35)  # 4 errors of an SD from 60
    assert tail_threshold(tail, 1e-4) is None  # two values lie beyond


@given(st.integers(0, 30), st.integers(30, 300))
def test_one_test_a_replicate_has_the_exact_interval(events, replicates):
    found = counted_rate(Counts(np.arange(replicates) < events, np.ones(replicates)))
    assert found.interval == pytest.approx(tuple(stats.binomtest(events, replicates).proportion_ci()), abs=1e-9)


@pytest.mark.parametrize("copies", [1, 20])
def test_no_rejection_is_bounded_by_the_number_of_independent_tests(copies):
    rng, tests = np.random.default_rng(5), np.full(200, 3740)
    commoner = Counts(copies * rng.binomial(3740 // copies, 0.01, 200), tests)
    upper = counted_rate(Counts(np.zeros(200), tests), [commoner]).interval[1]
    assert upper == pytest.approx(3.69 * copies / 748_000, rel=0.4)  # a variance from 200 has an error of 0.1


def test_counted_intervals_cover_under_ld():
    rng, covered = np.random.default_rng(6), 0
    for _ in range(300):
        z = np.repeat(rng.normal(size=(100, 20)), 10, axis=1) * 0.9**0.5 + rng.normal(0, 0.1**0.5, (100, 200))
        own, *commoner = (Counts((z > stats.norm.isf(p)).sum(axis=1), np.full(100, 200)) for p in (3e-4, 0.01, 0.05))
        lower, upper = counted_rate(own, commoner).interval
        covered += lower <= 3e-4 <= upper
    assert covered >= 300 * 0.95 - 3 * 3.8


@pytest.mark.parametrize(
    ("value", "interval", "answered", "expected"),
    [
        (0.05, (0.04, 0.074), 1, "holds"),
        (0.052, (0.051, 0.053), 1, "holds"),
        (0.05, (0.03, 0.076), 1, "not judged"),
        (0, (0, 0.2), 1, "not judged"),
        (0.09, (0.049, 0.15), 1, "not judged"),
        (0.06, (0.051, 0.07), 1, "inflated"),
        (0.04, (0.035, 0.045), 0.5, "inflated"),
    ],
)
def test_verdicts(value, interval, answered, expected):
    assert verdict(Estimate(value, 0, interval=interval), 0.05, answered) == expected


def test_a_few_hits_against_none_are_no_clear_lead():
    gaps = (Estimate(0, 0, (np.arange(200) < hits) * 1.0) for hits in itertools.count(1))
    assert [is_clear(next(gaps), 0.001, 0.1) for _ in range(7)] == [False] * 5 + [True] * 2
