"""With a few carriers, a statistic can lie at or beyond the edge of the range that the saddlepoint covers."""

from math import comb, log

import numpy as np
import pytest

from simstudy.inference.saddlepoint import weighted_sum_log_p
from simstudy.inference.snp_null import fit_classes, snp_null
from simstudy.numerics.least_squares import covariate_basis


@pytest.mark.parametrize("carriers", [1, 2, 3])
def test_the_tail_falls_steadily_and_never_far_below_the_chance_of_one_arrangement(carriers):
    rng, n = np.random.default_rng(carriers), 200
    everyone, status = np.ones(n, bool), np.arange(n) >= 140
    for _ in range(30):
        weights = rng.standard_t(3, n)
        weights = (weights - weights.mean()) / np.linalg.norm(weights - weights.mean())
        snp = np.zeros(n)
        snp[np.argsort(-np.abs(weights[:140]))[:carriers]] = 1
        null = snp_null(covariate_basis(np.column_stack([status, rng.normal(size=(n, 2))])), None, status)
        classes = fit_classes(null, snp - snp.mean(), everyone)
        log_p = np.array([weighted_sum_log_p(classes, weights, everyone, z) for z in np.arange(2, 14, 0.25)])
        assert log_p.min() > -log(comb(140, carriers)) - 2 * carriers  # the fitted chances are not quite equal
        assert np.diff(log_p).max() < 1
