"""The base of the methods that test each unit on each trait alone."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from simstudy.data import Findings, Sample
from simstudy.inference.missing_traits import complete_part, trait_groups
from simstudy.inference.reducers import ListedTests, Reducer, ScanBlock, TraitScores, level_needed, reduce_scan
from simstudy.methods.method import Method
from simstudy.settings import FitError


class Scan(Method):
    """A subclass only yields its tests. Reducers make the findings."""

    takes: ClassVar = ("vectors", "voxels")
    marginal: ClassVar = True  # unless the unit is a gene
    streams: ClassVar = True
    handles_missing_traits: ClassVar[bool] = True
    scores_traits: ClassVar[bool] = True

    def blocks(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        """The tests on complete traits. One with p above `below` may be left out, unless it is its unit's best."""
        raise NotImplementedError

    def blocks_with_gaps(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        """The tests on traits that some subjects lack: by default, a scan for each group of traits in turn."""
        failures = []
        groups = list(trait_groups(sample.traits.values))
        for traits in groups:
            part = complete_part(sample, traits)
            try:
                if not len(part):
                    raise FitError(f"no subject has {part.traits.names[0]}")
                for block in self.blocks(part, below):
                    yield block.renumbered(traits).with_subjects(len(part))
            except FitError as error:
                failures.append(error)
        if len(failures) == len(groups):
            raise failures[0]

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
        scan = self.blocks_with_gaps if np.isnan(sample.traits.values).any() else self.blocks
        blocks = (block.with_subjects(len(sample)) for block in scan(sample, level_needed(reducers)))
        return reduce_scan(blocks, self.unit, traits, reducers)
