import numpy as np
import pytest
from pydantic import ValidationError

from simstudy.data import NULL, SIGNAL
from simstudy.simulate.designs.latent import LatentDesign


def draw(design, seed=0):
    return design.prepare(0)(np.random.default_rng(seed))


@pytest.mark.parametrize("size", [0.5, 1])
def test_true_weights_reach_the_correlation_that_theory_gives(size):
    n = 20_000
    sample, truth = draw(LatentDesign(sample={"n": n}, effect={"size": size}, latent={"noise": 0.5}))
    u, v = truth.exhibits["snp_weights"].values, truth.exhibits["trait_weights"].values
    reliability = 1 / (1 + 25 / np.append(u @ u, (v**2).sum(axis=0)))
    expected = size * np.sqrt(reliability[0] * reliability[1:]).mean()
    assert truth.achieved["true_weights_correlation"] == pytest.approx(expected, abs=4 / np.sqrt(n))
    assert sample.traits.values.shape == (n, 4, 50)
    np.testing.assert_array_equal(np.concatenate(truth.signals), np.flatnonzero(u))
    np.testing.assert_array_equal(truth.labels == SIGNAL, u != 0)
    np.testing.assert_array_equal(truth.traits, v.any(axis=1))
    assert (len(truth.signals), truth.traits.sum()) == (30, 20)


def test_the_twin_keeps_each_side_and_cuts_the_link():
    design = LatentDesign(sample={"n": 5000})
    (sample, _), (twin, truth) = draw(design), draw(design.twin())
    assert design.twin().is_null
    assert not design.is_null
    np.testing.assert_array_equal(twin.genotypes.calls, sample.genotypes.calls)
    np.testing.assert_allclose(twin.traits.values.std(axis=0), sample.traits.values.std(axis=0), rtol=0.06)
    assert abs(truth.achieved["true_weights_correlation"]) < 4 / np.sqrt(5000)
    assert (truth.labels == NULL).all()
    assert not truth.signals


def test_one_snp_one_roi_and_one_visit():
    design = LatentDesign(latent={"snps": 1}, effect={"snps": 1}, traits={"rois": 1, "affected": 1, "visits": 1})
    sample, truth = draw(design)
    assert sample.traits.values.shape == (100, 1, 1)
    assert list(truth.causal.name) == ["snp1"]


def test_more_causal_snps_than_snps_are_refused():
    with pytest.raises(ValidationError, match=r"effect\.snps is 30, but latent\.snps is only 20"):
        LatentDesign(latent={"snps": 20})
