"""The default design, after Sim et al. (2013): evolved genotypes, brain traits and a disease."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from simstudy.data import Genes, Sample, Truth
from simstudy.io.genes import read_genes, window_genes
from simstudy.settings import InputError
from simstudy.simulate.designs import imaging_text
from simstudy.simulate.designs.design import Design, Draw
from simstudy.simulate.designs.imaging_replicate import CAUSAL_REGION, SPURIOUS_REGION, Replicates
from simstudy.simulate.effects.causal_snps import Candidates
from simstudy.simulate.evolution import EvolutionSettings
from simstudy.simulate.founders import FounderSettings
from simstudy.simulate.imaging_settings import (
    DiseaseSettings,
    EffectSettings,
    GeneSettings,
    SampleSettings,
    TraitSettings,
)
from simstudy.simulate.observe.disease import assumed_prevalence
from simstudy.simulate.population import Population, evolve_population, load_population
from simstudy.simulate.traits.rois import Rois, load_rois
from simstudy.simulate.traits.voxels import Voxels

_MOST_VALUES = 2**28  # trait values in one sample: 2 GB


class Imaging(Design):
    """See docs/simulator.md."""

    founders: FounderSettings = FounderSettings()
    evolution: EvolutionSettings = EvolutionSettings()
    evolve_each_replicate: bool = False
    genes: GeneSettings = GeneSettings()
    traits: TraitSettings = TraitSettings()
    effect: EffectSettings = EffectSettings()
    disease: DiseaseSettings = DiseaseSettings()
    sample: SampleSettings = SampleSettings()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.disease.status and not self.traits.reference:
            raise ValueError("disease.status names a column of traits.reference, which is not set")
        if self.sample.intermediate.startswith("against") and not self.disease.intermediate:
            raise ValueError(f"sample.intermediate={self.sample.intermediate} needs disease.intermediate above 0")
        if self.sample.ancestry == "components" and self.sample.components > self.sample.n // 2:
            raise ValueError("sample.components must be at most half of sample.n")
        self._check_supply()
        return self

    def _check_supply(self) -> None:
        """Refuse quotas that a replicate's population could fail to fill: dropping those would bias the rest."""
        sample, size, stages = self.sample, self.evolution.size, self.disease
        left_out = {
            "excluded": stages.intermediate,
            "against_controls": stages.prevalence,
            "against_cases": 1 - stages.prevalence - stages.intermediate,
        }
        eligible = 1 - left_out.get(sample.intermediate, 0)
        wanted = {"subjects": (sample.n, eligible)}
        if sample.design == "case_control":
            cases, share = sample.cases or sample.n // 2, assumed_prevalence(stages, sample.intermediate)
            wanted = {"cases": (cases, eligible * share), "controls": (sample.n - cases, eligible * (1 - share))}
        for name, (count, chance) in wanted.items():
            if count > size * chance - 4 * np.sqrt(size * chance * (1 - chance)):
                raise ValueError(
                    f"sample.n: {count} {name} were asked for, but a population of {size} holds about "
                    f"{size * chance:.0f}, and fewer in some replicates; raise evolution.size"
                )

    def prepare(self, seed: int) -> Draw:
        model = self._brain(seed)
        if not self.evolve_each_replicate:
            return self._replicates(load_population(self.founders, self.evolution, seed), model)

        def draw(rng: np.random.Generator) -> tuple[Sample, Truth]:
            population = evolve_population(self.founders, self.evolution, rng)
            sample, truth = self._replicates(population, model)(rng)
            return sample, replace(truth, achieved={**truth.achieved, **population.achieved})

        return draw

    def _brain(self, seed: int) -> Rois | Voxels:
        kind, rng = self.traits.kind, np.random.default_rng([seed, 1])
        model = Voxels(self.traits) if kind == "voxels" else load_rois(self.traits, self.disease.status, rng)
        q = len(model.names)
        if kind == "networks" and q < 2:
            raise InputError("traits.rois: a network needs at least 2 ROIs")
        values = self.sample.n * q * {"visits": len(self.traits.visits.times), "networks": q}.get(kind, 1)
        if values > _MOST_VALUES:
            raise InputError(
                f"sample.n: a sample would hold {values:,} trait values, and the limit is {_MOST_VALUES:,}"
            )
        return model

    def _replicates(self, population: Population, model: Rois | Voxels) -> Replicates:
        if self.traits.ancestry_shift and len(population.subpopulation_names) < 2:
            raise InputError("traits.ancestry_shift: the founders come from one population")
        candidates = [Candidates(population, CAUSAL_REGION, self.effect.snps, self.effect)]
        if self.effect.spurious:
            candidates.append(Candidates(population, SPURIOUS_REGION, self.effect.spurious, self.effect))
        genes = self._genes(population)
        return Replicates(population, genes, model, candidates, self.traits, self.effect, self.disease, self.sample)

    def _genes(self, population: Population) -> Genes:
        if self.genes.path:
            return read_genes(self.genes.path, population.snps)
        return window_genes(population.snps, self.genes.size, population.region)

    def twin(self) -> Self:
        effect = self.effect
        # Which SNPs would have been causal matters only if they act on disease, are left out or give an estimand.
        kept = ("snps", "maf", "maf_tolerance", "typed", "direct")
        return self.model_copy(update={"effect": EffectSettings(size=0, **{key: getattr(effect, key) for key in kept})})

    @property
    def is_null(self) -> bool:
        return self.effect.size == 0

    def describe(self) -> str:
        return imaging_text.describe(self.traits, self.effect, self.disease, self.sample, self.genes)

    def files(self) -> list[Path]:
        traits = self.traits
        named = [self.genes.path, traits.reference, traits.covariance, traits.covariates, traits.voxels.atlas]
        return [*self.founders.files(), *filter(None, named)]

    def requested(self) -> dict[str, float]:
        asked = {"prevalence": self.disease.prevalence, "intermediate": self.disease.intermediate}
        return asked | {"variance_explained": self.effect.size, "causal_maf": self.effect.maf}

    def population(self, seed: int) -> dict[str, object]:
        population = load_population(self.founders, self.evolution, seed)
        text = imaging_text.describe_genotypes(population, self.evolution, self.evolve_each_replicate)
        return {"text": text, "achieved": population.achieved, "realism": population.realism}
