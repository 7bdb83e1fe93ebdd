"""Replicates of the imaging design, and estimators that know nothing of how they were made."""

import numpy as np
import statsmodels.api as sm
from scipy import stats

from simstudy.simulate.designs.imaging import Imaging
from tests.simulate.small_designs import build


def design_of(keys):
    return build(Imaging, {"evolution.engine": "resample"} | keys, {})


def replicates(keys, count=1):
    draw = design_of(keys).prepare(1)
    return [draw(np.random.default_rng(seed)) for seed in range(count)]


def within_error(values, expected):
    return abs(np.mean(values) - expected) < 4 * stats.sem(values)


def causal(sample, truth):
    return sample.genotypes.imputed(np.array([signal[0] for signal in truth.signals]))


def residual_variance(y, predictors):
    predictors = sm.add_constant(predictors)
    coefficients, _, rank, _ = np.linalg.lstsq(predictors, y)
    return np.sum((y - predictors @ coefficients) ** 2, axis=0) / (len(y) - rank)


def explained(predictors, y, sample):
    """The adjusted partial R² of the traits `y` (n, k) together, each in SDs of its residuals."""
    noise = residual_variance(y, np.c_[sample.covariates, predictors])
    return 1 - 1 / np.mean(residual_variance(y, sample.covariates) / noise)
