"""What the methods that correct for case-control sampling need from a sample."""

import numpy as np

from simstudy.data import Array, Sample
from simstudy.numerics.least_squares import covariate_basis
from simstudy.settings import FitError


def status_and_prevalence(sample: Sample) -> tuple[Array, float]:
    """Each subject's status as a float, and the assumed prevalence. Raises FitError unless both groups are there."""
    assert sample.status is not None and sample.prevalence is not None
    cases = np.count_nonzero(sample.status)
    if min(cases, len(sample) - cases) < 2:
        raise FitError(f"needs 2 cases and 2 controls, and the sample has {cases} and {len(sample) - cases}")
    return sample.status.astype(np.float64), float(sample.prevalence)


def population_weights(status: Array, prevalence: float) -> Array:
    """(n,) the weights, of mean 1, that give cases and controls their shares of the population."""
    share = status.sum() / len(status)
    return np.where(status > 0, prevalence / share, (1 - prevalence) / (1 - share))


def basis_with_status(sample: Sample) -> Array:
    """The `covariate_basis` for a SNP's null model: one that acts on disease has another frequency in cases."""
    assert sample.status is not None
    return covariate_basis(np.column_stack([sample.covariates, sample.status]))
