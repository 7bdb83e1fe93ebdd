"""Real residuals as the noise, and real cohorts as the reference. Limits are four standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from simstudy import api
from simstudy.settings import InputError
from tests.simulate.estimators import causal, design_of, explained, replicates, within_error

ASEG = "data/brain/aomic_piop2/data-subcortical_type-aseg_measure-volume_hemi-both.tsv.gz"
THICKNESS = "data/brain/aomic_piop2/data-cortical_type-aparc_measure-thickness_hemi-{}.tsv.gz"


@pytest.fixture
def cohort(tmp_path):
    """150 subjects with a skewed ROI, one of few values and a normal one; and the keys that make them the noise."""
    rng = np.random.default_rng(0)
    age, shared = rng.uniform(20, 80, 150), rng.normal(size=150)
    rois = {
        "skewed": np.exp(0.5 * (shared + rng.normal(size=150))),
        "tied": 0.1 * rng.poisson(0.5, 150),
        "plain": 0.03 * age + shared,
    }
    table = pd.DataFrame(rois, index=pd.Index([f"s{number}" for number in range(150)], name="id"))
    table.to_csv(tmp_path / "rois.csv")
    pd.DataFrame({"age": age}, index=table.index).to_csv(tmp_path / "age.csv")
    table = pd.read_csv(tmp_path / "rois.csv", index_col=0).assign(age=age)
    return table, {"traits.reference": tmp_path / "rois.csv", "traits.noise": "reference", "traits.affected": 1}


def rows_of(values):
    return sorted(map(tuple, np.asarray(values).tolist()))


@pytest.mark.parametrize("copies", [1, 3])
def test_under_the_null_the_sample_is_the_cohort_with_its_covariates(cohort, copies, tmp_path):
    table, keys = cohort
    keys |= {"traits.covariates": tmp_path / "age.csv", "effect.size": 0, "sample.n": 150 * copies}
    [(sample, _)] = replicates(keys)
    assert rows_of(np.c_[sample.traits.values, sample.covariates]) == rows_of(np.tile(table, (copies, 1)))


def test_a_small_sample_holds_no_subject_twice_and_differs_between_replicates(cohort):
    first, second = (s.traits.values[:, 0] for s, _ in replicates(cohort[1] | {"effect.size": 0, "sample.n": 100}, 2))
    assert len(set(first)) == 100
    assert set(first) != set(second)


def test_effects_sites_and_disease_act_on_real_residuals(cohort):
    keys = cohort[1] | {"effect.size": 0.15, "traits.sites": 3, "traits.site_sd": 1, "sample.n": 1500}
    drawn = replicates(keys, 30)
    assert within_error([explained(causal(s, t), s.traits.values[:, t.traits], s) for s, t in drawn], 0.15)
    assert within_error([explained(causal(s, t), s.traits.values[:, ~t.traits], s) for s, t in drawn], 0)
    slopes = []
    for sample, truth in drawn:
        sites = sm.add_constant(sample.covariates[:, 2:])
        true = sm.OLS(sample.traits.values[:, truth.traits][:, 0], sites).fit().resid
        slopes.append(sm.Logit(sample.status, sm.add_constant(true / true.std())).fit(disp=0).params[1])
    assert within_error(slopes, 1.5)


def test_the_aseg_table_keeps_its_zeros_and_quantiles(shared):
    real = pd.read_csv(shared / ASEG, sep="\t", index_col=0)
    keys = {"traits.reference": shared / ASEG, "traits.noise": "reference", "effect.size": 0, "sample.n": 4 * 226}
    [(sample, _)] = replicates(keys)
    ours = pd.DataFrame(sample.traits.values, columns=list(sample.traits.names))
    assert (ours["5th-Ventricle"] == 0).mean() == (real["5th-Ventricle"] == 0).mean() > 0.9
    assert "Left-WM-hypointensities" not in ours
    levels = [0.01, 0.5, 0.99]
    quantiles = [np.quantile(table, levels, axis=0, method="inverted_cdf") for table in (ours, real[ours.columns])]
    np.testing.assert_allclose(*quantiles)
    rare = keys | {"traits.affected": ["non-WM-hypointensities"], "sample.n": 20}
    assert all(truth.achieved["variance_explained"] == 0 for _, truth in replicates(rare, 5))


def test_the_reference_may_be_several_tables_and_wildcards(shared):
    paths = [shared / THICKNESS.format(side) for side in ("lh", "rh")]
    [(sample, _)] = replicates({"traits.reference": paths, "traits.columns": "*insula*", "traits.affected": 1})
    assert sample.traits.names == ["lh_insula_thickness", "rh_insula_thickness"]
    [(sample, _)] = replicates({"traits.reference": paths})
    assert len(sample.traits.names) == 68  # without eTIV, the brain's volume and the hemispheres' means
    assert "without summary columns" in design_of({"traits.reference": paths}).describe()


def test_missing_cells_take_the_values_of_similar_subjects(tmp_path):
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(2 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 30))).add_prefix("roi")
    holed = whole.mask(rng.random(whole.shape) < 0.05).assign(sparse=np.where(rng.random(400) < 0.5, 1.0, np.nan))
    holed["sparse"] *= rng.normal(size=400)
    holed.to_csv(tmp_path / "holed.csv", index_label="id")
    keys = {"traits.reference": tmp_path / "holed.csv", "traits.noise": "reference", "effect.size": 0, "sample.n": 400}
    values = replicates(keys)[0][0].traits.values
    assert values.shape == (400, 30)
    assert len(set(rows_of(values))) == 400 > 3 * len(holed.iloc[:, :30].dropna())
    assert np.isin(values[:, 0], holed.roi0).all()
    assert np.corrcoef(values.T).mean() == pytest.approx(whole.corr().mean(axis=None), abs=0.01)  # a mean gives -0.04


def test_the_page_has_both_sets_of_quantiles(cohort, tmp_path):
    table, keys = cohort
    keys |= {"founders.snps": 120, "evolution.engine": "resample", "effect.size": 0, "sample.n": 150}
    (tmp_path / "study.yaml").write_text("methods: [mulm]\nreplicates: 2\nadjusted: false\n")
    results = api.run(tmp_path / "study.yaml", keys | {"out": tmp_path / "run", "workers": 1})
    scaled = ((table - table.mean()) / table.std(ddof=0)).drop(columns="age").to_numpy()
    row = results.achieved.set_index("quantity").loc["quantile_0.99"]
    assert row.requested == pytest.approx(np.sort(scaled, axis=None)[445]) == pytest.approx(row.achieved)
    shown = (tmp_path / "run" / "tables" / "quantiles.md").read_text()
    assert shown.count(f"{row.requested:.2f}") == 2


@pytest.mark.parametrize(("ancestry", "valid"), [("none", False), ("components", True)])
def test_ancestry_confounds_in_founders_without_labels(shared, ancestry, valid):
    keys = {"founders.path": shared / "data/scan/hm3_genomewide_thinned_957.bed", "sample.ancestry": ancestry}
    drawn = replicates(keys | {"traits.rois": 1, "traits.ancestry_shift": 1, "effect.size": 0}, 25)
    assert within_error([np.mean(api.fit("mulm", sample).p_value <= 0.05) for sample, _ in drawn], 0.05) == valid
    sample, truth = drawn[0]
    assert sample.strata is None
    assert not [name for name in sample.covariate_names if name.startswith("ancestry")]
    expected = 2 * truth.null_snps.frequency[truth.null_snps.group]
    calls = sample.genotypes.imputed()
    slope = sm.OLS((calls - calls.mean(axis=0)).ravel(), (expected - expected.mean(axis=0)).ravel()).fit()
    assert slope.params[0] == pytest.approx(1, abs=4 * slope.bse[0])
    assert slope.bse[0] < 0.05


def test_what_a_plasmode_cannot_give_is_refused(cohort, shared, tmp_path):
    table, keys = cohort
    pd.DataFrame(np.random.default_rng(0).normal(size=(20, 25))).add_prefix("r").to_csv(tmp_path / "wide.csv")
    table[["age"]].rename(index=str.upper).to_csv(tmp_path / "others.csv")
    unlabelled = {"founders.path": shared / "data/scan/hm3_genomewide_thinned_957.bed", "traits.ancestry_shift": 1}
    for wrong, message in [
        ({"traits.reference": None}, "noise=reference needs a `reference` table"),
        ({"traits.reference": tmp_path / "wide.csv"}, "copies of 20 subjects cannot fill 25 ROIs"),
        ({"traits.covariates": tmp_path / "others.csv"}, r"others.csv: none of its .* is in traits.reference \("),
        ({"traits.columns": ["amygdala"]}, "rois.csv: no column 'amygdala'"),
        ({"disease.status": "tied"}, "write 0 for a control and 1 for a case"),
        (unlabelled, "sample.ancestry: the founders have no labels"),
    ]:
        with pytest.raises(InputError, match=message):
            replicates(keys | wrong)
