"""What replicates share beyond the tested regions: who is related to whom, and the background's loci."""

from dataclasses import dataclass

import numpy as np

from simstudy.data import Array, Genotypes, Truth
from simstudy.simulate.background_loci import BackgroundLoci, draw_loci
from simstudy.simulate.effects.polygenic import PolygenicSettings
from simstudy.simulate.engines.families import Families, with_families
from simstudy.simulate.observe.relatives import RelativeSettings
from simstudy.simulate.population import Population


@dataclass(frozen=True, kw_only=True)
class HeredityTruth(Truth):
    """The Truth of a sample that has relatives or a polygenic background."""

    background: Genotypes  # the subjects' genotypes at the background's loci
    relatives: Families | None


@dataclass(frozen=True)
class Heredity:
    """A population with its families and loci, where the design has them."""

    population: Population
    polygenic: PolygenicSettings
    shared_environment: float
    families: Families | None
    loci: BackgroundLoci | None

    @property
    def share(self) -> float:
        """Of a trait's variance, that of the background and the family's environment together."""
        return self.polygenic.heritability + self.shared_environment

    def added_to(self, truth: Truth, rows: Array, relatives: Families | None) -> Truth:
        """`truth` with what is known of the subjects at these `rows` of the population."""
        if self.loci is None:
            return truth
        return HeredityTruth(**vars(truth), background=self.loci.genotypes(rows), relatives=relatives)


def draw_heredity(
    population: Population, polygenic: PolygenicSettings, relatives: RelativeSettings, n: int, rng: np.random.Generator
) -> Heredity:
    """For samples of n. Relatives get loci even with no background, as markers of their kinship."""
    families = loci = None
    if relatives.present:
        families = relatives.families(population.subpopulation, n, rng)
        population = with_families(population, families, rng)
    if families or polygenic.heritability:
        loci = draw_loci(population, polygenic.loci, families, rng)
    return Heredity(population, polygenic, relatives.family_variance, families, loci)
