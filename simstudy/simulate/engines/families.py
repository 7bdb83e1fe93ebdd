"""Twins and siblings, by transmission: couples of a population give way to two children each."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.data import Array
from simstudy.simulate.engines.wright_fisher import gametes
from simstudy.simulate.evolution import Linkage
from simstudy.simulate.population import Population
from simstudy.simulate.read_only import read_only
from simstudy.simulate.realism import Generation

MZ, DZ, SIBLING = range(3)
RELATIONS = ("mz", "dz", "sibling")


@dataclass(frozen=True)
class Families:
    """f pairs of relatives. Nobody is in two of them."""

    pairs: Array  # (f, 2) rows of a population or a sample
    relation: Array  # (f,) MZ, DZ or SIBLING

    def among(self, *relations: int) -> Array:
        """The pairs that have one of these relations."""
        return self.pairs[np.isin(self.relation, relations)]


def random_couples(subpopulation: Array, rng: np.random.Generator) -> Array:
    """As many couples (c, 2) as can be formed within subpopulations, in random order."""
    couples = []
    for group in np.unique(subpopulation):
        members = rng.permutation(np.flatnonzero(subpopulation == group))
        couples.append(members[: len(members) // 2 * 2].reshape(-1, 2))
    return rng.permutation(np.vstack(couples))


def inherit(haplotypes: Array, linkage: Linkage, families: Families, rng: np.random.Generator) -> Array:
    """Packed haplotypes in which the rows of each pair, who are taken as a couple, hold their two children."""
    from_each_parent = np.repeat(families.pairs, 2, axis=0).ravel()
    children = gametes(haplotypes, from_each_parent, linkage, rng).reshape(len(families.pairs), 2, -1)
    identical = families.relation == MZ
    children[identical, 1] = children[identical, 0]
    people = haplotypes.reshape(len(haplotypes) // 2, -1).copy()
    people[families.pairs] = children
    return people.reshape(haplotypes.shape)


def with_families(population: Population, families: Families, rng: np.random.Generator) -> Population:
    """The population in which these pairs are relatives."""
    if population.linkage is None:  # resampled genotypes have no phase, which identical twins can do without
        assert np.all(families.relation == MZ)
        people = population.haplotypes.reshape(len(population), -1).copy()
        people[families.pairs[:, 1]] = people[families.pairs[:, 0]]
        haplotypes = people.reshape(population.haplotypes.shape)
    else:
        haplotypes = inherit(population.haplotypes, population.linkage, families, rng)
    now = Generation(haplotypes, np.bincount(population.subpopulation), population.bits)
    within = now.subpopulation_frequency
    return read_only(
        replace(population, haplotypes=haplotypes, frequency=now.frequency, subpopulation_frequency=within)
    )
