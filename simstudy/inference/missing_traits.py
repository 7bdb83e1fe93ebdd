"""Tests of one trait at a time use every subject who has that trait."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.data import Array, Sample, Traits


def on_traits(sample: Sample, traits: Array) -> Sample:
    """The sample with only the traits at these indices."""
    names = [sample.traits.names[trait] for trait in traits]
    return replace(sample, traits=Traits(sample.traits.values[:, traits], names))


def complete_part(sample: Sample, traits: Array) -> Sample:
    """The sample on the traits at these indices, with the subjects who have them all."""
    part = on_traits(sample, traits)
    present = ~np.isnan(part.traits.values).any(axis=1)
    return part if present.all() else part.take(np.flatnonzero(present))


def complete_parts(sample: Sample, traits: Array) -> Iterator[tuple[Array, Sample]]:
    """These traits, in groups that the same subjects have: each group's indices, and its `complete_part`."""
    groups = defaultdict(list)
    for trait in traits:
        groups[np.packbits(np.isnan(sample.traits.values[:, trait])).tobytes()].append(trait)
    for group in map(np.array, groups.values()):
        yield group, complete_part(sample, group)
