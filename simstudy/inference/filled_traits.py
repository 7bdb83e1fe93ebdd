"""Missing values of traits, filled in for the methods that need all of a subject's traits at once.

Genotypes play no part, so a SNP that is unrelated to the observed traits is unrelated to the filled ones.
"""

from dataclasses import replace

import numpy as np

from simstudy.data import Array, Sample
from simstudy.numerics.least_squares import covariate_basis, unit_factors
from simstudy.numerics.principal_axes import principal_axes
from simstudy.settings import InputError

_PASSES = 3


def fill_traits(sample: Sample) -> tuple[Sample, list[str]]:
    """The subjects who have at least half of the traits (n, q), with the rest filled in; and the steps, in words."""
    missing = np.isnan(sample.traits.values)
    measured = ~missing.all(axis=0)
    kept = missing[:, measured].sum(axis=1) <= measured.sum() / 2
    if not measured.any() or not kept.any():
        raise InputError("no subject has at least half of the traits")
    steps = []
    if not kept.all():
        lacking = "over half of the traits" if missing.shape[1] > 1 else "the trait"
        steps.append(f"subjects who lack {lacking} left out")
        sample = sample.take(np.flatnonzero(kept))
    if missing[kept].any():
        steps.append("missing values filled from the covariates and the subject's other traits")
        values = _filled(sample.traits.values, covariate_basis(sample.covariates))
        sample = replace(sample, traits=replace(sample.traits, values=values))
    return sample, steps


def _filled(values: Array, basis: Array) -> Array:
    """The `values` (n, q), with each NaN replaced by its best linear prediction. A trait that nobody has is zero."""
    seen = ~np.isnan(values)
    mean = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(seen.sum(axis=0), 1)
    centred = np.where(seen, values - mean, 0)
    fitted = _fitted(centred, seen, basis)
    left = np.where(seen, centred - fitted, 0)
    scaled = left * unit_factors(left, centred)
    for _ in range(_PASSES):
        scaled = _predicted(scaled, seen)
    return np.where(seen, values, mean + fitted + scaled * np.linalg.norm(left, axis=0))


def _fitted(centred: Array, seen: Array, basis: Array) -> Array:
    """Each trait's regression on the basis among the subjects who have it, evaluated for all."""
    grams = np.array([basis[rows].T @ basis[rows] for rows in seen.T])
    coefficients = np.linalg.pinv(grams, 1e-8, hermitian=True) @ (centred.T @ basis)[:, :, None]
    return basis @ coefficients[:, :, 0].T


def _predicted(scaled: Array, seen: Array) -> Array:
    """The traits, with those not seen predicted afresh from the subject's others, by a ridge regression.

    With P the inverse of the traits' correlations plus the ridge, the prediction is -P[gaps, gaps]^-1 P[gaps, seen] z.
    """
    if not scaled.any():
        return scaled
    ridge = np.count_nonzero(scaled.any(axis=0)) / len(scaled)
    eigenvalues, loadings = principal_axes(scaled.T)
    loadings = loadings * np.sqrt(eigenvalues / (eigenvalues + ridge))  # P is (I - LL') / ridge
    predicted = np.where(seen, scaled, 0)
    pulls = predicted @ loadings @ loadings.T
    for subject in np.flatnonzero(~seen.all(axis=1)):
        gaps = np.flatnonzero(~seen[subject])
        precision = np.eye(len(gaps)) - loadings[gaps] @ loadings[gaps].T
        predicted[subject, gaps] = np.linalg.solve(precision, pulls[subject, gaps])
    return predicted
