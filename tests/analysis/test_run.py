import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from simstudy.analysis import run
from simstudy.analysis.results import pair_members
from simstudy.cohort import assembly as cohort
from simstudy.methods.method import Method
from simstudy.methods.mulm import Mulm
from simstudy.settings import FitError, InputError


class Failing(Method):
    def __call__(self, sample, rng):
        raise FitError("it never works")


class NeedsStatus(Failing):
    needs: ClassVar = ("status",)


def test_the_files_hold_the_results_at_full_precision(files):
    analysis = files.analyze()
    saved = pd.read_csv(files.folder / "out/results.csv")
    assert " ".join(saved) == "method unit trait effect_allele estimate se score p_value p_adjusted"
    pd.testing.assert_frame_equal(saved, analysis.results, check_dtype=False, rtol=1e-12, atol=0)
    assert len(saved) == 60
    assert 0 < saved["p_value"].min() < 1e-16
    provenance = json.loads((files.folder / "out/provenance.json").read_text())
    assert (provenance["analysed"], len(provenance["inputs"])) == ({"subjects": 60, "SNPs": 30}, 4)


def test_a_large_scan_streams_and_lists_less_but_is_calibrated_on_every_test(files, monkeypatch):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 20)), files.table.index).add_prefix("noise")
    files.save(files.table.assign(twin=files.table["volume"] + noise["noise0"]).join(noise))
    whole = files.analyze()
    monkeypatch.setattr(run, "MOST_ROWS", 100)
    monkeypatch.setattr(cohort, "HELD_CALLS", 0)
    part = files.analyze()
    rows = whole.results
    expected = rows[(rows["p_value"] <= 1e-4) | (rows["score"] == rows.groupby("unit")["score"].transform("max"))]
    assert len(expected) > 30
    pd.testing.assert_frame_equal(part.results, expected.reset_index(drop=True))
    for analysis in whole, part, files.analyze({"mulm": Mulm(keep_below=0)}):
        calibration = analysis.outcomes["mulm"].calibration
        assert calibration.inflation == pytest.approx(chi2.isf(rows["p_value"].median(), 1) / chi2.isf(0.5, 1))
        np.testing.assert_allclose(calibration.observed, np.sort(rows["p_value"]))


def test_one_snp_and_one_trait(files):
    results = files.analyze(region="1:701-701", traits="volume").results
    assert results[["unit", "trait"]].to_numpy().tolist() == [["snp7", "volume"]]


def test_a_failing_method_does_not_stop_the_others(files):
    analysis = files.analyze({"failing": Failing(), "mulm": Mulm()})
    assert (analysis.failures, set(analysis.results["method"])) == ({"failing": "it never works"}, {"mulm"})
    with pytest.raises(InputError, match="method failing: it never works"):
        files.analyze({"failing": Failing()})


def test_refusals_come_before_any_genotype_is_examined(files, monkeypatch):
    monkeypatch.delattr(run, "build_cohort")
    with pytest.raises(InputError, match="method needy: needs the disease status"):
        files.analyze({"needy": NeedsStatus()})
    with pytest.raises(InputError, match=r"method mulm, on 60 subjects.* about 0\.4\d* GB of memory, but 0\.1 GB"):
        files.analyze(memory_gb=0.1)


def test_only_methods_that_hold_every_genotype_need_memory_for_them():
    assert run.memory_needed(Mulm(), 2000, 500_000, [100]) < 2e9
    assert run.memory_needed(Failing(), 2000, 500_000, [100]) > 8e9


def test_pairs_are_decoded_in_the_order_of_the_upper_triangle():
    np.testing.assert_array_equal(pair_members(np.arange(21), 7), np.triu_indices(7, 1))
