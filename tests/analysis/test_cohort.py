import nibabel
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from simstudy.settings import InputError


def test_subjects_are_matched_by_id_and_the_rest_explained(files):
    table = files.table.copy()
    table.loc["stranger"] = 1.0
    table.loc["s1"] = np.nan
    files.save(table.drop("s0").iloc[::-1])
    ages = pd.DataFrame({"age": np.where(np.arange(60) == 2, np.nan, np.arange(60))}, files.table.index)
    cohort = files.analyze(covariates=files.save(ages.sample(frac=1, random_state=0), "ages.csv")).cohort
    assert dict(cohort.subjects.query("excluded != ''").to_numpy()) == {
        "s0": "not in traits.csv",
        "s1": "every trait is missing",
        "s2": "covariate 'age' is missing",
        "stranger": "not in g.bed",
    }
    np.testing.assert_array_equal(cohort.sample.traits.values, files.table[3:])
    np.testing.assert_array_equal(cohort.sample.covariates[:, 0], np.arange(3, 60))
    np.testing.assert_array_equal(cohort.sample.genotypes.read(), files.calls[3:])


def test_subjects_who_lack_some_traits_are_kept_unless_a_rate_is_asked_for(files):
    table = files.table.assign(third=np.arange(60.0), flat=1.0)
    table.iloc[0, :2], table.iloc[1, 2], table.iloc[2, 3] = np.nan, np.nan, np.nan
    files.save(table)
    np.testing.assert_array_equal(files.sample().traits.values, table.iloc[:, :3])
    np.testing.assert_array_equal(files.sample(qc={"subject_trait_rate": 0.75}).traits.values, table.iloc[1:, :3])
    np.testing.assert_array_equal(files.sample(qc={"subject_trait_rate": 1}).traits.values, table.iloc[3:, :3])


def test_duplicate_ids_and_an_empty_overlap_are_errors(files):
    files.save(files.table.rename({"s1": "s0"}))
    with pytest.raises(InputError, match=r"traits\.csv: duplicate subject ID 's0'"):
        files.analyze()
    files.save(files.table.add_prefix("sub-", axis=0))
    with pytest.raises(InputError, match=r"none of its subject IDs \('sub-s0'.* genotypes \('s0'"):
        files.analyze()


def test_columns_with_other_roles_are_not_traits(files):
    files.save(files.table.assign(age=np.arange(60), status=np.arange(60) % 2, note="fine", empty=np.nan, flat=1))
    sample = files.sample(covariate_columns="age")
    assert (sample.traits.names, sample.covariate_names, sample.status.sum()) == (["volume", "area"], ["age"], 30)
    assert files.sample(traits=["AR*", "volume"]).traits.names == ["area", "volume"]
    both = files.save(files.table, "both.csv")
    assert files.sample(phenotypes=both, covariates=both, traits="volume").covariate_names == ["area"]
    with pytest.raises(InputError, match="no column 'volumes'"):
        files.analyze(traits="volumes")
    with pytest.raises(InputError, match="'note' is text"):
        files.analyze(traits="note")


def test_traits_with_far_outliers_are_named(files):
    first = np.arange(60) == 0
    files.save(files.table.assign(coded=files.table["area"].mask(first, -999), mostly_zero=first * 1.0))
    assert any(note.endswith("for missing: 'coded', 'mostly_zero'.") for note in files.analyze().cohort.notes)


def test_several_tables_are_joined(files):
    left = files.save(files.table[["volume"]].assign(eTIV=np.arange(60)), "lh.csv")
    right = files.save(files.table[["area"]].assign(eTIV=np.arange(60)).iloc[::-1], "rh.csv")
    sample = files.sample(phenotypes=[left, right], covariate_columns="eTIV")
    np.testing.assert_array_equal(sample.traits.values, files.table)
    files.save(files.table[["volume"]] + 1, "rh.csv")
    with pytest.raises(InputError, match="'volume', with different values"):
        files.analyze(phenotypes=[left, right])


def test_numbered_sites_as_factors(files):
    sites = files.save(pd.DataFrame({"site": [1, 2, "2b"] * 20}, files.table.index), "sites.csv")
    assert files.sample(covariates=sites, factors="site").covariate_names == ["site=2", "site=2b"]


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        ([0, 1], {}),
        ([1.0, 2.0], {}),
        (["Control", "case"], {}),
        ([1, 0], {"case": 0}),
        (["CN", "AD"], {"case": "ad"}),
        (["CN", "AD", "MCI"], {"case": "AD", "control": "CN"}),
    ],
)
def test_codes_of_disease_status(labels, settings, files):
    files.save(files.table.assign(dx=labels * (60 // len(labels))))
    sample = files.sample(status="dx", **settings)
    assert sample.status.tolist() == [0, 1] * (60 // len(labels))
    assert sample.traits.names == ["volume", "area"]


def test_zero_is_a_missing_status_only_in_plink_files(files):
    table = files.table.assign(dx=[0, 1, 2] * 20)
    files.save(table)
    with pytest.raises(InputError, match="name the cases"):
        files.analyze(status="dx")
    with pytest.raises(InputError, match="name the controls"):
        files.analyze(status="dx", case=2)
    files.save(table.rename_axis("IID"))
    assert files.sample(status="dx").status.tolist() == [0, 1] * 20


def test_long_and_wide_visits_agree(files):
    values = np.random.default_rng(0).normal(size=(60, 3, 2))
    values[4, 1] = np.nan
    visits = {
        label: pd.DataFrame(values[:, at], files.table.index, ["a", "b"])
        for at, label in enumerate(["bl", "m06", "m12"])
    }
    long = pd.concat(table.assign(VISCODE=label) for label, table in visits.items()).dropna()
    wide = pd.concat([table.add_suffix(f"_{label}") for label, table in visits.items()], axis=1)
    for table, settings in (long.sample(frac=1, random_state=0), {}), (wide, {"visits": ["m12", "bl", "m06"]}):
        traits = files.sample(phenotypes=files.save(table), **settings).traits
        assert (traits.kind, traits.names, traits.times.tolist()) == ("visits", ["a", "b"], [0, 6, 12])
        np.testing.assert_array_equal(traits.values, values)
    for change, cause in ({"m06": "m12"}, "duplicate subject ID 's0 at VISCODE 12'"), ({"m12": "y1"}, "are unclear"):
        with pytest.raises(InputError, match=cause):
            files.analyze(phenotypes=files.save(long.replace(change)))


def test_images_as_one_file_or_one_per_subject(files):
    def save(name, values):
        nibabel.save(nibabel.Nifti1Image(values.astype(np.float32), np.diag([2, 2, 2, 1.0])), files.folder / name)
        return files.folder / name

    images = np.random.default_rng(0).normal(size=(3, 2, 2, 60)).astype(np.float32)
    images[1, 0, 0] += 3 * files.calls[:, 7]
    images[2, 1, 1, 5] = np.nan
    atlas = save("atlas.nii", np.array([0, 17, 53]).repeat(4).reshape(3, 2, 2))
    files.save(files.table.iloc[::-1, :0])
    for subject, name in enumerate(files.ids):
        save(f"sub-{name}_gm.nii", images[..., subject])
    for source in save("all.nii.gz", images[..., ::-1]), files.folder / "sub-*_gm.nii":
        analysis = files.analyze(images=source, atlas=atlas)
        traits = analysis.cohort.sample.traits
        np.testing.assert_array_equal(traits.values, images[1:].reshape(8, 60)[:7].T)
        assert (traits.grid.mask.sum(), traits.grid.roi.tolist()) == (7, [0, 0, 0, 0, 1, 1, 1])
        assert analysis.results.nlargest(1, "score")[["unit", "trait"]].to_numpy().tolist() == [["snp7", "x2_y0_z0"]]
    means = files.sample(images=source, atlas=atlas, roi_means=True, phenotypes=[]).traits
    assert means.names == ["roi17", "roi53"]
    np.testing.assert_allclose(means.values, np.nanmean(images[1:], axis=(1, 2)).T, atol=1e-6)
    with pytest.raises(InputError, match="has 59 volumes for 60 subjects"):
        files.analyze(images=save("short.nii", images[..., 1:]), atlas=atlas)


def test_networks_as_one_archive_or_one_matrix_per_subject(files):
    matrices = np.array([np.corrcoef(series) for series in np.random.default_rng(0).normal(size=(60, 3, 9))])
    names, folder = ["a", "b", "c"], files.folder / "matrices"
    np.savez(files.folder / "all.npz", id=files.ids[::-1], covariance=matrices[::-1], roi=names)
    folder.mkdir()
    for name, matrix in zip(files.ids, matrices, strict=True):
        table = pd.DataFrame(np.where(np.eye(3), np.inf, matrix), names, names)
        (table.iloc[::-1, ::-1] if name == "s3" else table).to_csv(folder / f"{name}.csv")
    for source in files.folder / "all.npz", folder, folder / "*.csv":
        traits = files.sample(networks=source, phenotypes=[]).traits
        assert traits.names == names
        np.testing.assert_allclose(traits.values, matrices)
    pd.DataFrame(np.triu(matrices[5]), names, names).to_csv(folder / "s5.csv")
    with pytest.raises(InputError, match="'s5' is not symmetric"):
        files.analyze(networks=folder)


def test_a_duplicate_is_found_among_enough_snps(files):
    calls = np.random.default_rng(0).binomial(2, 0.4, (60, 6000))
    calls[9] = calls[4]
    table = pd.DataFrame(calls, files.table.index).add_prefix("rs")
    cohort = files.analyze(genotypes=files.save(table, "counts.csv")).cohort
    assert dict(cohort.subjects.query("excluded != ''")[["id", "excluded"]].to_numpy()) == {
        "s9": "duplicate or identical twin of another subject"
    }
    assert cohort.sample.covariate_names == ["ancestry1", "ancestry2"]


def test_hardy_weinberg_is_tested_in_controls(files):
    files.calls[:30, 0], files.calls[30:, 0] = 0, 2
    files.save_genotypes()
    assert "snp0" not in files.sample().genotypes.snps.name
    files.save(files.table.assign(status=np.arange(60) >= 30))
    assert "snp0" in files.sample().genotypes.snps.name


def test_a_region(files):
    assert files.sample(region="chr1:101-301").genotypes.snps.name.tolist() == ["snp1", "snp2", "snp3"]
    with pytest.raises(InputError, match=r"no SNPs are left \(outside region 2: 30\)"):
        files.analyze(region=2)


@pytest.mark.parametrize("settings", [{"phenotypes": []}, {"images": "a.nii"}, {"times": [1]}, {"control": "CN"}])
def test_inconsistent_settings(settings, files):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        files.analyze(**settings)
