import numpy as np
from scipy.stats import ttest_ind

from simstudy.methods.voxel_srrr import discriminant
from simstudy.numerics.folds import half_samples


def data():
    rng = np.random.default_rng(0)
    status = np.repeat([0, 1], [36, 24])
    voxels = (rng.standard_normal((60, 300)) + np.outer(status, np.arange(300) < 30)) * rng.uniform(0.1, 9, 300) + 1e3
    return voxels, np.full((60, 1), 60**-0.5), status, np.arange(60), half_samples(status, 6, rng)


def published_iteration(voxels, status, penalty):
    cases, controls = voxels[status == 1], voxels[status == 0]
    difference = controls.mean(axis=0) - cases.mean(axis=0)
    sd = np.sqrt((len(cases) * cases.var(axis=0) + len(controls) * controls.var(axis=0)) / len(voxels))
    w = difference / sd**2
    for _ in range(100):
        pull = difference * (difference @ w) / np.linalg.norm(sd * w)
        w = np.sign(pull) * np.maximum(np.abs(pull) - penalty * sd, 0) / sd**2
    return w


def test_selects_the_voxels_of_the_published_iteration():
    voxels, basis, status, train, subsamples = data()
    for rows, penalty in zip(subsamples, [1, 2, 3, 4, 4.5, 5], strict=True):
        kept = published_iteration(voxels[rows], status[rows], penalty) != 0
        assert 0 < kept.sum() < 300
        ours = discriminant.selection_probabilities(voxels, basis, status, train, rows[None], kept.sum())
        np.testing.assert_array_equal(ours, kept)


def test_blocks_and_batches_give_the_largest_t_statistics(monkeypatch):
    monkeypatch.setattr(discriminant, "BLOCK_CELLS", 60 * 7)
    monkeypatch.setattr(discriminant, "BATCH_CELLS", 300 * 4)
    voxels, basis, status, train, subsamples = data()
    t = np.abs([ttest_ind(voxels[r[status[r] == 1]], voxels[r[status[r] == 0]]).statistic for r in subsamples])
    expected = (t >= np.sort(t)[:, [-20]]).mean(axis=0)
    voxels[:, expected.argmin()] = 5  # constant
    ours = discriminant.selection_probabilities(voxels, basis, status, train, subsamples, 20)
    np.testing.assert_allclose(ours, expected)
