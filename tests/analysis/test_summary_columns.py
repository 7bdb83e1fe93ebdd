import numpy as np
import pytest

from simstudy import api
from simstudy.cohort.summary_columns import is_summary
from simstudy.io.tables import read_sheet
from simstudy.report.analysis import terminal_account


@pytest.mark.parametrize(
    ("table", "rois"),
    [
        ("subcortical_type-aseg_measure-volume_hemi-both", 45),
        ("cortical_type-aparc_measure-thickness_hemi-lh", 34),
        ("cortical_type-aparc_measure-volume_hemi-rh", 34),
        ("cortical_type-aparc.a2009s_measure-thickness_hemi-rh", 74),
    ],
)
def test_only_the_regions_of_freesurfers_atlases_are_left(table, rois, shared):
    names = read_sheet(shared / f"data/brain/aomic_piop2/data-{table}.tsv.gz").names
    assert [name for name in names if not is_summary(name)] == list(names[:rois])


def test_spellings():
    assert all(map(is_summary, ["ETIV", "icv", "rh_WhiteSurfArea_area", "lh.meanthickness", "BrainSegVol.to.eTIV"]))
    assert not any(map(is_summary, ["Left-Cerebellum-Cortex", "lh_insula_volume", "Brain-Stem", "volume", "relative"]))


def test_summaries_are_traits_only_if_asked_for(files):
    rng = np.random.default_rng(0)
    table = files.table.add_prefix("lh_").assign(lh_MeanThickness=rng.random(60), eTIV=rng.random(60))
    keys = {"genotypes": files.folder / "g", "phenotypes": files.save(table), "out": files.folder / "out"}
    analysis, page = api.analyze({**keys, "workers": 1})
    assert analysis.cohort.sample.traits.names == ["lh_volume", "lh_area"]
    assert "or a hemisphere: 'lh_MeanThickness', 'eTIV'." in terminal_account(analysis)
    assert "lh_MeanThickness" in page.read_text()
    assert files.sample(traits=["lh_*", "etiv"]).traits.names == ["lh_volume", "lh_area", "eTIV"]
    assert files.sample(traits="*Mean*").traits.names == ["lh_MeanThickness"]
    assert files.sample(phenotypes=files.save(table[["eTIV"]])).traits.names == ["eTIV"]
