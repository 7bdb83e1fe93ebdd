"""Lists of single tests, each of one unit on one trait."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.data import Array, Findings, Tests


def join(parts: Sequence[Tests]) -> Tests:
    """One list of tests from several, with the fields that they all have."""
    if len(parts) == 1:
        return parts[0]
    names = [name for name in vars(parts[0]) if all(getattr(part, name) is not None for part in parts)]
    return Tests(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def select(tests: Tests, rows: Array) -> Tests:
    """Some of the tests, by a mask or by indices."""
    return Tests(**{name: column[rows] for name, column in vars(tests).items() if column is not None})


def with_subjects(tests: Tests, n: int) -> Tests:
    """The tests, each on `n` subjects unless they say otherwise."""
    return tests if tests.n is not None else replace(tests, n=np.full(len(tests.unit), n))


def as_tests(findings: Findings, trait: int = 0) -> Tests:
    """One test per unit, with NaN for what the method does not give."""
    count = len(findings.score)
    columns = (findings.p_value, findings.estimate, findings.se)
    p_value, estimate, se = (np.full(count, np.nan) if column is None else column for column in columns)
    traits = np.full(count, trait) if findings.trait is None else findings.trait + trait
    return Tests(np.arange(count), traits, findings.score, p_value, estimate, se, findings.p_adjusted, findings.n)
