"""Rates at two levels, over two traits and for genes, counted by hand from one table of p-values."""

import json

import pytest

from simstudy import api

# The traits hold the p-values, in the twin too. 16 tests are made, so the causal SNP's corrected one is exactly 0.05.
SOURCE = """
import numpy as np
from simstudy.data import NULL, SIGNAL, UNSCORED, Findings, Genes, Genotypes, Sample, Snps, Traits, Truth

SNPS = [
    (SIGNAL, 0.05 / 16, 0.5), (UNSCORED, 0.9, 0.8),
    (UNSCORED, 1e-5, 0.5), (NULL, 0.6, 0.7),
    (NULL, 0.03, 0.008), (NULL, 0.3, 0.04),
    (NULL, 0.2, 0.4), (NULL, 0.5, 0.6), (NULL, np.nan, np.nan),
]

def generate(rng, effect):
    table = np.array(SNPS)
    genes = Genes(np.array(["causal", "mixed", "low", "high"]), np.split(np.arange(9), [2, 4, 6]))
    traits = Traits(np.nan_to_num(table[:, 1:], nan=-1), ["a", "b"])
    sample = Sample(Genotypes(np.eye(9), Snps.numbered(9)), traits, np.empty((9, 0)), genes=genes)
    return sample, Truth(table[:, 0].astype(np.int8), [np.array([0])])

def read(sample, rng):
    values = sample.traits.values[:, 0]
    p_value = np.where(values < 0, np.nan, values)
    return Findings(-np.log(p_value), p_value=p_value, failed_fits=1)
"""


@pytest.fixture(scope="module")
def estimates(tmp_path_factory):
    """Each measure's estimates, at 0.05 and then at 0.01 if it has levels."""
    folder = tmp_path_factory.mktemp("table")
    study = {
        "generator": "own.py:generate",
        "parameters": {"effect": 1},
        "twin": {"effect": 0},
        "methods": ["read"],
        "method": {"read": {"target": "own.py:read", "takes": "trait"}},
        "replicates": 3,
        "alpha": [0.05, 0.01],
    }
    (folder / "own.py").write_text(SOURCE)
    (folder / "table.yaml").write_text(json.dumps(study))
    summary = api.run(folder / "table.yaml", [f"out={folder / 'out'}", "workers=1"], page=False).summary
    return summary.sort_values("alpha", ascending=False).groupby("measure").estimate.agg(list)


def test_type1_is_a_share_of_the_tests_made_on_every_trait(estimates):
    assert estimates["type1"] == pytest.approx([5 / 16, 3 / 16])


def test_a_corrected_p_value_of_exactly_alpha_is_a_discovery(estimates):
    assert estimates["power"] == estimates["gene_power"] == [1, 0]


def test_a_gene_is_corrected_for_its_own_snps_and_traits(estimates):
    assert estimates["gene_type1"] == pytest.approx([3 / 4, 1 / 4])  # of 0.0125, 0.00004, 0.032 and 0.8


def test_a_gene_has_its_best_snps_score_and_is_null_only_if_all_its_snps_are(estimates):
    assert estimates["gene_auc"] == [1]  # only the mixed gene beats the causal one


def test_failed_fits_are_a_share_of_the_fits_on_every_trait(estimates):
    assert estimates["failed_fit_rate"] == pytest.approx([2 / 18])
