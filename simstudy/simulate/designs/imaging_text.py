"""The imaging design in words, for a report's methods section."""

from simstudy.simulate.evolution import EvolutionSettings
from simstudy.simulate.imaging_settings import (
    DiseaseSettings,
    EffectSettings,
    GeneSettings,
    SampleSettings,
    TraitSettings,
)
from simstudy.simulate.population import Population

_MODELS = {
    "additive": "additively",
    "epistatic": "in pairs, by their products",
    "pure_epistatic": "in pairs, with no marginal effect",
}
_NOISE = {"normal": "normal", "heavy": "heavy-tailed", "skewed": "skewed"}
_ACTS_ON = {"both": "level and slope", "level": "level alone", "slope": "slope alone"}
_INTERMEDIATE = {
    "excluded": "was left out",
    "as_controls": "counted as controls",
    "as_cases": "counted as cases",
    "against_controls": "was compared with the healthy",
    "against_cases": "was compared with the diseased",
}
_ANCESTRY = {"labels": ", subpopulation (where there were several)", "components": ", ancestry components", "none": ""}


def describe_genotypes(population: Population, evolution: EvolutionSettings, each_replicate: bool) -> str:
    if evolution.engine == "resample":
        text = f"Genotypes were resampled from {population.source} to a population of {len(population):,}."
    else:
        engine = " in simuPOP" if evolution.engine == "simupop" else ""
        text = (
            f"Genotypes were evolved{engine} from {population.source} over {population.generations} Wright-Fisher "
            f"generations, to a population of {len(population):,} [@peng2010]."
        )
    text += (
        f" Of the {len(population.snps):,} SNPs that passed the MAF filter, {(population.region > 0).sum():,} form a "
        "null region that is independent of the causal one."
    )
    fresh = " Each replicate has a population of its own; these counts are an example."
    return text + (fresh if each_replicate else " Results are conditional on this one population.")


def describe(
    traits: TraitSettings, effect: EffectSettings, disease: DiseaseSettings, sample: SampleSettings, genes: GeneSettings
) -> str:
    source = traits.reference or traits.covariance
    if traits.kind == "voxels":
        atlas = traits.voxels.atlas
        brain = (
            f"Traits were voxels of a field smoothed to {traits.voxels.fwhm:g} mm FWHM in "
            f"{f'the atlas {atlas.name}' if atlas else 'a cube of cubic ROIs'}, with the signal in "
            f"{traits.voxels.signal_share:.0%} of each affected ROI"
        )
    elif source:
        brain = f"Traits were ROIs with the covariance of {source.name}"
    else:
        brain = (
            f"Traits were {traits.rois} ROIs with the shrinkage covariance [@schafer2005] of a generated reference "
            f"cohort of {traits.reference_subjects} (no ADNI data were used)"
        )
    brain += {
        "visits": (
            f", measured at {len(traits.visits.times)} visits, of which {traits.visits.missed:.0%} of follow-ups "
            "were missed"
        ),
        "networks": ", perturbed into a covariance matrix for each subject",
    }.get(traits.kind, "")
    fresh = (
        "named" if isinstance(effect.snps, tuple) else f"drawn afresh in each replicate at a MAF near {effect.maf:g}"
    )
    design = (
        "a cohort"
        if sample.design == "cohort"
        else f"a case-control sample, {sample.cases or sample.n // 2} of them cases"
    )
    slope = "an estimated slope" if disease.status else f"a log odds ratio of {disease.log_odds_ratio:g} per SD"
    sentences = [
        f"{brain}; their noise was {_NOISE[traits.noise]}.",
        f"The causal SNPs ({effect.causal_count}, {fresh}{'' if effect.typed else ', and left untyped'}) acted "
        f"{_MODELS[effect.model]}, and explained {100 * effect.size:g}% of the variance of each affected trait.",
        f"They acted on its {_ACTS_ON[effect.acts_on]}." if traits.kind == "visits" else "",
        f"Another {effect.spurious} SNPs acted on other ROIs, and finding them counted as "
        f"{'true' if effect.target == 'any' else 'false'}."
        if effect.spurious
        else "",
        f"Ancestry shifted every trait by up to {traits.ancestry_shift:g} SD." if traits.ancestry_shift else "",
        (
            f"Disease had a prevalence of {disease.prevalence:g}, and was logistic in the affected ROIs' mean with "
            f"{slope} [@sim2013]."
        ),
        f"A milder stage, with a prevalence of {disease.intermediate:g}, {_INTERMEDIATE[sample.intermediate]}."
        if disease.intermediate
        else "",
        f"One SNP also acted on disease directly, with a log odds ratio of {effect.direct:g}." if effect.direct else "",
        f"Each replicate drew {sample.n} subjects as {design}.",
        f"The covariates were {'those of ' + traits.covariates.name if traits.covariates else 'age, sex'}"
        f"{', site' if traits.sites > 1 else ''}{_ANCESTRY[sample.ancestry]}.",
        f"Genes were {f'the ranges in {genes.path.name}' if genes.path else f'windows of {genes.size} SNPs'}.",
    ]
    return " ".join(filter(None, sentences))
