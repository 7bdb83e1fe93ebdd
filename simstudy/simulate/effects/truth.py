"""The Truth of a replicate: which of its typed SNPs, genes and traits carry an effect."""

import numpy as np

from simstudy.data import NULL, SIGNAL, UNSCORED, Array, Exhibit, Truth
from simstudy.simulate.effects.pathways import CAUSAL_REGION, SPURIOUS_REGION, Pathway
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.observe.genotyping import Genotyping
from simstudy.simulate.traits.anatomy import Anatomy


def truth_of(
    pathways: list[Pathway], effect: EffectSettings, genotyping: Genotyping, anatomy: Anatomy, slopes: Array | None
) -> Truth:
    """`slopes` are those of a single trait on each causal SNP, if there are such."""
    population, typed = genotyping.population, genotyping.typed
    labels = np.full(len(typed), NULL, np.int8)
    effects = None
    if slopes is not None:
        effects = np.full(len(typed), np.nan)
        effects[pathways[0].snps.snps] = slopes
        effects = effects[typed]
    if not effect.size:
        return Truth(labels[typed], effects=effects)

    targets = pathways if effect.target == "any" else pathways[:1]
    regions = (CAUSAL_REGION, SPURIOUS_REGION)[: len(targets)]
    labels[np.isin(population.region, regions)] = UNSCORED
    tags = [tag for pathway in targets for tag in pathway.snps.tags]
    labels[np.concatenate(tags)] = SIGNAL
    snps = np.array([tag[0] for tag in tags])
    causal = np.zeros(len(typed), bool)
    causal[snps] = True
    affected = np.zeros(len(anatomy.names), bool)
    affected[np.concatenate([pathway.traits for pathway in targets])] = True
    # After an odd number of causal SNPs, a pair would span two pathways.
    paired = effect.causal_count if effect.causal_count % 2 else len(snps)
    return Truth(
        labels[typed],
        signals=[genotyping.in_sample(tag) for tag in tags],
        pairs=[(first, first + 1) for first in range(0, paired - 1, 2)],
        traits=affected,
        genes=genotyping.genes_holding(causal),
        effects=effects,
        causal=population.snps[snps],
        exhibits={
            "snp_weights": Exhibit("snp_weights", causal[typed].astype(float)),
            "trait_weights": anatomy.exhibit(affected),
        },
    )
