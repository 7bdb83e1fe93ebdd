"""How many workers a design's population and sample leave room for."""

from dataclasses import replace

from simstudy.io.memory import available_memory, require_memory
from simstudy.settings import InputError
from simstudy.simulate.designs.imaging import Imaging
from simstudy.simulate.evolution import EvolutionSettings
from simstudy.study.plan.first_sample import first_sample
from simstudy.study.runner import available_cores
from simstudy.study.scenario import Scenario

_PERSON_BYTES = 400  # a replicate's covariates, scores and disease, besides a byte for each SNP
_TRAIT_COPIES = 6
_FEW_SUBJECTS = 100


def workers_that_fit(scenario: Scenario) -> int:
    """At most the scenario's `workers`. InputError if a population above the default size leaves room for none."""
    design, workers, usual = scenario.design, scenario.settings.workers or available_cores(), EvolutionSettings().size
    if not isinstance(design, Imaging) or design.evolution.size <= usual:
        return workers
    few = {"n": _FEW_SUBJECTS, "design": "cohort", "cases": None}
    small = {
        "evolution": design.evolution.model_copy(update={"size": usual, "steer": None}),
        "sample": design.sample.model_copy(update=few),
    }
    try:
        sample = first_sample(replace(scenario, design=design.model_copy(update=small)))
    except InputError:  # the design needs its large population, so only evolution's own check applies
        sample = None
    if not sample:
        return workers
    people, subjects, snps = design.evolution.size, design.sample.n, sample.genotypes.shape[1]
    of_a_subject = 3 * snps + _TRAIT_COPIES * sample.traits.values.nbytes / len(sample)
    needed = people * (snps + _PERSON_BYTES) + subjects * of_a_subject
    require_memory(needed, f"sample.n: a sample of {subjects:,} from a population of {people:,}")
    return max(1, min(workers, int(available_memory() / needed) - 1))  # this process holds a population too
