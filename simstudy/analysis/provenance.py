"""What provenance.json records of an analysis."""

from typing import Any

from simstudy.io.provenance import Provenance


class AnalysisProvenance(Provenance):
    """`methods`, `subjects`, `listed_below`, `inflation` and `failures` are by the methods' labels."""

    methods: dict[str, dict[str, Any]]
    analysed: dict[str, int]
    subjects: dict[str, int]  # those that each method was given
    covariates: list[str]
    excluded: dict[str, dict[str, int]]
    notes: list[str]
    listed_below: dict[str, float]
    inflation: dict[str, float]
    failures: dict[str, str]
