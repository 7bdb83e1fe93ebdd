"""Findings as tables with names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simstudy.data import Array, Findings, Sample, Snps, Tests
from simstudy.inference.single_tests import as_tests, join, select

ALL_TRAITS = "all"  # in the column `trait`, for a joint test
LISTED_PAIRS = 1000


def listed_tests(findings: Findings, below: float) -> Tests:
    """Each tested unit's best test and all the others with p at most `below`, by unit and then trait.

    For a method that only selects, the selected units.
    """
    if findings.selected is not None and findings.only_selects:
        return select(as_tests(findings), np.flatnonzero(findings.selected))
    best = select(as_tests(findings), ~np.isnan(findings.score))
    if findings.tests is None or findings.trait is None:
        return best
    tests = findings.tests
    others = select(tests, (tests.p_value <= below) & (tests.trait != findings.trait[tests.unit]))
    merged = join([best, others])
    return select(merged, np.lexsort((merged.trait, merged.unit)))


def results_table(label: str, findings: Findings, tests: Tests, sample: Sample, traits: Sequence[str]) -> pd.DataFrame:
    """The rows of results.csv for one method, which received `traits`."""
    joint = findings.trait is None and len(traits) > 1
    allele = sample.genotypes.snps.effect_allele[tests.unit] if findings.unit == "snp" else ""
    return pd.DataFrame(
        {
            "method": label,
            "unit": _unit_names(findings, tests.unit, sample, traits),
            "trait": ALL_TRAITS if joint else np.array(traits, object)[tests.trait],
            "effect_allele": allele,
            "estimate": tests.estimate,
            "se": tests.se,
            "score": tests.score,
            "p_value": tests.p_value,
            "p_adjusted": np.nan if tests.p_adjusted is None else tests.p_adjusted,
            "n": tests.n,
        }
    )


def pairs_table(label: str, findings: Findings, snps: Snps) -> pd.DataFrame:
    """The highest-scoring pairs of SNPs, the best first."""
    top = np.argsort(-findings.score, kind="stable")[:LISTED_PAIRS]
    top = top[~np.isnan(findings.score[top])]
    first, second = pair_members(top, len(snps))
    columns = {"method": label, "first": snps.name[first], "second": snps.name[second], "score": findings.score[top]}
    return pd.DataFrame(columns)


def pair_members(pairs: Array, p: int) -> tuple[Array, Array]:
    """The SNPs at these places of `numpy.triu_indices(p, 1)`, without building it."""
    starts = np.concatenate([[0], np.cumsum(np.arange(p - 1, 0, -1))])
    first = np.searchsorted(starts, pairs, "right") - 1
    return first, pairs - starts[first] + first + 1


def _unit_names(findings: Findings, units: Array, sample: Sample, traits: Sequence[str]) -> Array:
    snps = sample.genotypes.snps
    if findings.unit == "pair":
        first, second = pair_members(units, len(snps))
        return snps.name[first] + " x " + snps.name[second]
    if findings.unit == "gene":
        assert sample.genes is not None
        return sample.genes.name[units]
    return snps.name[units] if findings.unit == "snp" else np.array(traits)[units]
