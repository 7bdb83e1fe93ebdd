"""Measures against closed forms, through the same rows and arrays that a study uses."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from simstudy.data import Findings, Genes, Genotypes, Sample, Snps, Traits, Truth
from simstudy.inference.multiplicity import bonferroni
from simstudy.measures.catalogue import QUANTITIES
from simstudy.measures.estimate import Z, difference, rate
from simstudy.measures.families.power import twin_threshold
from simstudy.measures.families.ranking import roc
from simstudy.measures.judge import COLUMNS, Judge
from simstudy.measures.measure import View
from simstudy.measures.replicates import Replicates
from simstudy.measures.targets import TargetsByUnit

LEVELS = np.array([0.05])


def data_set(labels, signals, **truth):
    p = len(labels)
    genes = Genes(np.arange(p // 2).astype(str), list(np.arange(p // 2 * 2).reshape(-1, 2))) if p > 1 else None
    sample = Sample(
        Genotypes(np.zeros((1, p), np.int8), Snps.numbered(p)),
        Traits(np.zeros((1, 1)), ["y"]),
        np.empty((1, 0)),
        genes=genes,
    )
    return sample, Truth(np.array(labels), [np.array(signal) for signal in signals], **truth)


def judge(labels, signals, **truth):
    return Judge(*data_set(labels, signals, **truth), LEVELS)


def stored(judge, findings, unit="snp"):
    """`None` among the findings is a failed replicate."""
    rows = [
        row | {"replicate": number}
        for number, each in enumerate(findings)
        for row in ([{"own": True, "error": "failed"}] if each is None else judge.rows(each, exhibits=False))
    ]
    return Replicates(pa.Table.from_pylist(rows, pa.schema(COLUMNS)), unit)


def z_tests(z):
    return bonferroni(Findings(abs(z), p_value=2 * stats.norm.sf(abs(z)), estimate=z, se=np.ones(len(z))))


def maxima(values):
    """Replicates of one signal with these scores."""
    columns = {"replicate": np.arange(len(values)), "max_score": values, "signal_score": values[:, None].tolist()}
    count = len(values)
    table = pa.table(
        columns
        | {
            "own": [True] * count,
            "unit": ["snp"] * count,
            "saturated": [False] * count,
            "signal_p": pa.nulls(count, COLUMNS["signal_p"]),
            "error": pa.nulls(count, pa.string()),
        }
    )
    return Replicates(table, "snp")


def measure(name, rows, twin=None, false_positives=5):
    view = View(rows, twin, twin is None, [0.05], [0.05], (), false_positives, lambda *_: rows)
    return QUANTITIES[name].measure.estimate(view, 0.05)


def near(estimate, expected):
    return abs(estimate.value - expected) < 4 * estimate.mcse


def test_error_rates_power_and_estimation_of_z_tests():
    rng, effects = np.random.default_rng(0), np.r_[3.0, np.zeros(9)]
    null = stored(judge([0] * 10, []), [z_tests(rng.normal(size=10)) for _ in range(2000)])
    assert near(measure("type1", null), 0.05)
    assert measure("type1", null).mcse == pytest.approx(np.sqrt(0.05 * 0.95 / 20_000), rel=0.1)
    assert near(measure("fwer", null), 1 - 0.995**10)
    assert near(measure("inflation", null), 1)
    known = judge([1] + [0] * 9, [[0]], effects=np.r_[2.5, [np.nan] * 9])
    found = stored(known, [z_tests(rng.normal(effects)) for _ in range(2000)])
    assert near(measure("power", found), stats.norm.sf(stats.norm.isf(0.0025) - 3))
    measures = {name: measure(name, found) for name in ("bias", "empirical_se", "model_se", "coverage")}
    assert near(measures["bias"], 0.5) and near(measures["empirical_se"], 1) and measures["model_se"].value == 1
    assert measures["empirical_se"].mcse == pytest.approx(1 / np.sqrt(2 * 1999), rel=0.1)
    assert near(measures["coverage"], stats.norm.cdf(Z - 0.5) - stats.norm.cdf(-Z - 0.5))


def test_the_replicate_is_the_unit_of_the_error():
    rng = np.random.default_rng(1)
    copies = stored(judge([0] * 50, []), [z_tests(np.full(50, rng.normal())) for _ in range(1000)])
    estimate = measure("type1", copies)
    assert estimate.mcse == pytest.approx(np.sqrt(estimate.value * (1 - estimate.value) / 999))


def test_tags_find_a_signal_and_unscored_snps_count_for_nothing():
    known = judge([1, 1, 1, -1, 0, 0], [[0, 1], [2]])
    findings = [z_tests(np.array([0.1, 9, 1, 9, 8, 0.5])), None]
    snps, genes = stored(known, findings), stored(known, findings, "gene")
    assert measure("power", snps).per_replicate.tolist() == [0.5, 0]
    assert measure("fdr", snps).per_replicate.tolist() == [0.5, 0]
    assert [measure("matched_power", snps, false_positives=allowed).per_replicate[0] for allowed in (0, 1)] == [0.5, 1]
    assert measure("auc", snps).per_replicate.tolist() == [0.25, 0.5]  # by the causal SNPs themselves
    assert measure("power", genes).per_replicate.tolist() == [1, 0]


def test_pairs_are_found_through_tags():
    known = TargetsByUnit(*data_set([1, 1, 1, 0], [[1, 0], [2]], pairs=[(0, 1)]))
    assert known.pair.labels.tolist() == [-1, 1, 0, 1, 0, 0]
    assert known.pair.members.tolist() == [3, 1]


@given(st.integers(0, 999))
def test_auc_matches_scikit_learn_with_ties_and_untested_snps(seed):
    rng = np.random.default_rng(seed)
    labels, score = np.r_[1, 1, 1, np.zeros(9, int)], rng.integers(4, size=12).astype(float)
    found = stored(judge(labels, [[0], [1], [2]]), [Findings(np.where(score == 0, np.nan, score))])
    assert measure("auc", found).value == pytest.approx(roc_auc_score(labels, score))
    assert roc(found)[-1].value == 1


def test_size_adjusted_power_and_its_error_over_repeated_studies():
    rng, estimates, levels, gaps = np.random.default_rng(2), [], [], []
    for _ in range(150):
        null, effect = rng.normal(size=199), rng.normal(2, size=200)
        bar = twin_threshold(maxima(null), 0.05)
        estimates.append(measure("adjusted_power", maxima(effect), maxima(null)))
        levels.append(stats.norm.sf(bar.value))
        rival_twin = maxima(null + rng.normal(0, 0.3, 199))
        gaps.append(
            difference(estimates[-1], measure("adjusted_power", maxima(effect + rng.normal(0, 0.3, 200)), rival_twin))
        )
    assert abs(np.mean(levels) - 0.05) < 4 * stats.sem(levels)
    values = [each.value for each in estimates]
    exact = stats.beta(190, 10).expect(lambda level: stats.norm.sf(stats.norm.ppf(level) - 2))
    assert abs(np.mean(values) - exact) < 4 * stats.sem(values)
    # An SD from 150 studies has a relative error of 0.058. Without the threshold's share, the ratio would be 0.5.
    assert np.mean([each.mcse for each in estimates]) / np.std(values) == pytest.approx(1, abs=4 * 0.058)
    assert 1 - 4 * 0.058 < np.mean([each.mcse for each in gaps]) / np.std([each.value for each in gaps]) < 1.5


def test_too_few_null_replicates_give_no_threshold():
    assert twin_threshold(maxima(np.arange(18.0)), 0.05) is None
    assert twin_threshold(maxima(np.arange(19.0)), 0.05).value == 18


def test_a_rate_of_zero_has_the_exact_interval():
    assert Z * rate(np.zeros(200)).mcse == pytest.approx(stats.binomtest(0, 200).proportion_ci().high)


def test_an_untyped_snp_with_no_tag_ranks_at_chance_and_is_never_found():
    replicates = stored(judge([1, 0, 0, 0], [[0], []]), [z_tests(np.array([9.0, 1, 0.5, 0.2]))])
    assert measure("auc", replicates).value == (1 + 0.5) / 2
    assert measure("power", replicates).value == measure("matched_power", replicates, false_positives=2).value == 0.5


def test_labels_alone_make_signals():
    replicates = stored(judge([1, 1, 0, 0], []), [z_tests(np.array([9.0, 1, 0.5, 0.2]))])
    assert measure("power", replicates).value == 0.5
