"""SPREG's likelihood ratio, made to hold its level on traits that are not normal.

The ratio is read as a squared correlation, and given the tails of the linear statistic that is nearest to it: the SNP's
product with the trait's residuals, less what the sampling adds to the difference between cases and controls.

That is not enough if the SNP also acts on disease, for the slope is then biased. So where the data show both, the
score is at most IPW's, which assumes no distribution.
"""

import numpy as np

from simstudy.data import Array, Genotypes, Sample
from simstudy.inference.case_control import basis_with_status, population_weights, status_and_prevalence
from simstudy.inference.tails import Correction
from simstudy.methods.ipw.weighted_scan import WeightedScan
from simstudy.numerics.least_squares import covariate_basis, residuals, unit_residuals

# The evidence at which IPW starts to count, and at which it counts in full.
_NOT_NORMAL = 6.0, 14.0  # Jarque and Bera's chi-square, on 2 df
_ACTS_ON_DISEASE = 1.0, 2.5  # |z|


class RobustLikelihoodTest:
    """The test for a sample with one trait."""

    def __init__(self, sample: Sample) -> None:
        status, prevalence = status_and_prevalence(sample)
        basis, within = covariate_basis(sample.covariates), basis_with_status(sample)
        overall = unit_residuals(sample.traits.values, basis)
        natural = prevalence * (1 - prevalence) / status.var()
        values = unit_residuals(natural * overall + (1 - natural) * residuals(overall, within), basis)
        self._correction = Correction(values, within, sample.strata)
        self._doubt = np.interp(
            _jarque_bera(overall[:, 0], population_weights(status, prevalence)), _NOT_NORMAL, (0, 1)
        )
        if self._doubt:
            self._ipw = WeightedScan(sample, "robust")
            self._basis = np.hstack([basis, overall])
            self._status = unit_residuals(status[:, None], self._basis)[:, 0]

    def scores(self, genotypes: Genotypes, columns: slice, squared: Array) -> Array:
        """The scores (b,) of some SNPs, from their `squared` correlations among the subjects with a call."""
        scores = self._correction.scores(genotypes.read(columns), squared[:, None])[:, 0]
        if not self._doubt:
            return scores
        snps = genotypes.imputed(columns)
        direct = np.abs(self._status @ unit_residuals(snps, self._basis)) * np.sqrt(len(snps))
        lesser = np.fmin(scores, self._ipw.fit(snps, 0.0)[2][:, 0])
        return scores + self._doubt * np.interp(direct, _ACTS_ON_DISEASE, (0, 1)) * (lesser - scores)


def _jarque_bera(values: Array, weights: Array) -> float:
    """The evidence that the weighted values are skewed, or have tails unlike the normal's."""
    weights = weights / weights.sum()
    centred = values - weights @ values
    standard = centred / np.sqrt(weights @ centred**2)
    return float(((weights @ standard**3) ** 2 / 6 + (weights @ standard**4 - 3) ** 2 / 24) / (weights @ weights))
