from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pydantic import ValidationError

from simstudy.data import NULL, SIGNAL
from simstudy.methods.adapters import apply
from simstudy.methods.spreg import Spreg
from simstudy.settings import InputError
from simstudy.simulate.designs.secondary import Secondary

PUBLISHED = Path(__file__).parents[2] / "conf" / "published" / "kim2015.csv"


def draw(**settings):
    return Secondary(**settings).prepare(0)(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("quotas", "counts"), [({}, [180, 144]), ({"n": 1000}, [500, 500]), ({"n": 324, "cases": 24}, [300, 24])]
)
def test_people_are_drawn_until_both_quotas_are_full(quotas, counts):
    sample, truth = draw(sample=quotas)
    cohort = sample.cohort()
    assert np.bincount(sample.status).tolist() == counts
    assert (np.bincount(cohort.status) - counts).min() == 0
    assert sample.traits.values[-1] == cohort.traits.values[-1]
    assert sample.prevalence == cohort.status.mean() == truth.achieved["prevalence"]


@pytest.mark.parametrize(
    ("setup", "maf", "slope", "sd", "log_odds"),
    [(1, 0.27, -135, 625, [-2.68, 1.76, -4.6e-4]), (2, 0.45, -53, 590, [-0.73, -0.61, -3.3e-4])],
)
def test_the_cohort_follows_the_stated_models(setup, maf, slope, sd, log_odds):
    sample, truth = draw(setup=setup, phi=0.5, sample={"n": 40_000})
    cohort = sample.cohort()
    snp, trait = cohort.genotypes.imputed(), cohort.traits.values
    assert snp.mean() / 2 == pytest.approx(maf, abs=0.005)
    linear = sm.OLS(trait, sm.add_constant(np.hstack([snp, cohort.covariates]))).fit()
    assert np.all(np.abs(linear.params[1:] - [slope, 100, 0, 10, -30, 1.2]) < 4 * linear.bse[1:])
    assert linear.scale**0.5 == pytest.approx(sd, rel=0.01)
    logistic = sm.Logit(cohort.status, sm.add_constant(np.hstack([snp, trait]))).fit(disp=False)
    assert np.all(np.abs(logistic.params - log_odds) < 4 * logistic.bse)
    assert truth.effects.tolist() == [slope]


@pytest.mark.parametrize(
    "settings", [{"prevalence": 0.01}, {"prevalence": 0.6, "phi": 5}, {"prevalence": 0.1, "calibrated": False}]
)
def test_an_intercept_is_solved_for_the_prevalence(settings):
    sample, _ = draw(sample={"n": 10_000}, setup=2, **settings)
    assert sample.prevalence == pytest.approx(settings["prevalence"], rel=4 / 5000**0.5)


def test_the_twin_has_no_signal():
    assert not Secondary().is_null
    assert Secondary().twin() == Secondary(phi=0)
    alternative, null = draw()[1], draw(phi=0)[1]
    assert (alternative.labels.tolist(), len(alternative.signals)) == ([SIGNAL], 1)
    assert (null.labels.tolist(), len(null.signals), null.effects.tolist()) == ([NULL], 0, [0])


def test_impossible_quotas_are_refused():
    with pytest.raises(InputError, match=r"144 cases .* limit"):
        Secondary(prevalence=1e-6).prepare(0)
    with pytest.raises(ValidationError, match="no controls"):
        Secondary(sample={"n": 100, "cases": 100})


@pytest.mark.parametrize(("setup", "prevalence", "phi"), [(1, 0.1, 0.0), (1, 0.1, 0.5), (2, 0.23, 1.0)])
def test_spreg_is_unbiased_and_near_the_published_rate(setup, prevalence, phi):
    table = pd.read_csv(PUBLISHED, comment="#").set_index(["setup", "prevalence", "phi", "method", "alpha"])
    published = table.published[setup, prevalence, phi, "spreg", 0.05]
    design, rng, method = (
        Secondary(setup=setup, prevalence=prevalence, phi=phi),
        np.random.default_rng(1),
        Spreg(test="wald"),
    )
    replicate = design.prepare(0)
    fits = [apply(method, replicate(rng)[0], rng) for _ in range(1500)]
    estimate, se, p_value = np.array([(fit.estimate, fit.se, fit.p_value) for fit in fits])[..., 0].T
    assert np.mean(p_value <= 0.05) == pytest.approx(published, abs=4 * (published * (1 - published) / 1500) ** 0.5)
    assert estimate.mean() == pytest.approx(design.slope, abs=4 * estimate.std() / 1500**0.5)
    assert se.mean() == pytest.approx(estimate.std(), rel=4 / 3000**0.5)
