"""The mass-univariate linear model."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import stdtr, stdtrit

from simstudy.data import Array, Findings, Sample, Tests
from simstudy.inference.single_tests import from_tests, join, select
from simstudy.methods.method import Method
from simstudy.methods.mulm.linear_scan import Fits, LinearScan
from simstudy.settings import FitError

_BLOCK_CELLS = 2**19  # so that a block's float32 calls and products stay near the processor


class Mulm(Method):
    """y_k = covariates + b x_j + noise for every SNP j and trait k, with a two-sided t-test of b = 0.

    A SNP's score is its largest |t|. A subject with a missing call is left out for that SNP.
    """

    takes: ClassVar = ("vectors", "voxels")
    permutes: ClassVar = "residuals"
    streams: ClassVar = True

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        n, q = sample.traits.values.shape
        scan = LinearScan(sample.traits.values, sample.covariates)
        if scan.df < 1:
            raise FitError(f"{n} subjects are too few for {sample.covariates.shape[1]} covariates")
        if not scan.testable.any():
            raise FitError("no trait varies, given the covariates")
        listed = q > 1 and self.keep_below > 0
        least_t = -float(stdtrit(scan.df, self.keep_below / 2)) if listed else np.inf
        best, kept = [], []
        for columns, calls in sample.genotypes.blocks(n * max(256, _BLOCK_CELLS // max(n, q))):
            best_fits, kept_fits = scan.fit(calls, least_t)
            best.append(_t_tests(best_fits, columns.start))
            if listed:
                tests = _t_tests(kept_fits, columns.start)
                kept.append(select(tests, tests.p_value <= self.keep_below))
        findings = from_tests(join(best), join(kept) if listed else None, int(scan.testable.sum()))
        if listed:
            findings = replace(findings, others=[_trait_scores(join(kept), scan.testable)])
        return findings


def _t_tests(fits: Fits, first_snp: int) -> Tests:
    t = np.abs(fits.estimate / fits.se)
    return Tests(fits.snp + first_snp, fits.trait, t, 2 * stdtr(fits.df, -t), fits.estimate, fits.se)


def _trait_scores(kept: Tests, testable: Array) -> Findings:
    """Each trait's largest |t|, or 0 if none of its tests is listed."""
    score = np.where(testable, 0.0, np.nan)
    np.maximum.at(score, kept.trait, kept.score)
    return Findings(score, "trait")
