"""Inverse probability weighted regression."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.data import Array, Findings, Sample, Tests
from simstudy.inference.case_control import status_and_prevalence
from simstudy.inference.single_tests import from_tests, join
from simstudy.methods.ipw.weighted_scan import Test, WeightedScan
from simstudy.methods.method import Method
from simstudy.settings import FitError

_BLOCK_CELLS = 2**18


class Ipw(Method):
    """Least squares in which cases and controls are weighted to their shares of the population.

    The standard error is the HC0 sandwich. A SNP's score is its largest |z|. A missing call counts as its SNP's mean.
    """

    takes: ClassVar = ("vectors", "voxels")
    needs: ClassVar = ("status", "prevalence")
    streams: ClassVar = True

    test: Test = "score"  # "wald" is the published test, and rejects too often in the tail

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        (n, q), p = sample.traits.values.shape, sample.genotypes.shape[1]
        scan = WeightedScan(sample.traits.values, sample.covariates, *status_and_prevalence(sample))
        if scan.df < 1:
            raise FitError(f"{n} subjects are too few for {sample.covariates.shape[1]} covariates")
        if not scan.testable_traits:
            raise FitError("no trait varies, given the covariates")
        listed = q > 1 and self.keep_below > 0
        width = max(32, _BLOCK_CELLS // max(n, q))
        best, kept, trait_score = [], [], np.full(q, np.nan)
        for start in range(0, p, width):
            estimate, se, z = scan.fit(sample.genotypes.imputed(slice(start, min(start + width, p))), self.test)
            best.append(_z_tests(estimate, se, z, start, np.arange(len(z)), np.fmax(z, -1).argmax(axis=1)))
            if listed:
                kept.append(_z_tests(estimate, se, z, start, *np.nonzero(z >= -ndtri(self.keep_below / 2))))
                trait_score = np.fmax(trait_score, np.fmax.reduce(z))
        findings = from_tests(join(best), join(kept) if listed else None, scan.testable_traits)
        return replace(findings, others=[Findings(trait_score, "trait")]) if listed else findings


def _z_tests(estimate: Array, se: Array, z: Array, first_snp: int, snps: Array, traits: Array) -> Tests:
    score = z[snps, traits]
    return Tests(snps + first_snp, traits, score, 2 * ndtr(-score), estimate[snps, traits], se[snps, traits])
