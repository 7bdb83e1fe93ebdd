"""What a method is given in each permutation, and the p-values that follow from its scores."""

from dataclasses import replace
from itertools import islice
from typing import ClassVar

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.spatial.distance import cdist

from simstudy.data import Findings, Genotypes, Sample, Snps, Traits
from simstudy.inference import permutation
from simstudy.methods.adapters import apply
from simstudy.methods.method import Method
from simstudy.settings import FitError

N = 30


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    covariates = rng.normal(size=(N, 2))
    traits = Traits(covariates @ [[3, 1], [-2, 4]] + rng.normal(size=(N, 2)), ["a", "b"])
    genotypes = Genotypes(rng.uniform(0, 2, (N, 3)), Snps.numbered(3))
    return Sample(genotypes, traits, covariates, ["age", "size"], rng.integers(2, size=N, dtype=np.int8))


def permuted_samples(sample, scheme):
    seen = []

    class Recorder(Method):
        permutes: ClassVar = scheme

        def __call__(self, sample, rng):
            seen.append(sample)
            return Findings(np.ones(3))

    apply(Recorder(permutations=4), sample, np.random.default_rng(1))
    assert len(seen) == 5
    return seen[1:]


def order_of(shuffled, rows):
    """The permutation of `rows` that gives `shuffled`, which must exist."""
    order = cdist(shuffled, rows).argmin(axis=1)
    assert shuffled == pytest.approx(rows[order])
    assert sorted(order) == list(range(N))
    return order


def scripted(sample, observed, *permuted, **options):
    """The findings of a method that gives these scores in turn, and fails at each None."""
    answers = iter([observed, *permuted])

    class Scripted(Method):
        def __call__(self, sample, rng):
            answer = next(answers)
            if answer is None:
                raise FitError("no fit")
            return Findings(np.array(answer, float))

    return apply(Scripted(permutations=len(permuted), **options), sample, np.random.default_rng(2))


def test_freedman_lane_shuffles_residuals_with_the_status_and_keeps_the_fitted_values(sample):
    values = sample.traits.values
    fitted = np.column_stack([sm.OLS(y, sm.add_constant(sample.covariates)).fit().fittedvalues for y in values.T])
    orders = {tuple(range(N))}
    for permuted in permuted_samples(sample, "residuals"):
        order = order_of(permuted.traits.values - fitted, values - fitted)
        assert np.array_equal(permuted.status, sample.status[order])
        assert np.array_equal(permuted.covariates, sample.covariates)
        assert np.array_equal(permuted.genotypes.read(), sample.genotypes.read())
        orders.add(tuple(order))
    assert len(orders) == 5


def test_genotypes_are_shuffled_as_whole_rows_and_nothing_else_moves(sample):
    orders = {tuple(range(N))}
    for permuted in permuted_samples(sample, "genotypes"):
        orders.add(tuple(order_of(permuted.genotypes.read(), sample.genotypes.read())))
        assert np.array_equal(permuted.traits.values, sample.traits.values)
        assert np.array_equal(permuted.covariates, sample.covariates)
        assert np.array_equal(permuted.status, sample.status)
    assert len(orders) == 5


def orders(sample, scheme, count=200):
    """(count, n) the subject whose genotypes, or whose status, each subject is given."""
    ids = np.arange(len(sample))
    marked = replace(sample, genotypes=Genotypes(ids[:, None], Snps.numbered(1)), status=ids)
    permuted = islice(permutation.permuted_samples(marked, scheme, np.random.default_rng(1)), count)
    return np.array([each.genotypes.read()[:, 0] if scheme == "genotypes" else each.status for each in permuted])


@pytest.mark.parametrize("scheme", ["residuals", "genotypes"])
def test_subjects_are_exchanged_with_all_of_their_stratum_and_no_others(sample, scheme):
    strata = np.array([7, -1, 3] * 10)
    for subject, sources in enumerate(orders(replace(sample, strata=strata), scheme).T):
        assert set(sources) == set(np.flatnonzero(strata == strata[subject]))


@pytest.mark.parametrize("strata", [None, np.full(N, 4), np.arange(N)])
def test_one_stratum_or_only_tiny_ones_give_plain_permutations(sample, strata):
    rng = np.random.default_rng(1)
    assert np.array_equal(orders(replace(sample, strata=strata), "genotypes", 3), [rng.permutation(N) for _ in "abc"])


def test_ancestry_groups_in_the_covariates_split_the_sites():
    rng = np.random.default_rng(0)
    group, site = rng.choice(3, 200, p=[0.7, 0.2, 0.1]), rng.integers(2, size=200)
    components = rng.normal(size=(200, 5)) + 10 * np.eye(3, 5, -1)[group]
    genotypes, traits = Genotypes(np.zeros((200, 1)), Snps.numbered(1)), Traits(np.zeros((200, 1)), ["a"])
    sample = Sample(genotypes, traits, components, [f"PC{number}" for number in range(1, 6)], strata=site)
    cell = 2 * group + site
    for subject, sources in enumerate(orders(sample, "genotypes", 2000).T):
        assert set(sources) == set(np.flatnonzero(cell == cell[subject]))
    one_population = replace(sample, covariates=rng.normal(size=(200, 5)))
    assert np.array_equal(permutation.strata_of(one_population), site)
    assert np.array_equal(permutation.strata_of(replace(sample, covariate_names=list("abcde"))), site)


def test_a_missing_value_moves_with_its_row_of_residuals(sample):
    values = sample.traits.values.copy()
    values[[2, 11], 0] = np.nan
    design = sm.add_constant(sample.covariates)
    fitted = np.column_stack([sm.OLS(y, design, missing="drop").fit().predict(design) for y in values.T])
    sample = replace(sample, traits=Traits(values, ["a", "b"]), status=np.arange(N))
    permuted = next(permutation.permuted_samples(sample, "residuals", np.random.default_rng(0)))
    assert permuted.traits.values == pytest.approx(fitted + (values - fitted)[permuted.status], nan_ok=True)
    assert np.isnan(permuted.traits.values).sum() == 2


def test_p_values_count_the_data_as_one_permutation(sample):
    findings = scripted(sample, [5, 2, np.nan], [1, 6, 0], [1, 1, 3], [0, 3, 0], [1, 0, np.nan])
    assert findings.p_value == pytest.approx([1 / 5, 3 / 5, np.nan], nan_ok=True)
    assert findings.p_adjusted == pytest.approx([2 / 5, 4 / 5, np.nan], nan_ok=True)  # the maxima are 6, 3, 3 and 1


def test_a_failed_permutation_counts_against_the_data(sample):
    findings = scripted(sample, [9, 8, 7], None, [0, 0, 0], None, [0, 0, 0])
    assert findings.p_value == pytest.approx([3 / 5] * 3)
    assert findings.p_adjusted == pytest.approx([3 / 5] * 3)


@pytest.mark.parametrize("score", [0.3, 0.0, -0.3])
def test_a_tie_counts_against_the_data_even_if_rounding_breaks_it(sample, score):
    rounded_down = score - 1e-15 * abs(score)
    findings = scripted(sample, [score] * 3, [score] * 3, [rounded_down] * 3, [score - 1e-4] * 3)
    assert findings.p_value == pytest.approx([3 / 4] * 3)
    assert findings.p_adjusted == pytest.approx([3 / 4] * 3)


def test_the_false_discovery_rate_sets_each_score_against_the_permuted_scores_of_all_units(sample):
    findings = scripted(sample, [5, 2, 1], *[[3, 0, 0]] * 9, correction="fdr")
    assert findings.p_adjusted == pytest.approx([0.1, 0.4, 0.4])  # from 1, 11 and 12 of 30 scores
