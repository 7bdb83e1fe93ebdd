"""Inverse probability weighted regression."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from simstudy.data import Array, Sample, Tests
from simstudy.inference.reducers import ScanBlock
from simstudy.inference.tails import least_score
from simstudy.methods.ipw.weighted_scan import WeightedScan, WeightedTest
from simstudy.methods.scan import Scan
from simstudy.settings import FitError

_BLOCK_CELLS = 2**18


class Ipw(Scan):
    """Least squares in which cases and controls are weighted to their shares of the population.

    The standard error is the HC0 sandwich. A SNP's score is its largest |z|. A missing call counts as its SNP's mean.
    """

    needs: ClassVar = ("status", "prevalence")

    test: WeightedTest = "robust"  # "wald" is the published test, and rejects too often in the tail

    def blocks(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        n, q = sample.traits.values.shape
        p = sample.genotypes.shape[1]
        scan = WeightedScan(sample, self.test)
        if scan.df < 1:
            raise FitError(f"{n} subjects are too few for {sample.covariates.shape[1]} covariates")
        traits = np.flatnonzero(scan.testable)
        if not len(traits):
            raise FitError("no trait varies, given the covariates")
        least = least_score(below)
        width = max(32, _BLOCK_CELLS // max(n, q))
        for start in range(0, p, width):
            estimate, se, z = scan.fit(sample.genotypes.imputed(slice(start, min(start + width, p))), least)
            best = _z_tests(estimate, se, z, start, np.arange(len(z)), np.fmax(z, -1).argmax(axis=1))
            if below:
                tests = _z_tests(estimate, se, z, start, *np.nonzero(z >= least))
                yield ScanBlock(traits, best, tests, None if self.test == "robust" else np.fmax.reduce(z)[traits])
            else:
                yield ScanBlock(traits, best)


def _z_tests(estimate: Array, se: Array, z: Array, first_snp: int, snps: Array, traits: Array) -> Tests:
    score = z[snps, traits]
    return Tests(snps + first_snp, traits, score, 2 * ndtr(-score), estimate[snps, traits], se[snps, traits])
