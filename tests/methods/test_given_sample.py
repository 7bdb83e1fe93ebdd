"""The subjects, prevalence and traits that the shared options give to a method."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from simstudy.data import Findings, Genotypes, Sample, Snps, Traits, VoxelGrid
from simstudy.methods.adapters import apply
from simstudy.methods.method import Method

TIMES = np.array([1, 1.5, 2, 4])


def make(shape, n=20, **layout):
    rng = np.random.default_rng(0)
    traits = Traits(rng.normal(size=(n, *shape)), list("abcdef"[: shape[-1]]), **layout)
    genotypes = Genotypes(rng.integers(3, size=(n, 2), dtype=np.int8), Snps.numbered(2))
    return Sample(genotypes, traits, rng.normal(size=(n, 1)), ["age"])


def given(sample, kind="vectors", **options):
    """The sample as a method that takes this kind of trait receives it."""
    seen = []

    class Recorder(Method):
        takes: ClassVar = (kind,)

        def __call__(self, sample, rng):
            seen.append(sample)
            return Findings(np.ones(2))

    apply(Recorder(**options), sample, np.random.default_rng(1))
    return seen[0]


@pytest.fixture
def visits():
    """The first three subjects miss the second visit, the first visit, and all but the first."""
    sample = make((4, 2), kind="visits", times=TIMES)
    values = sample.traits.values
    values[0, 1] = values[1, 0] = values[2, 1:] = np.nan
    return sample


def line(series):
    """The slopes and intercepts of one subject's visits (t, q)."""
    made = ~np.isnan(series[:, 0])
    return np.polyfit(TIMES[made], series[made], 1)


def test_the_whole_cohort_is_given_only_on_request():
    cohort = make((2,), n=50)
    sample = replace(cohort.take(np.arange(20)), cohort=lambda: cohort)
    assert np.array_equal(given(sample, subjects="cohort").traits.values, cohort.traits.values)
    assert np.array_equal(given(sample).traits.values, cohort.traits.values[:20])


@pytest.mark.parametrize(("shift", "assumed"), [(0, 0.2), (0.05, 0.25), (-0.05, 0.15)])
def test_the_shift_is_added_to_the_prevalence(shift, assumed):
    sample = replace(make((1,)), prevalence=0.2)
    assert given(sample, prevalence_shift=shift).prevalence == pytest.approx(assumed)


def test_a_shift_that_is_too_large_still_leaves_a_prevalence_on_its_side():
    sample = replace(make((1,)), prevalence=0.2)
    assert 0 < given(sample, prevalence_shift=-0.5).prevalence < 0.2
    assert 0.2 < given(sample, prevalence_shift=0.9).prevalence < 1


def test_slope_mean_and_first_use_the_visits_that_were_made(visits):
    values = visits.traits.values
    slopes = np.array([line(series)[0] for series in np.delete(values, 2, axis=0)])
    assert given(visits, visits="slope").traits.values == pytest.approx(slopes)
    assert given(visits, visits="mean").traits.values == pytest.approx(np.nanmean(values, axis=1))
    first = given(visits, visits="first")
    assert first.traits.values == pytest.approx(np.delete(values[:, 0], 1, axis=0))
    assert np.array_equal(first.covariates, np.delete(visits.covariates, 1, axis=0))


def test_only_missed_visits_are_filled_from_the_subjects_line(visits):
    expected = visits.traits.values.copy()
    for subject, visit in [(0, 1), (1, 0)]:
        slope, intercept = line(expected[subject])
        expected[subject, visit] = intercept + slope * TIMES[visit]
    expected[2, 1:] = expected[2, 0]
    assert given(visits, "visits").traits.values == pytest.approx(expected)


def test_a_summary_is_of_traits_that_were_adjusted_and_standardised():
    sample = make((3,))
    values = sample.traits.values
    values[:] = (values + values[:, :1] + sample.covariates * [5, 0, -2]) * [1, 10, 100]
    residuals = [sm.OLS(y, sm.add_constant(sample.covariates)).fit().resid for y in values.T]
    standardised = stats.zscore(np.column_stack(residuals))
    mean = standardised.mean(axis=1)
    assert given(sample, summary="mean").traits.values[:, 0] == pytest.approx(mean)

    component = given(sample, summary="component").traits.values[:, 0]
    assert abs(np.corrcoef(component, np.linalg.svd(standardised)[0][:, 0])[0, 1]) == pytest.approx(1)
    assert component @ mean > 0


def test_roi_averages_leave_out_the_voxels_of_no_roi():
    grid = VoxelGrid(np.ones((6, 1, 1), bool), np.eye(4), np.array([2, -1, 0, 2, 0, 2]), ["x", "empty", "z"])
    sample = make((6,), kind="voxels", grid=grid)
    values, averages = sample.traits.values, given(sample, voxels="rois").traits
    assert list(averages.names) == ["x", "z"]
    assert averages.values[:, 0] == pytest.approx(values[:, [2, 4]].mean(axis=1))
    assert averages.values[:, 1] == pytest.approx(values[:, [0, 3, 5]].mean(axis=1))


def test_each_link_of_a_network_keeps_its_name():
    sample = make((4, 4), kind="networks")
    values = sample.traits.values
    values += values.transpose(0, 2, 1).copy()
    links = given(sample, networks="links").traits
    assert len(links.names) == 6
    for name, column in zip(links.names, links.values.T, strict=True):
        first, second = map("abcd".index, name.split(":"))
        assert np.array_equal(column, values[:, first, second])
