"""The four regressions for a secondary phenotype, against outside fits and known answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from simstudy.data import Genotypes, Sample, Snps, Traits
from simstudy.inference.single_tests import select
from simstudy.methods.adapters import apply
from simstudy.methods.ipw import Ipw
from simstudy.methods.linear import StatusAdjusted, Unadjusted
from simstudy.methods.spreg import Spreg
from simstudy.settings import FitError, InputError
from simstudy.simulate.designs.secondary import Secondary

METHODS = {"unadjusted": Unadjusted, "status_adjusted": StatusAdjusted, "ipw": Ipw, "spreg": Spreg}
CORRECTED = [Ipw(), Ipw(test="pooled_score"), Ipw(test="wald"), Spreg(), Spreg(test="wald")]


def make(calls, traits, covariates, status, prevalence):
    calls, traits = calls.reshape(len(status), -1), traits.reshape(len(status), -1)
    genotypes = Genotypes(calls, Snps.numbered(calls.shape[1]))
    names = [f"trait{k}" for k in range(traits.shape[1])]
    return Sample(genotypes, Traits(traits, names), covariates, status=status.astype(np.int8), prevalence=prevalence)


def parts(sample):
    return sample.genotypes.read().copy(), sample.traits.values, sample.covariates, sample.status, sample.prevalence


def run(method, sample):
    return apply(method, sample, np.random.default_rng(0))


def numbers(findings):
    return np.array([findings.estimate, findings.se, findings.p_value])


def weights(status, prevalence):
    return np.where(status, prevalence / status.mean(), (1 - prevalence) / (1 - status.mean()))


def null_scans(rng, prevalence, direct, snps, traits):
    """Samples of 100 cases and 100 controls. The first trait and the first 8 SNPs act on disease."""
    calls, trait = rng.binomial(2, 0.2, (200_000, 8)), rng.standard_normal(200_000)
    liability = 1.5 * trait + direct * calls.sum(axis=1) + rng.logistic(size=len(trait))
    ill = liability > np.quantile(liability, 1 - prevalence)
    groups = np.flatnonzero(ill), np.flatnonzero(~ill)
    while True:
        rows = np.concatenate([rng.choice(group, 100, replace=False) for group in groups])
        others = (rng.random((2, 200, snps - 8)) < rng.uniform(0.05, 0.5, snps - 8)).sum(axis=0)
        values = np.column_stack([trait[rows], rng.standard_normal((200, traits - 1))])
        genotypes = np.hstack([calls[rows], others]).astype(np.int8)
        yield make(genotypes, values, rng.standard_normal((200, 3)), ill[rows], prevalence)


@pytest.fixture(scope="module")
def sample():
    return Secondary(prevalence=0.1).prepare(0)(np.random.default_rng(1))[0]


@pytest.fixture(scope="module")
def scan():
    return next(null_scans(np.random.default_rng(2), 0.1, 0.5, 20, 3))


def test_reference_fits(shared):
    table = pd.read_csv(shared / "reference" / "secondary_sample.tsv", sep="\t")
    columns = table.snp.to_numpy(np.int8), table.volume.to_numpy(), table.loc[:, "sex":].to_numpy(float)
    for fit in pd.read_csv(shared / "reference" / "secondary_fits.csv").itertuples():
        found = run(METHODS[fit.method](), make(*columns, table.status.to_numpy(), fit.prevalence))
        assert (found.estimate[0], found.se[0]) == pytest.approx((fit.estimate, fit.se), rel=2e-5)


def test_linear_methods_match_statsmodels(sample):
    snp, trait, covariates, status, prevalence = parts(sample)
    design = np.column_stack([snp, np.ones(len(snp)), covariates])
    for method, fit in [
        (Unadjusted(test="t"), sm.OLS(trait, design).fit()),
        (StatusAdjusted(test="t"), sm.OLS(trait, np.column_stack([design, status])).fit()),
        (Ipw(test="wald"), sm.WLS(trait, design, weights(status, prevalence)).fit(cov_type="HC0")),
    ]:
        assert numbers(run(method, sample))[:, 0] == pytest.approx([fit.params[0], fit.bse[0], fit.pvalues[0]], 1e-8, 0)


def test_ipw_score_tests_follow_their_definitions(sample):
    snp, trait, covariates, status, prevalence = parts(sample)
    w, design = weights(status, prevalence), sm.add_constant(covariates)
    x, r = (sm.WLS(values, design, w).fit().resid for values in (snp.astype(float), trait))
    leverage = w * np.einsum("ij,ji->i", design, np.linalg.solve(design.T * w @ design, design.T))
    squares = r**2 / (1 - leverage)
    pooled = np.where(status, squares[status == 1].mean(), squares[status == 0].mean())
    for test, variance in [("score", squares), ("pooled_score", pooled)]:
        z = abs(w * x @ r) / np.sqrt((w * x) ** 2 @ variance)
        assert run(Ipw(test=test), sample).p_value[0] == pytest.approx(2 * stats.norm.sf(z), 1e-7, 0)


def test_spreg_tends_to_status_adjusted_for_a_rare_disease(sample):
    rare = run(Spreg(test="likelihood_ratio"), replace(sample, prevalence=1e-7))
    limit = run(StatusAdjusted(test="t"), sample)
    assert rare.estimate == pytest.approx(limit.estimate, rel=1e-4)
    assert rare.p_value == pytest.approx(limit.p_value, rel=1e-3)


def test_toy_example_of_the_paper():
    """Section 5: x and y are unrelated given status, and their slope is 0.36 / 1.36 in the population."""
    rng = np.random.default_rng(3)
    status = np.arange(2000) < 1000
    x, y = 2 * status + rng.standard_normal((2, 2000))
    toy = make(x, y, np.empty((2000, 0)), status, 0.1)
    found = [run(method, toy) for method in (Unadjusted(), StatusAdjusted(), Ipw())]
    for each, slope in zip(found, [0.5, 0, 0.36 / 1.36], strict=True):
        assert each.estimate[0] == pytest.approx(slope, abs=3 * each.se[0])
    # Its weighted fit's standard error, 0.021, is what least squares gives without the sandwich.
    assert [each.se[0] for each in found[:2]] == pytest.approx([0.019, 0.022], rel=0.1)


@pytest.mark.parametrize("method", CORRECTED)
@given(power=st.integers(-9, 9), shift=st.floats(-1e4, 1e4))
def test_units_and_redundant_covariates_do_not_matter(sample, method, power, shift):
    snp, trait, covariates, status, prevalence = parts(sample)
    unit = 10.0**power
    covariates = np.column_stack([covariates / unit, covariates[:, 0], np.ones(len(snp))])
    changed = run(method, make(2 - snp, (trait + shift) * unit, covariates, status, prevalence))
    np.testing.assert_allclose(numbers(changed), numbers(run(method, sample)) * [[-unit], [unit], [1]], rtol=1e-4)


@pytest.mark.parametrize("method", CORRECTED)
def test_a_scan_equals_its_single_tests(scan, method, monkeypatch):
    monkeypatch.setattr("simstudy.methods.ipw._BLOCK_CELLS", 1)
    calls, traits, *rest = parts(scan)
    calls = np.tile(calls, 2)  # two blocks, and every SNP has a twin in perfect LD
    single = np.array([[numbers(run(method, make(snp, y, *rest)))[:, 0] for y in traits.T] for snp in calls.T])
    found = run(method.model_copy(update={"keep_below": 0.3}), make(calls, traits, *rest))
    assert found.trait.tolist() == single[..., 2].argmin(axis=1).tolist()
    np.testing.assert_allclose(numbers(found).T, single[np.arange(40), found.trait], rtol=1e-6)
    np.testing.assert_allclose(numbers(found.tests).T, single[found.tests.unit, found.tests.trait], rtol=1e-6)
    assert len(found.tests.unit) == np.count_nonzero(single[..., 2] <= 0.3)
    np.testing.assert_allclose(found.p_adjusted, np.minimum(120 * found.p_value, 1))


@pytest.mark.parametrize("method", CORRECTED)
def test_constant_snps_and_traits_are_untested(scan, method):
    calls, traits, covariates, *rest = parts(scan)
    calls[:, 0], calls[:, 1], calls[:, 2] = 1, -1, np.where(np.arange(200) % 2, 2, -1)
    sample = make(calls, traits[:, 0], np.column_stack([covariates, calls[:, 3]]), *rest)
    found = run(method, sample)
    assert np.isnan(found.p_value).tolist() == [True] * 4 + [False] * 16
    assert found.failed_fits == 0
    padded = run(method, replace(sample, traits=Traits(np.column_stack([np.ones(200), traits[:, 0]]), ["a", "b"])))
    np.testing.assert_allclose(padded.p_adjusted, found.p_adjusted, rtol=1e-6)


def test_missing_calls(sample):
    snp, *rest = parts(sample)
    called = np.arange(len(snp)) % 7 > 0
    gaps = make(np.where(called, snp[:, 0], np.int8(-1)), *rest)
    filled = make(np.where(called, snp[:, 0], snp[called].mean()), *rest)
    np.testing.assert_allclose(numbers(run(Ipw(), gaps)), numbers(run(Ipw(), filled)))
    for method, tolerance in (Spreg(test="likelihood_ratio"), 1e-7), (Spreg(), 0.05):
        found, expected = run(method, gaps), run(method, sample.take(np.flatnonzero(called)))
        np.testing.assert_allclose(numbers(found)[:2], numbers(expected)[:2])
        assert found.score == pytest.approx(expected.score, rel=tolerance)
        assert found.n.tolist() == [called.sum()]


@pytest.mark.parametrize("method", [*CORRECTED, StatusAdjusted()])
def test_each_trait_is_tested_on_the_subjects_who_have_it(scan, method):
    calls, traits, *rest = parts(scan)
    rng = np.random.default_rng(7)
    traits = np.where(rng.random(traits.shape) < [0.05, 0.1, 0.7], np.nan, traits)
    sample = make(calls, traits, *rest)
    found = run(method.model_copy(update={"keep_below": 1.0}), sample).tests
    for k, values in enumerate(traits.T):
        present = np.flatnonzero(~np.isnan(values))
        alone = run(method, make(calls, values, *rest).take(present))
        own = select(found, found.trait == k)
        assert own.n.tolist() == [len(present)] * 20
        np.testing.assert_allclose(numbers(own)[:2], numbers(alone)[:2], rtol=1e-8)
        np.testing.assert_allclose(own.score, alone.score, rtol=0.05)  # a shared scan fits the null model to all
    best = run(method.model_copy(update={"keep_below": 0.0}), sample)
    rows = [np.flatnonzero(found.unit == j)[found.p_value[found.unit == j].argmin()] for j in range(20)]
    np.testing.assert_allclose(numbers(best), numbers(select(found, np.array(rows))))


@pytest.mark.parametrize("method", [Spreg(), Spreg(test="wald")])
def test_a_failed_fit_gives_no_p_value(scan, method):
    calls, traits, covariates, status, prevalence = parts(scan)
    separating = traits[:, 0] + 20 * status
    with pytest.raises(FitError, match="separate"):
        run(method, make(calls[:, 0], separating, covariates, status, prevalence))
    separating[0] -= 20  # a case among the controls, so that only a SNP not called in that case fails
    separating[-1] += 20
    calls[[0, -1], 5] = -1
    found = run(method, make(calls, separating, covariates[:, :0], status, prevalence))
    assert found.failed_fits == 1
    assert np.flatnonzero(np.isnan(found.p_value)).tolist() == [5]


@pytest.mark.parametrize("carriers", [0, 1])
def test_spreg_fits_a_snp_that_only_one_group_carries(scan, carriers):
    calls, traits, covariates, status, prevalence = parts(scan)
    sample = make(calls[:, 8:] * (status == carriers)[:, None], traits[:, 1], covariates, status, prevalence)
    found = run(Spreg(), sample)
    assert found.failed_fits == 0
    assert found.p_adjusted.min() > 0.001


@pytest.mark.parametrize("method", [Ipw(), Spreg()])
def test_unusable_samples_are_refused(sample, method):
    with pytest.raises(InputError, match="prevalence"):
        run(method, replace(sample, prevalence=None))
    with pytest.raises(FitError, match="has 0 and 324"):
        run(method, replace(sample, status=np.zeros(324, np.int8)))
    with pytest.raises(FitError, match="too few"):
        run(method, replace(sample, covariates=np.random.default_rng(0).random((324, 322))))
    with pytest.raises(FitError, match="no trait varies"):
        run(method, replace(sample, traits=Traits(sample.covariates[:, 2:3], ["education"])))


@pytest.mark.parametrize(("prevalence", "direct"), [(0.2, 0), (0.01, 0.7)])
@pytest.mark.parametrize(("method", "traits", "count"), [(Ipw(), 1, 300), (Ipw(), 400, 100), (Spreg(), 1, 100)])
def test_default_tests_hold_the_family_wise_level(method, traits, count, prevalence, direct):
    scans = null_scans(np.random.default_rng(4), prevalence, direct, 385, traits)
    found = [run(method.scores_only(), next(scans)) for _ in range(count)]
    assert sum(each.failed_fits for each in found) == 0
    assert sum(np.nanmin(each.p_adjusted) <= 0.05 for each in found) <= stats.binom.isf(0.001, count, 0.05)
    if traits == 1:
        p_values = np.array([each.p_value for each in found])
        assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.006)
        assert np.sum(p_values[:, :8] < 0.05) <= stats.binom.isf(0.001, 8 * count, 0.05)


def test_published_ipw_test_does_not_hold_it():
    scans = null_scans(np.random.default_rng(5), 0.2, 0, 385, 400)
    assert sum(np.nanmin(run(Ipw(test="wald"), next(scans)).p_adjusted) <= 0.05 for _ in range(20)) >= 10


def test_spreg_converges_on_real_genotypes(shared):
    haplotypes = pd.read_csv(shared / "data" / "founders" / "hm3r2_chr19_5pop.hap.gz", sep=" ", header=None)
    alleles = haplotypes.to_numpy(np.int8)[::4].T
    calls = alleles[::2] + alleles[1::2]
    calls = calls[:, np.abs(calls.mean(axis=0) - 1) <= 0.9]
    rng = np.random.default_rng(6)
    trait = rng.standard_normal(len(calls))
    status = rng.random(len(calls)) < expit(-1.5 * trait)
    found = run(Spreg(), make(calls, 3000 + 600 * trait, rng.normal(75, 6, (len(calls), 2)), status, 0.1))
    assert found.failed_fits == np.isnan(found.p_value).sum() < calls.shape[1] / 1000
    assert np.nanmin(found.p_adjusted) > 0.001


def test_ipw_is_near_its_level_in_the_tail():
    scans = null_scans(np.random.default_rng(8), 0.1, 0.7, 385, 400)
    samples = [next(scans) for _ in range(30)]
    expected = 30 * 385 * 400 * 1e-4
    robust, score = (
        sum(len(Ipw(test=test, keep_below=1e-4)(each, None).tests.unit) for each in samples) / expected
        for test in ("robust", "score")
    )
    assert 0.75 < robust < 1.2
    assert score < 0.25


@pytest.mark.parametrize("direct", [0, 1.76])
def test_spreg_holds_its_level_on_a_trait_that_is_mostly_zero(direct):
    rng = np.random.default_rng(9)
    trait, snp = rng.exponential(3, 100_000) * (rng.random(100_000) < 0.05), rng.binomial(2, 0.15, 100_000)
    ill = rng.random(100_000) < expit(0.7 * trait + direct * (snp - 0.6) - 2.5)
    found = {"robust": [], "likelihood_ratio": []}
    for _ in range(300):
        rows = np.concatenate([rng.choice(np.flatnonzero(group), 100) for group in (ill, ~ill)])
        calls = snp[rows] if direct else rng.binomial(2, 0.02, (200, 10))
        sample = make(calls.astype(np.int8), trait[rows], np.empty((200, 0)), ill[rows], ill.mean())
        for test, p_values in found.items():
            p_values.extend(run(Spreg(test=test), sample).p_value)
    level = 0.05 if direct else 0.005
    most = stats.binom.isf(0.001, len(found["robust"]), level)
    assert np.sum(np.less(found["robust"], level)) <= most < np.sum(np.less(found["likelihood_ratio"], level))
