"""Missing values, outliers and unequal variances, against the same replicate without them."""

import numpy as np
import pytest
import statsmodels.api as sm

from simstudy.settings import InputError
from tests.simulate.estimators import causal, design_of, explained, replicates, residual_variance, within_error

BASE = {"traits.rois": 10, "traits.affected": 2, "sample.n": 4000}


def one(keys):
    return replicates(BASE | keys)[0]


def near_share(marked, share):
    return abs(marked.mean() - share) < 4 * np.sqrt(share * (1 - share) / marked.size)


@pytest.mark.parametrize(("by", "slopes"), [("random", [0, 0, 0]), ("status", [1, 0, 0]), ("site", [0, 0.5, 1])])
def test_values_are_missing_at_the_stated_odds(by, slopes):
    keys = {"traits.sites": 3, "sample.design": "case_control", "sample.n": 3000}
    faults = {"traits.missing": 0.2, "traits.missing_by": by, "traits.missing_odds_ratio": 4}
    (whole, _), (sample, truth) = one(keys), one(keys | faults)
    lost = np.isnan(sample.traits.values)
    assert np.array_equal(sample.traits.values[~lost], whole.traits.values[~lost])
    assert near_share(lost, 0.2) and truth.achieved["missing"] == lost.mean()
    predictors = sm.add_constant(np.c_[sample.status, sample.covariates[:, 2:]])
    fit = sm.Logit(lost.ravel(), predictors.repeat(10, axis=0)).fit(disp=0)
    assert (abs(fit.params[1:] - np.log(4) * np.array(slopes)) < 4 * fit.bse[1:]).all()
    if by != "random":
        assert truth.achieved["missing_log_odds_ratio"] == pytest.approx(np.log(4), abs=4 * fit.bse.max())


def test_failed_segmentations_lower_a_share_of_the_values():
    (whole, _), (sample, truth) = one({}), one({"traits.outliers": 0.02, "traits.outlier_size": 8})
    loss = (whole.traits.values - sample.traits.values) / residual_variance(
        whole.traits.values, whole.covariates
    ) ** 0.5
    assert near_share(loss != 0, 0.02) and truth.achieved["outliers"] == np.mean(loss != 0)
    assert within_error(loss[loss != 0], 8)


def test_missing_calls_are_the_same_in_the_sample_and_its_cohort():
    keys = {"sample.design": "case_control", "sample.n": 300}
    (whole, _), (sample, truth) = one(keys), one(keys | {"sample.missing_calls": 0.1, "traits.missing": 0.3})
    calls, cohort = sample.genotypes.read(), sample.cohort()
    assert np.array_equal(calls[calls >= 0], whole.genotypes.read()[calls >= 0])
    assert near_share(calls < 0, 0.1) and truth.achieved["missing_calls"] == np.mean(calls < 0)
    np.testing.assert_array_equal(cohort.genotypes.read()[:300], calls)
    np.testing.assert_array_equal(cohort.traits.values[:300], sample.traits.values)
    assert near_share(cohort.genotypes.read()[300:] < 0, 0.1) and near_share(np.isnan(cohort.traits.values[300:]), 0.3)


def test_sites_and_subpopulations_differ_in_noise_and_the_effect_keeps_its_size(inputs):
    keys = {"founders.labels": inputs["@other_labels.tsv"], "traits.ancestry_noise": {"north": 1.5}}
    drawn = replicates(BASE | keys | {"traits.sites": 2, "traits.site_noise": 2, "effect.size": 0.2}, 20)

    def sd_ratio(sample, truth, these):
        parts = [sample.take(np.flatnonzero(rows)) for rows in (these, ~these)]
        variances = [residual_variance(part.traits.values[:, ~truth.traits], part.covariates) for part in parts]
        return np.sqrt(np.mean(variances[0] / variances[1]))

    assert within_error([sd_ratio(s, t, s.covariates[:, 2] == 1) for s, t in drawn], 2)
    assert within_error([sd_ratio(s, t, s.covariates[:, 3] == 0) for s, t in drawn], 1.5)
    assert within_error([explained(causal(s, t), s.traits.values[:, t.traits], s) for s, t in drawn], 0.2)
    asked = design_of(BASE | keys | {"traits.sites": 2, "traits.site_noise": 2}).requested()
    for name in ("site_noise", "noise_in_north"):
        assert within_error([truth.achieved[name] for _, truth in drawn], asked[name])


def test_a_subpopulations_noise_reaches_disease(inputs):
    keys = {"founders.labels": inputs["@labels.tsv"], "traits.ancestry_noise": {"north": 3}, "sample.n": 10_000}
    sample, truth = one(keys)
    mean = sample.traits.values[:, truth.traits].mean(axis=1)
    score, south = (mean - mean.mean()) / mean.std(), sample.covariates[:, 2]
    fit = sm.Logit(sample.status, sm.add_constant(np.c_[score, score * south])).fit(disp=0)
    assert (abs(fit.params[1:] - [1.5, 0]) < 4 * fit.bse[1:]).all()


@pytest.mark.parametrize(("ancestry", "sites", "count"), [("labels", 3, 6), ("none", 3, 3), ("labels", 1, 2)])
def test_strata_are_the_sites_and_groups_that_the_analyst_knows(inputs, ancestry, sites, count):
    sample, _ = one({"founders.labels": inputs["@labels.tsv"], "traits.sites": sites, "sample.ancestry": ancestry})
    known = sample.covariates[:, 2:]
    assert len(np.unique(known, axis=0)) == len(np.unique(np.c_[known, sample.strata], axis=0)) == count
    assert len(np.unique(sample.strata)) == count


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"traits.missing": 0.1, "traits.missing_by": "site"}, "needs `sites` above 1"),
        ({"traits.missing": 0.1, "traits.kind": "visits"}, "traits.visits.missed"),
        ({"traits.outliers": 0.1, "traits.kind": "voxels"}, "not to voxels"),
        ({"traits.missing": 0.1, "traits.kind": "networks"}, "do not apply to networks"),
        ({"traits.ancestry_noise": {"YRI": 2}}, "one population"),
    ],
)
def test_faults_that_cannot_be_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        one(keys)
