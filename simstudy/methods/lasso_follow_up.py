"""After the gene scan: where a gene acts, and whether its SNPs replicate."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from simstudy.data import Findings, Sample
from simstudy.inference.missing_traits import complete_parts
from simstudy.inference.multiplicity import benjamini_hochberg
from simstudy.inference.trait_tails import TraitTails, adjusted_traits
from simstudy.layouts import layout_of
from simstudy.methods.lasso.f_test import partial_f_tests
from simstudy.numerics.least_squares import covariate_basis
from simstudy.settings import FitError, InputError


def gene_snps(sample: Sample, gene: str, findings: Findings | None = None) -> list[str]:
    """The names of a gene's SNPs or, given the lasso's `findings` on this sample, of those that it selected."""
    if sample.genes is None or gene not in list(sample.genes.name):
        raise InputError(f"the sample has no gene {gene}")
    members = sample.genes.members[list(sample.genes.name).index(gene)]
    if findings is not None:
        selections = [other.selected for other in findings.others if other.unit == "snp" and other.selected is not None]
        if not selections:
            raise InputError("these findings hold no selected SNPs; give those of the lasso")
        members = members[selections[0][members]]
    return [str(name) for name in sample.genotypes.snps.name[members]]


def follow_up(sample: Sample, snps: Sequence[str], test: Literal["robust", "classical"] = "robust") -> Findings:
    """The partial F-test of the named `snps` together on each trait, with Benjamini-Hochberg adjusted p-values.

    The score is -log10 p. The p-values are valid if the SNPs were chosen without looking at these subjects' traits.
    Each trait has the subjects who have it. The robust `test` rank-normalises it, and allows for ties and for unequal
    variances. The classical one takes it as it is.
    """
    if test not in ("robust", "classical"):
        raise InputError(f"test: should be robust or classical, not {test}")
    if not layout_of(sample.traits).flat:
        raise InputError(f"a follow-up takes vectors or voxels, but the traits are {sample.traits.kind}")
    if not len(snps):
        raise InputError("a follow-up needs at least one SNP")
    names = sample.genotypes.snps.name
    columns = np.flatnonzero(np.isin(names, snps))
    if absent := sorted(set(snps) - set(names[columns])):
        raise InputError(f"the sample lacks {len(absent)} of the SNPs: {', '.join(absent[:5])}")
    robust = test == "robust"
    evidence, subjects = np.full(len(sample.traits.names), np.nan), np.zeros(len(sample.traits.names), int)
    for group, part in complete_parts(sample, np.arange(len(evidence))):
        subjects[group] = len(part)
        if len(part):
            basis = covariate_basis(part.covariates)
            traits = adjusted_traits(part, basis, normalise=robust, robust=robust)
            tails = TraitTails(traits) if robust else None
            evidence[group] = partial_f_tests(part.genotypes.imputed(columns), traits, basis, tails)
    if np.isnan(evidence).all():
        raise FitError("no trait can be tested: nothing varies given the covariates, or the SNPs are too many")
    return benjamini_hochberg(Findings(evidence / np.log(10), "trait", np.exp(-evidence), n=subjects))
