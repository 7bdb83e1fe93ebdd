"""Run any method on any sample: fit the sample to the method, then complete its findings."""

from dataclasses import replace
from functools import partial

import numpy as np

from simstudy.data import Array, Findings, Genes, Sample, Tests, Traits
from simstudy.inference import multiplicity
from simstudy.inference.permutation import permutation_test, permutations_needed
from simstudy.inference.single_tests import as_tests, from_tests, join, select
from simstudy.inference.trait_forms import convert
from simstudy.methods.method import Method
from simstudy.settings import FitError, InputError

_FDR_LISTED = 0.1  # FDR-adjusted p-values are exact up to this level at least


def adapt(method: Method, sample: Sample) -> tuple[Sample, list[str]]:
    """The sample as the method receives it, and the steps taken, in words."""
    steps = []
    if method.subjects == "cohort":
        if sample.cohort is None:
            raise InputError("subjects=cohort needs a simulated case-control sample")
        sample = sample.cohort()
        steps.append("the whole cohort")
    for need in method.needs:
        if getattr(sample, need) is None:
            raise InputError(f"needs the disease {need} (key `{need}`)")
    if method.unit == "gene" and not sample.genes:
        raise InputError("scores genes, but the sample has none")
    if method.prevalence_shift and sample.prevalence is not None:
        shifted = sample.prevalence + method.prevalence_shift
        if not 0 < shifted < 1:
            shifted = (sample.prevalence + (shifted >= 1)) / 2
        sample = replace(sample, prevalence=shifted)
        steps.append(f"the prevalence shifted by {method.prevalence_shift:+g}")
    sample, conversions = convert(method, sample)
    return sample, steps + conversions


def check(method: Method, sample: Sample) -> None:
    """Raise InputError if the method cannot run on samples like this one."""
    method.check(adapt(method, sample)[0])


def check_level(method: Method, sample: Sample, alpha: float) -> None:
    """Raise InputError if the method's permutations are too few for a lone signal to be significant at `alpha`."""
    if not method.permutations:
        return
    needed = permutations_needed(alpha)
    goal, remedy = f"a level of {alpha:g}", ""
    if method.correction == "fdr":
        units = count_units(method, sample)
        goal, remedy = f"an FDR of {alpha:g} for one discovery in {units:,}", f", or {needed} with correction=fwer"
        needed = permutations_needed(alpha, units)
    if method.permutations < needed:
        raise InputError(
            f"permutations={method.permutations} cannot reach {goal}; at least {needed} are needed{remedy}"
        )


def count_units(method: Method, sample: Sample) -> int:
    """How many SNPs, genes, pairs or traits the method scores."""
    if method.unit == "gene":
        return len(sample.genes or ())
    if method.unit == "trait":
        return len(adapt(method, sample)[0].traits.names)
    p = len(sample.genotypes.snps)
    return p * (p - 1) // 2 if method.unit == "pair" else p


def describe(method: Method, sample: Sample) -> str:
    """What the method is given, in words."""
    sample, steps = adapt(method, sample)
    traits, q = sample.traits, len(sample.traits.names)
    given = {
        "vectors": f"{q} traits" if q > 1 else "1 trait",
        "voxels": f"{q} voxels",
        "visits": f"{q} traits at each of {traits.values.shape[1]} visits",
        "networks": f"a network of {q} ROIs",
    }[traits.kind]
    if method.one_trait and q > 1:
        steps.append("one trait at a time")
    return "; ".join([given, *steps, *(f"disease {need}" for need in method.needs)])


def apply(method: Method, sample: Sample, rng: np.random.Generator, *, list_below: float = 0.0) -> Findings:
    """The method's findings on any sample, with p-values corrected for the number of tests.

    Single tests are listed up to a p-value of `list_below`, or the method's own `keep_below` if that is larger.
    """
    sample, _ = adapt(method, sample)
    level = max(method.keep_below, list_below, _FDR_LISTED if method.correction == "fdr" else 0.0)
    if level != method.keep_below:
        method = method.model_copy(update={"keep_below": level})
    findings = _fit(method, rng, sample)
    if np.isnan(findings.score).all():
        raise FitError("no unit could be tested")
    if method.permutations:
        refit = partial(_fit, method.scores_only(), rng)
        null = permutation_test(
            lambda permuted: refit(permuted).score, sample, findings.score, method.permutes, method.permutations, rng
        )
        if findings.p_value is None:
            findings = replace(findings, p_value=null.p_value, tests_per_unit=1)
        if method.correction == "fwer":
            return multiplicity.maximum_statistic(findings, null)
    if findings.p_value is None:
        return findings
    return (multiplicity.benjamini_hochberg if method.correction == "fdr" else multiplicity.bonferroni)(findings)


def gene_findings(findings: Findings, genes: Genes) -> Findings:
    """Genes scored by their best SNP. A gene's p-value is Bonferroni-corrected for its own tests."""
    score = genes.reduce(np.fmax, findings.score)
    if findings.p_value is None or findings.p_adjusted is None:
        return Findings(score, "gene", saturation=findings.saturation)
    tests = genes.reduce(np.add, findings.p_value >= 0) * findings.tests_per_unit
    best = np.minimum(genes.reduce(np.fmin, findings.p_value) * tests, 1)
    adjusted = genes.reduce(np.fmin, findings.p_adjusted)
    return Findings(score, "gene", best, p_adjusted=adjusted, saturation=findings.saturation)


def _fit(method: Method, rng: np.random.Generator, sample: Sample) -> Findings:
    if method.one_trait and len(sample.traits.names) > 1:
        return _each_trait(method, sample, rng)
    return method(sample, rng)


def _each_trait(method: Method, sample: Sample, rng: np.random.Generator) -> Findings:
    """One call per trait, merged into each unit's best."""
    best: Tests | None = None
    kept, failures, failed_fits, has_p = [], [], 0, False
    trait_score = np.full(len(sample.traits.names), np.nan)
    for index, name in enumerate(sample.traits.names):
        try:
            findings = method(replace(sample, traits=Traits(sample.traits.values[:, [index]], [name])), rng)
        except FitError as error:
            failures.append(error)
            continue
        tests = as_tests(findings, index)
        trait_score[index] = np.fmax.reduce(tests.score)
        failed_fits += findings.failed_fits
        has_p = findings.p_value is not None
        kept.append(select(tests, tests.p_value <= method.keep_below))
        best = tests if best is None else _better(best, tests)
    if best is None:
        raise failures[0]
    failed_fits += len(failures) * len(best.score)
    merged = from_tests(best, join(kept), len(kept), unit=method.unit, failed_fits=failed_fits)
    merged = replace(merged, others=[Findings(trait_score, "trait")])
    return merged if has_p else replace(merged, p_value=None, tests=None, tests_per_unit=1)


def _better(old: Tests, new: Tests) -> Tests:
    """For each unit, the test with the smaller p-value or, failing that, the larger score."""
    wins: Array = (new.p_value < old.p_value) | (~(new.p_value > old.p_value) & (new.score > old.score))
    return select(join([old, new]), old.unit + len(old.unit) * (wins | np.isnan(old.score)))
