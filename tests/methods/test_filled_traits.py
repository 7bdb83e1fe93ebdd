"""Methods that take all traits at once keep the subjects who lack a few."""

from dataclasses import replace

import numpy as np
import pytest

from simstudy import api
from simstudy.data import Genes, Genotypes, Sample, Snps, Traits
from simstudy.methods.adapters import adapt, describe
from simstudy.methods.mostest import Mostest
from simstudy.settings import InputError

CORRELATION = 0.7 + 0.3 * np.eye(6)


def draw(n, share):
    """Six correlated traits in different units, of which each subject lacks at most three."""
    rng = np.random.default_rng(3)
    age, units = rng.normal(size=(n, 1)), 10.0 ** np.arange(6)
    noise = rng.multivariate_normal(np.zeros(6), CORRELATION, n)
    missing = rng.random((n, 6)) < share
    missing[missing.sum(axis=1) > 3] = False
    traits = Traits(np.where(missing, np.nan, (5 + 2 * age + noise) * units), list("abcdef"))
    genotypes = Genotypes(rng.binomial(2, 0.3, (n, 4)).astype(np.int8), Snps.numbered(4))
    return Sample(genotypes, traits, age, genes=Genes(np.array(["g"]), [np.arange(4)])), noise, units


def test_filled_values_are_the_conditional_means():
    sample, noise, units = draw(4000, 0.1)
    missing = np.isnan(sample.traits.values)
    expected = noise.copy()
    for row, gaps in zip(expected, missing, strict=True):
        row[gaps] = CORRELATION[gaps][:, ~gaps] @ np.linalg.solve(CORRELATION[~gaps][:, ~gaps], row[~gaps])
    filled = adapt(Mostest(), sample)[0].traits.values
    np.testing.assert_array_equal(filled[~missing], sample.traits.values[~missing])
    errors = (filled / units - 5 - 2 * sample.covariates - expected)[missing]
    assert np.sqrt(np.mean(errors**2)) < 0.05  # the covariates alone would leave 0.8


@pytest.mark.parametrize(
    ("method", "options"),
    [("mostest", {}), ("mdmr", {}), ("srrr", {}), ("lasso", {}), ("mulm", {"summary": "component"})],
)
def test_only_subjects_who_lack_over_half_are_left_out(method, options):
    sample, _, _ = draw(80, 0.1)
    sample.traits.values[:3, :4] = np.nan
    findings = api.fit(method, sample, **options)
    assert set(findings.n) == {77}
    np.testing.assert_allclose(findings.score, api.fit(method, sample.take(np.arange(3, 80)), **options).score)
    assert np.isfinite(findings.score).all()


@pytest.mark.parametrize(("method", "options"), [("skat", {}), ("lasso", {"summary": "none"})])
@pytest.mark.parametrize("traits", [1, 6])
def test_a_method_that_tests_each_trait_alone_gets_nothing_filled(method, options, traits):
    sample, _, _ = draw(80, 0.2)
    sample = replace(sample, traits=Traits(sample.traits.values[:, :traits], sample.traits.names[:traits]))
    findings = api.fit(method, sample, **options)
    best = 0 if findings.trait is None else findings.trait[0]
    assert findings.n[0] == np.isfinite(sample.traits.values[:, best]).sum() < 80


def test_the_steps_say_what_was_done_and_empty_traits_do_not_count():
    sample, _, _ = draw(80, 0.1)
    values = sample.traits.values
    values[:, :3], values[:, 3], values[0, 4:] = np.nan, 1, np.nan
    assert describe(Mostest(), sample) == (
        "6 traits; subjects who lack over half of the traits left out; "
        "missing values filled from the covariates and the subject's other traits"
    )
    rest = replace(sample, traits=Traits(values[:, 3:], list("def")))
    np.testing.assert_allclose(api.fit("mostest", sample).score, api.fit("mostest", rest).score)
    values[:] = np.nan
    with pytest.raises(InputError, match="half of the traits"):
        api.fit("mostest", sample)
