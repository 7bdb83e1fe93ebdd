"""The base of the methods that test each unit on each trait alone."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from simstudy.data import Findings, Sample
from simstudy.inference.reducers import ListedTests, Reducer, ScanBlock, TraitScores, level_needed, reduce_scan
from simstudy.methods.method import Method


class Scan(Method):
    """A subclass only yields its tests. Reducers make the findings."""

    takes: ClassVar = ("vectors", "voxels")
    marginal: ClassVar = True  # unless the unit is a gene
    streams: ClassVar = True
    scores_traits: ClassVar[bool] = True

    def blocks(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        """The tests. One with a p-value above `below` may be left out, unless it is its unit's best."""
        raise NotImplementedError

    def reducers(self, traits: int) -> list[Reducer]:
        """What to keep beside each unit's best test."""
        if traits == 1 or self.keep_below == 0:
            return []
        reducers: list[Reducer] = [ListedTests(self.keep_below)]
        if self.scores_traits:
            reducers.append(TraitScores(traits, self.keep_below))
        return reducers

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        traits = len(sample.traits.names)
        reducers = self.reducers(traits)
        return reduce_scan(self.blocks(sample, level_needed(reducers)), self.unit, traits, reducers)
