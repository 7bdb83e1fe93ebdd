"""The mass-univariate linear model."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import stdtr, stdtrit

from simstudy.data import Sample, Tests
from simstudy.inference.reducers import ScanBlock
from simstudy.methods.mulm.linear_scan import Fits, LinearScan
from simstudy.methods.scan import Scan
from simstudy.settings import FitError

_BLOCK_CELLS = 2**19  # so that a block's float32 calls and products stay near the processor


class Mulm(Scan):
    """y_k = covariates + b x_j + noise for every SNP j and trait k, with a two-sided t-test of b = 0.

    A SNP's score is its largest |t|. A subject with a missing call is left out for that SNP.
    """

    permutes: ClassVar = "residuals"

    def blocks(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        n, q = sample.traits.values.shape
        scan = LinearScan(sample.traits.values, sample.covariates)
        if scan.df < 1:
            raise FitError(f"{n} subjects are too few for {sample.covariates.shape[1]} covariates")
        if not scan.testable.any():
            raise FitError("no trait varies, given the covariates")
        traits = np.flatnonzero(scan.testable)
        least_t = -float(stdtrit(scan.df, below / 2)) if below else np.inf
        for columns, calls in sample.genotypes.blocks(n * max(256, _BLOCK_CELLS // max(n, q))):
            best, kept = scan.fit(calls, least_t)
            yield ScanBlock(traits, _t_tests(best, columns.start), _t_tests(kept, columns.start) if below else None)


def _t_tests(fits: Fits, first_snp: int) -> Tests:
    t = np.abs(fits.estimate / fits.se)
    return Tests(fits.snp + first_snp, fits.trait, t, 2 * stdtr(fits.df, -t), fits.estimate, fits.se)
