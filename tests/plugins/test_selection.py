"""A user's method that only selects, and its metrics."""

import sys

import numpy as np
import pandas as pd
import pytest

from simstudy import api
from simstudy.data import Findings, Genotypes, Sample, Snps, Traits
from simstudy.plugins.findings import as_findings
from simstudy.settings import FitError

MASK = [False, True, False, True]


def sample_of(snps):
    genotypes = Genotypes(np.zeros((3, snps), np.int8), Snps.numbered(snps))
    return Sample(genotypes, Traits(np.ones((3, 1)), ["y"]), np.empty((3, 0)))


@pytest.mark.parametrize(
    "selected",
    [
        MASK,
        np.array([0.0, 1, 0, 1]),
        [3, 1],
        ["snp4", "snp2"],
        pd.Index(["snp2", "snp4"]),
        pd.Series(MASK, ["snp1", "snp2", "snp3", "snp4"]).sort_values(),
        pd.Series([3, 1]),
    ],
)
def test_each_form_of_a_selection(selected):
    for answer in ({"selected": selected}, Findings(selected=selected)):
        findings = as_findings(answer, "snp", sample_of(4))
        assert findings.selected.tolist() == MASK
        assert findings.only_selects and findings.score.shape == (4,)


def test_nothing_selected_is_an_answer():
    assert as_findings({"selected": []}, "snp", sample_of(4)).selected.tolist() == [False] * 4


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"selected": [True, False]}, "must be 4 booleans"),
        ({"selected": [4]}, "indices from 0 to 3"),
        ({"selected": [-1]}, "indices from 0 to 3"),
        ({"selected": [0.2, 0.9, 0, 1]}, "must be 4 booleans"),
        ({"selected": [MASK]}, "must be 4 booleans"),
        ({"selected": ["rs1"]}, "'rs1', which is no snp"),
        ({"selected": MASK, "metrics": [1]}, "a dictionary of named numbers"),
        ({"selected": MASK, "metrics": {"loss": np.ones(2)}}, "'loss' must be one number"),
        ({"selected": MASK, "metrics": {"loss": "low"}}, "'loss' must be one number"),
        ({"metrics": {}}, "no scores, p-values or selection"),
    ],
)
def test_a_bad_answer_is_explained(answer, message):
    with pytest.raises(FitError, match=message):
        as_findings(answer, "snp", sample_of(4))


def test_numbers_that_may_be_a_mask_or_indices_are_refused():
    with pytest.raises(FitError, match="may be a mask or indices"):
        as_findings({"selected": [0, 1]}, "snp", sample_of(2))


@pytest.mark.parametrize("rows", ["snp4\tTRUE\nsnp1\tFALSE\nsnp2\tTRUE", "snp2\t1\nsnp3\tNA\nsnp4\t1", "snp2\t2"])
def test_a_program_selects(rows):
    text = f"unit\tselected\n{rows}"
    command = [sys.executable, "-c", f"open('findings.tsv', 'w').write({text!r})"]
    if rows.endswith("2"):
        with pytest.raises(FitError, match="selected must be 1 or 0"):
            api.fit("mine", sample_of(4), command=command)
    else:
        assert api.fit("mine", sample_of(4), command=command).selected.tolist() == MASK
