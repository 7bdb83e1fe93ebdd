"""Tests of one trait at a time use every subject who has that trait."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.data import Array, Sample, Traits
from simstudy.numerics.subsets import find_gaps

_LEAST_SPARE = 0.5  # of any combination of the covariates, in the subjects who have a trait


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


def shared_parts(sample: Sample, basis: Array, may_share: Array | bool = True) -> Iterator[tuple[Array, Sample]]:
    """The traits with few gaps in one part, which keeps its gaps, and then the `complete_parts` of the others.

    `basis` is the `covariate_basis`, and `may_share` (q,) a further condition.
    """
    missing = np.isnan(sample.traits.values.T)
    enough = len(basis) - missing.sum(axis=1) > basis.shape[1] + 1
    shared = may_share & enough & (find_gaps(missing, basis).spare > _LEAST_SPARE)
    if shared.any():
        yield np.flatnonzero(shared), on_traits(sample, np.flatnonzero(shared))
    yield from complete_parts(sample, np.flatnonzero(~shared))
