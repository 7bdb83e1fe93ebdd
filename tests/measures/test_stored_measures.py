"""A run's summary against the definitions of docs/measures.md, worked out from the scores that each method gave."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from simstudy import api

R, TWINS, SNPS, SIGNALS, ALPHA = 60, 70, 12, 2, 0.05

# The subjects' trait values serve as the SNPs' z statistics.
SOURCE = """
import numpy as np
from scipy.stats import norm
from simstudy.data import NULL, SIGNAL, Findings, Genotypes, Sample, Snps, Traits, Truth

def generate(rng, shift):
    causal = np.arange(12) < 2
    z = shift * causal + rng.normal(size=12)
    sample = Sample(Genotypes(np.eye(12), Snps.numbered(12)), Traits(z[:, None], ["z"]), np.empty((12, 0)))
    effects = np.where(np.arange(12) == 0, shift, np.nan)
    return sample, Truth(np.where(causal, SIGNAL, NULL), [np.array([0]), np.array([1])], effects=effects)

def z_test(sample, rng, step=None, fails_above=None):
    z = sample.traits.values[:, 0]
    if fails_above and z[-1] > fails_above:
        raise ValueError("no fit")
    if step:
        z = step * np.round(z / step)
    return Findings(z, p_value=norm.sf(z), estimate=z, se=np.full(12, np.exp(z[5] / 2)), selected=z > 1)
"""
METHODS = {"exact": {}, "tied": {"step": 1}, "fragile": {"fails_above": 0.6}}

each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    study = {
        "generator": "own.py:generate",
        "parameters": {"shift": 2.5},
        "twin": {"shift": 0},
        "methods": list(METHODS),
        "method": {name: {"target": "own.py:z_test", **options} for name, options in METHODS.items()},
        "replicates": R,
        "null_replicates": TWINS,
        "false_positives": 1,
    }
    (folder / "own.py").write_text(SOURCE)
    (folder / "z_tests.yaml").write_text(json.dumps(study))
    return folder / "out"


@pytest.fixture(scope="module")
def results(out):
    return api.run(out.parent / "z_tests.yaml", ["parameters.shift=0,2.5", f"out={out}", "workers=1"], page=False)


@pytest.fixture(scope="module")
def scores(results, out):
    """Gives a method's scores (replicates, SNPs). Those of a failed replicate are all -inf."""
    stores = {twins: api.load_store(out, twins=twins).query("own") for twins in (False, True)}

    def read(method, shift=2.5, twins=False):
        rows = stores[twins]
        rows = rows[(rows.method == method) & (rows["parameters.shift"] == shift)].sort_values("replicate")
        assert len(rows) == (TWINS if twins else R)
        return np.array([score if np.ndim(score) else np.full(SNPS, -np.inf) for score in rows.score])

    return read


def reported(results, method, measure, shift=2.5):
    rows = results.summary
    (row,) = rows[
        (rows.method == method) & (rows.measure == measure) & (rows["parameters.shift"] == shift)
    ].itertuples()
    return row


def assert_mean(row, values):
    assert (row.estimate, row.mcse) == pytest.approx((np.mean(values), stats.sem(values)))


def discoveries(z):
    return stats.norm.sf(z) <= ALPHA / SNPS


def threshold(maxima):
    """The 68th smallest of 70, since 0.95 * 71 is 67.45."""
    return np.sort(maxima)[..., 67]


def bootstrapped_power(z, twin):
    """Size-adjusted power in bootstrap samples of the twin, which are the same in every call."""
    samples = np.random.default_rng(0).choice(twin.max(axis=1), (4000, TWINS))
    return (z[:, :SIGNALS, None] > threshold(samples)).mean(axis=(0, 1))


@each_method
def test_power_and_false_discovery_rate(results, scores, method):
    found = discoveries(scores(method))
    assert_mean(reported(results, method, "power"), found[:, :SIGNALS].mean(axis=1))
    false_share = found[:, SIGNALS:].sum(axis=1) / np.maximum(found.sum(axis=1), 1)
    assert reported(results, method, "fdr").estimate == pytest.approx(false_share.mean())


@each_method
def test_error_rates_are_a_null_scenarios_own_and_otherwise_the_twins(results, scores, method):
    for shift, z in [(0, scores(method, 0)), (2.5, scores(method, twins=True))]:
        assert_mean(reported(results, method, "type1", shift), (stats.norm.sf(z) <= ALPHA).mean(axis=1))
        fwer = reported(results, method, "fwer", shift)
        assert (fwer.estimate, fwer.replicates) == pytest.approx((discoveries(z).any(axis=1).mean(), len(z)))


@each_method
def test_adjusted_power_is_the_share_of_signals_above_the_twins_threshold(results, scores, method):
    bar = threshold(scores(method, twins=True).max(axis=1))
    expected = np.mean(scores(method)[:, :SIGNALS] > bar)
    assert reported(results, method, "adjusted_power").estimate == pytest.approx(expected)


@each_method
def test_adjusted_fwer_is_the_share_of_fresh_null_replicates_above_it(results, scores, method):
    fresh, twin = scores(method, 0), scores(method, 0, twins=True)
    assert not np.array_equal(fresh, twin[:R])
    expected = np.mean(fresh.max(axis=1) > threshold(twin.max(axis=1)))
    assert reported(results, method, "adjusted_fwer", 0).estimate == pytest.approx(expected)


def test_the_error_of_adjusted_power_includes_the_thresholds_own(results, scores):
    z, twin = scores("exact"), scores("exact", twins=True)
    within = stats.sem((z[:, :SIGNALS] > threshold(twin.max(axis=1))).mean(axis=1))
    added = np.sqrt(reported(results, "exact", "adjusted_power").mcse ** 2 - within**2)
    assert added == pytest.approx(bootstrapped_power(z, twin).std(), rel=0.2)  # 400 bootstrap samples: about 4 errors


@each_method
def test_ranking_with_ties_and_failures(results, scores, method):
    z = scores(method)
    causal = np.arange(SNPS) < SIGNALS
    assert_mean(reported(results, method, "auc"), [roc_auc_score(causal, stats.rankdata(row)) for row in z])
    rivals = (z[:, None, SIGNALS:] >= z[:, :SIGNALS, None]).sum(axis=2)
    assert_mean(reported(results, method, "matched_power"), (rivals <= 1).mean(axis=1))


@each_method
def test_support_where_a_failed_fit_selects_nothing(results, scores, method):
    selected = scores(method) > 1
    assert_mean(reported(results, method, "support_sensitivity"), selected[:, :SIGNALS].mean(axis=1))
    assert_mean(reported(results, method, "support_specificity"), 1 - selected[:, SIGNALS:].mean(axis=1))


def test_estimation_leaves_failures_out_and_the_failure_rate_counts_them(results, scores):
    z = scores("fragile")
    failed = np.isinf(z[:, 0])
    assert_mean(reported(results, "fragile", "failure_rate"), failed)
    error, se = z[~failed, 0] - 2.5, np.exp(z[~failed, 5] / 2)
    bias = reported(results, "fragile", "bias")
    assert_mean(bias, error)
    assert (bias.replicates, bias.failed) == (R, failed.sum())
    assert_mean(reported(results, "fragile", "coverage"), abs(error) <= stats.norm.isf(0.025) * se)
    assert reported(results, "fragile", "empirical_se").estimate == pytest.approx(error.std(ddof=1))
    model_se, root_mean_square = reported(results, "fragile", "model_se"), np.sqrt(np.mean(se**2))
    assert model_se.estimate == pytest.approx(root_mean_square)
    assert model_se.mcse == pytest.approx(stats.sem(se**2) / (2 * root_mean_square))


def test_inflation_is_the_median_chi_square_over_its_expectation(results, scores):
    median_p = np.median(stats.norm.sf(scores("exact", 0)))
    expected = stats.chi2.isf(median_p, 1) / stats.chi2.median(1)
    inflation = reported(results, "exact", "inflation", 0)
    assert inflation.estimate == pytest.approx(expected, rel=1e-4)
    of_a_median = 1 / (2 * stats.chi2.pdf(stats.chi2.median(1), 1) * np.sqrt(R * SNPS))
    assert inflation.mcse == pytest.approx(of_a_median / stats.chi2.median(1), rel=0.5)  # itself known to about 15%


def test_the_roc_curve_of_a_failed_replicate_is_the_diagonal(results, scores):
    z = scores("fragile")
    outranked_by = (z[:, None, SIGNALS:] > z[:, :SIGNALS, None]).mean(axis=2)
    curve = results.roc.query("method == 'fragile' and unit == 'snp'")
    assert len(curve) > 10
    for point in curve.itertuples():
        found = (outranked_by <= point.false_positive_rate + 1e-9).mean(axis=1)
        expected = np.where(np.isinf(z[:, 0]), point.false_positive_rate, found)
        assert point.true_positive_rate == pytest.approx(expected.mean())


def test_a_paired_difference_has_the_interval_of_the_paired_t_test(results, scores):
    first, second = (discoveries(scores(method))[:, :SIGNALS].mean(axis=1) for method in ("exact", "fragile"))
    (row,) = results.paired.query("method == 'exact' and versus == 'fragile' and measure == 'power'").itertuples()
    assert row.difference == pytest.approx(np.mean(first - second))
    assert (row.lower, row.upper) == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval(0.95)))


def test_paired_adjusted_powers_share_their_bootstrap_samples(results, scores):
    found, redrawn = [], []
    for method in ("exact", "fragile"):
        z, twin = scores(method), scores(method, twins=True)
        found.append((z[:, :SIGNALS] > threshold(twin.max(axis=1))).mean(axis=1))
        redrawn.append(bootstrapped_power(z, twin))
    rows = results.paired.query("method == 'exact' and versus == 'fragile' and measure == 'adjusted_power'")
    added = np.sqrt(rows.mcse.item() ** 2 - stats.sem(found[0] - found[1]) ** 2)
    assert added == pytest.approx(np.std(redrawn[0] - redrawn[1]), rel=0.2)
