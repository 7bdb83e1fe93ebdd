"""Corrections for testing many units and traits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simstudy.data import Array, Findings
from simstudy.inference.permutation import PermutationNull


def bonferroni(findings: Findings) -> Findings:
    """Family-wise p-values over every test that was made."""
    count = _test_count(findings)
    return _adjusted(findings, lambda _, p_value: np.minimum(p_value * count, 1))


def benjamini_hochberg(findings: Findings) -> Findings:
    """FDR-adjusted p-values over every test. Those above the method's `keep_below` are upper bounds."""
    listed = (findings.tests or findings).p_value
    assert listed is not None
    ordered = np.sort(listed[~np.isnan(listed)])
    steps = np.append(ordered * _test_count(findings) / np.arange(1, len(ordered) + 1), 1)
    adjusted = np.minimum.accumulate(steps[::-1])[::-1]
    return _adjusted(findings, lambda _, p: np.where(np.isnan(p), np.nan, adjusted[np.searchsorted(ordered, p)]))


def maximum_statistic(findings: Findings, null: PermutationNull) -> Findings:
    """Family-wise p-values from the permutations' largest scores."""
    return _adjusted(findings, lambda score, _: null.family_wise_p(score))


def _test_count(findings: Findings) -> int:
    assert findings.p_value is not None
    return int(np.count_nonzero(findings.p_value >= 0)) * findings.tests_per_unit


def _adjusted(findings: Findings, adjust: Callable[[Array, Array], Array]) -> Findings:
    assert findings.p_value is not None
    tests = findings.tests and replace(findings.tests, p_adjusted=adjust(findings.tests.score, findings.tests.p_value))
    return replace(findings, p_adjusted=adjust(findings.score, findings.p_value), tests=tests)
