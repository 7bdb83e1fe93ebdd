"""Tests of one trait at a time use every subject who has that trait."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.data import Array, Sample, Traits


def complete_part(sample: Sample, traits: Array) -> Sample:
    """The sample on the traits at these indices, with the subjects who have them all."""
    values = sample.traits.values[:, traits]
    part = replace(sample, traits=Traits(values, [sample.traits.names[trait] for trait in traits]))
    present = ~np.isnan(values).any(axis=1)
    return part if present.all() else part.take(np.flatnonzero(present))


def trait_groups(values: Array) -> Iterator[Array]:
    """The indices of the traits (n, q), in groups that the same subjects have."""
    groups = defaultdict(list)
    for trait, gaps in enumerate(np.packbits(np.isnan(values), axis=0).T):
        groups[gaps.tobytes()].append(trait)
    return map(np.array, groups.values())
