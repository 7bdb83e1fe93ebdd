"""One replicate of the imaging design: from a population to a Sample and its Truth."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from simstudy.data import NULL, SIGNAL, UNSCORED, Array, Exhibit, Genes, Genotypes, Sample, Truth
from simstudy.settings import InputError
from simstudy.simulate.effects.causal_snps import Candidates
from simstudy.simulate.imaging_settings import DiseaseSettings, EffectSettings, SampleSettings, TraitSettings
from simstudy.simulate.observe import disease
from simstudy.simulate.observe.covariates import Covariates
from simstudy.simulate.observe.sampling import fill_quotas
from simstudy.simulate.population import Population
from simstudy.simulate.traits.brain import Brains, Pathway
from simstudy.simulate.traits.rois import Rois
from simstudy.simulate.traits.voxels import Voxels

CAUSAL_REGION, SPURIOUS_REGION = 0, 2
_AFFECTED_SHARE = 0.07


@dataclass(frozen=True)
class Replicates:
    """What the replicates of a scenario share. A call draws one."""

    population: Population
    genes: Genes
    model: Rois | Voxels
    candidates: list[Candidates]  # for the causal SNPs, then the spurious ones if there are any
    traits: TraitSettings
    effect: EffectSettings
    disease: DiseaseSettings
    sample: SampleSettings

    def __call__(self, rng: np.random.Generator) -> tuple[Sample, Truth]:
        # A stream for each stage keeps scenarios that differ in one setting alike in the rest.
        for_snps, for_rois, for_people, for_traits, for_cohort = rng.spawn(5)
        rois = self._affected_rois(for_rois)
        pathways = [
            Pathway(candidates.draw(for_snps), self.model.signal_traits(affected))
            for candidates, affected in zip(self.candidates, rois, strict=True)
        ]
        covariates = Covariates(self.population, self.model, self.traits, for_people)
        brains = Brains(self.model, covariates, pathways, self.traits, self.effect, for_people)
        log_odds = self._slope(brains) * brains.disease_mean + self.effect.direct * pathways[0].snps.counts[0]
        stage = disease.draw_stages(log_odds, self.disease, for_people)
        status = np.array(disease.CONTRASTS[self.sample.intermediate], np.int8)[stage]
        cohort, rows = self._recruit(status, for_people)
        prevalence = disease.assumed_prevalence(self.disease, self.sample.intermediate)

        typed = np.ones(len(self.population.snps), bool)
        typed[pathways[0].snps.snps] = self.effect.typed
        columns, genes = np.flatnonzero(typed), self._typed_genes(typed)

        def assemble(people: Array, values: Array, rng: np.random.Generator) -> Sample:
            calls = self.population.genotypes(people, None if self.effect.typed else columns)
            observed, names = covariates.observed(people, self.sample, rng)
            genotypes = Genotypes(calls, self.population.snps[columns])
            return Sample(genotypes, brains.traits(values), observed, names, status[people], prevalence, genes)

        @cache
        def whole_cohort() -> Sample:
            rest = np.setdiff1d(cohort, rows)
            if not len(rest):
                return sample
            more, _ = brains.measure(rest, np.ones(len(rest)), for_cohort)
            return assemble(np.concatenate([rows, rest]), np.concatenate([values, more]), for_cohort)

        weights = np.ones(len(rows))
        if self.sample.design == "case_control":
            weights = (np.array([1 - prevalence, prevalence]) / np.bincount(status[rows]))[status[rows]]
        values, achieved = brains.measure(rows, weights, for_traits)
        sample = assemble(rows, values, for_traits)
        achieved["prevalence"] = float(np.mean(stage == disease.DISEASED))
        if self.disease.intermediate:
            achieved["intermediate"] = float(np.mean(stage == disease.INTERMEDIATE))
        achieved["causal_maf"] = float(self.population.frequency[pathways[0].snps.snps].mean())
        truth = self._truth(pathways, typed, brains.ratio)
        return replace(sample, cohort=whole_cohort), replace(truth, achieved=achieved)

    def _affected_rois(self, rng: np.random.Generator) -> list[Array]:
        """The disease ROIs, then as many others for the spurious SNPs."""
        names, wanted = list(self.model.roi_names), self.traits.affected
        order = rng.permutation(len(names))
        if isinstance(wanted, tuple):
            for name in sorted(set(wanted) - set(names)):
                raise InputError(f"traits.affected: no ROI is named {name!r}")
            named = np.unique([names.index(name) for name in wanted])
            order, count = np.concatenate([named, order[~np.isin(order, named)]]), len(named)
        else:
            count = wanted or max(1, round(_AFFECTED_SHARE * len(names)))
        if count * len(self.candidates) > len(names):
            raise InputError(
                f"traits.affected: {count * len(self.candidates)} ROIs are needed, but there are {len(names)}"
            )
        return [order[index * count : (index + 1) * count] for index in range(len(self.candidates))]

    def _slope(self, brains: Brains) -> float:
        if isinstance(self.model, Rois) and self.model.classes:
            controls, cases = self.model.classes
            return disease.estimated_slope(controls @ brains.weights, cases @ brains.weights)
        return self.disease.log_odds_ratio / float(brains.disease_mean.std())

    def _recruit(self, status: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The people who were screened, and those of them who form the sample."""
        eligible, n = rng.permutation(np.flatnonzero(status >= 0)), self.sample.n
        if self.sample.design == "cohort":
            if n > len(eligible):
                raise InputError(f"sample.n: {n} subjects were asked for, but the population holds {len(eligible)}")
            return eligible[:n], eligible[:n]
        cases = self.sample.cases or n // 2
        cohort, rows = fill_quotas([{"person": eligible, "status": status[eligible]}], cases, n - cases)
        return cohort["person"], cohort["person"][rows]

    def _typed_genes(self, typed: Array) -> Genes:
        if typed.all():
            return self.genes
        kept = [index for index, members in enumerate(self.genes.members) if typed[members].any()]
        place = np.cumsum(typed) - 1
        return Genes(self.genes.name[kept], [_typed(self.genes.members[index], typed, place) for index in kept])

    def _truth(self, pathways: list[Pathway], typed: Array, ratio: float) -> Truth:
        labels = np.full(len(typed), NULL, np.int8)
        effects = None
        if self.traits.kind == "vectors" and len(self.model.names) == 1:
            effects = np.full(len(typed), np.nan)
            effects[pathways[0].snps.snps] = ratio * self.model.sd[0] * pathways[0].snps.slopes
            effects = effects[typed]
        if not self.effect.size:
            return Truth(labels[typed], effects=effects)
        targets = pathways if self.effect.target == "any" else pathways[:1]
        labels[np.isin(self.population.region, (CAUSAL_REGION, SPURIOUS_REGION)[: len(targets)])] = UNSCORED
        tags = [tag for pathway in targets for tag in pathway.snps.tags]
        labels[np.concatenate(tags)] = SIGNAL
        snps = np.array([tag[0] for tag in tags])
        causal, affected = np.zeros(len(typed), bool), np.zeros(len(self.model.names), bool)
        causal[snps] = affected[np.concatenate([pathway.traits for pathway in targets])] = True
        place, paired = (
            np.cumsum(typed) - 1,
            len(pathways[0].snps.snps) if len(pathways[0].snps.snps) % 2 else len(snps),
        )
        exhibits = {
            "snp_weights": Exhibit("snp_weights", causal[typed] * 1.0),
            "trait_weights": Exhibit("trait_weights", affected * 1.0),
        }
        if isinstance(self.model, Voxels):
            exhibits["trait_weights"] = Exhibit("brain_map", self.model.grid.volume(affected))
        return Truth(
            labels[typed],
            signals=[_typed(tag, typed, place) for tag in tags],
            pairs=[(first, first + 1) for first in range(0, paired - 1, 2)],
            traits=affected,
            genes=self.genes.reduce(np.logical_or, causal)[self.genes.reduce(np.logical_or, typed)],
            effects=effects,
            causal=self.population.snps[snps],
            exhibits=exhibits,
        )


def _typed(snps: Array, typed: Array, place: Array) -> Array:
    """The sample's indices of those of the population's `snps` that are typed."""
    return place[snps[typed[snps]]]
