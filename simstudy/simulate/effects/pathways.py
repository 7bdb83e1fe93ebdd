"""Pathways from SNPs to traits: the causal one, which leads to the disease ROIs, and perhaps a spurious one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.effects.causal_snps import Candidates, CausalSet
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.population import Population

CAUSAL_REGION, SPURIOUS_REGION = 0, 2
_AFFECTED_SHARE = 0.07


@dataclass(frozen=True)
class Pathway:
    """A set of SNPs and the traits on which it acts."""

    snps: CausalSet
    traits: Array


def pathway_candidates(population: Population, effect: EffectSettings) -> list[Candidates]:
    """The candidates for the causal SNPs, then for the spurious ones if there are any."""
    candidates = [Candidates(population, CAUSAL_REGION, effect.snps, effect)]
    if effect.spurious:
        candidates.append(Candidates(population, SPURIOUS_REGION, effect.spurious, effect))
    return candidates


def affected_rois(
    names: Sequence[str], wanted: int | tuple[str, ...] | None, pathways: int, rng: np.random.Generator
) -> list[Array]:
    """The disease ROIs, then as many others for each further pathway."""
    order = rng.permutation(len(names))
    if isinstance(wanted, tuple):
        if unknown := set(wanted) - set(names):
            raise InputError(f"traits.affected: no ROI is named {min(unknown)!r}")
        named = np.unique([names.index(name) for name in wanted])
        order = np.concatenate([named, order[~np.isin(order, named)]])
        count = len(named)
    else:
        count = wanted or max(1, round(_AFFECTED_SHARE * len(names)))
    if count * pathways > len(names):
        raise InputError(f"traits.affected: {count * pathways} ROIs are needed, but there are {len(names)}")
    return np.split(order[: count * pathways], pathways)
