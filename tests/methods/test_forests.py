from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist

from simstudy.data import Genotypes, Sample, Snps, Traits
from simstudy.inference.distances import MAX_SUBJECTS
from simstudy.methods.adapters import apply
from simstudy.methods.forests import MAX_PAIRED_SNPS, Rf, Rfdm, three_levels
from simstudy.settings import FitError, InputError


def sample_of(calls, values, **fields):
    traits = Traits(values, [f"roi{k}" for k in range(values.shape[1])], "networks" if values.ndim == 3 else "vectors")
    return replace(Sample(Genotypes(calls, Snps.numbered(calls.shape[1])), traits, np.empty((len(calls), 0))), **fields)


def draw(seed, n=150, maf=(0.3,) * 20, q=4):
    rng = np.random.default_rng(seed)
    return rng.binomial(2, maf, (n, len(maf))).astype(np.int8), rng.normal(size=(n, q)), rng


def t_statistic(values):
    return np.mean(values) / np.std(values, ddof=1) * np.sqrt(len(values))


def null_scores(method, maf, q, replicates=300):
    draws = (draw(seed, 150, maf, q) for seed in range(replicates))
    return np.array([method(sample_of(calls, values), rng).score for calls, values, rng in draws])


@pytest.mark.parametrize("q", [1, 60])
def test_null_importance_depends_on_neither_maf_nor_position(q):
    maf = np.random.default_rng(0).permutation(np.linspace(0.06, 0.5, 30))
    corrected = null_scores(Rfdm(trees=40), maf, q)
    assert abs(t_statistic(corrected @ (maf - maf.mean()))) < 3
    assert abs(t_statistic(corrected @ np.linspace(-1, 1, 30))) < 3
    assert abs(t_statistic(corrected.mean(axis=1))) < 3
    assert t_statistic(null_scores(Rfdm(trees=40, importance="raw"), maf, q, 60) @ (maf - maf.mean())) > 6


def test_neither_of_two_snps_in_perfect_ld_is_favoured():
    differences = []
    for seed in range(60):
        calls, values, rng = draw(seed)
        calls[:, -1] = 2 - calls[:, 0]
        score = Rfdm(trees=40, mtry=1, importance="raw")(sample_of(calls, values + calls[:, :1]), rng).score
        differences.append(score[0] - score[-1])
    assert abs(t_statistic(differences)) < 3


def test_copies_of_a_snp_keep_its_whole_importance():
    calls, values, rng = draw(0)
    values = values + calls[:, :1]
    alone = Rfdm(mtry=1)(sample_of(calls, values), rng).score[0]
    calls[:, 1:4], calls[:, 4] = calls[:, :1], 2 - calls[:, 0]
    (pooled,) = set(Rfdm(mtry=1)(sample_of(calls, values), rng).score[:5])
    explained = np.mean([np.corrcoef(calls[:, 0], trait)[0, 1] ** 2 for trait in values.T])
    assert alone < pooled  # one of five copies is a candidate at almost every node, and one SNP at half of them
    assert pooled == pytest.approx(explained, rel=0.15)


def pair_ranks(combine, seeds):
    """The share of all pairs that score at least as high as the causal pair, which explains half of each trait."""
    for seed in range(seeds):
        calls, values, rng = draw(seed, 200, np.r_[0.2, 0.2, np.linspace(0.05, 0.5, 98)], 1 + seed % 3)
        effect = combine(calls[:, 0] - 0.4, calls[:, 1] - 0.4)
        (pairs,) = Rfdm(trees=200, pairs="contrast")(
            sample_of(calls, values + effect[:, None] / effect.std()), rng
        ).others
        assert pairs.unit == "pair"
        yield np.mean(~(pairs.score < pairs.score[0]) & np.isfinite(pairs.score))


def test_a_purely_epistatic_pair_ranks_in_the_top_percent():
    assert max(pair_ranks(np.multiply, 40)) <= 0.01


def test_an_additive_pair_ranks_like_any_other():
    ranks = np.array(list(pair_ranks(np.add, 40)))
    assert ranks.mean() > 0.5 - 3 / np.sqrt(12 * 40)
    assert np.sum(ranks <= 0.01) <= 2  # exceeded with probability 0.008


@pytest.mark.parametrize("q", [3, 100])
def test_covariates_are_adjusted_for(q):
    calls, values, rng = draw(1, q=q)
    ancestry = calls[:, :1] + rng.normal(size=(150, 1))
    scores = [
        Rfdm(trees=30)(sample_of(calls, values + shift * ancestry, covariates=ancestry), np.random.default_rng(0)).score
        for shift in (0, 10)
    ]
    np.testing.assert_allclose(*scores, atol=1e-4)
    assert Rfdm(trees=30)(sample_of(calls, values + 10 * ancestry), rng).score.argmax() == 0


def test_a_given_matrix_gives_the_scores_of_the_same_named_distance():
    calls, values, _ = draw(2)
    sample, method = sample_of(calls, values), Rfdm(trees=30, min_leaf=5)
    given = method.on_matrix(sample, cdist(values, values), np.random.default_rng(0))
    np.testing.assert_allclose(given.score, method(sample, np.random.default_rng(0)).score, atol=1e-6)


def test_raw_importance_is_the_share_of_variance_explained():
    calls, _, rng = draw(3)
    score = Rf(trees=5, mtry=1, subsample=1, importance="raw")(sample_of(calls, 7.0 * calls[:, [4]]), rng).score
    np.testing.assert_allclose(score, np.arange(20) == 4, atol=1e-5)


def test_rf_reads_the_status_or_the_mean_trait():
    calls, values, rng = draw(4)
    status = (calls[:, 2] + rng.normal(0, 0.5, 150) > 0.5).astype(np.int8)
    sample = sample_of(calls, values + calls[:, [7]], status=status)
    assert apply(Rf(trees=50), sample, rng).score.argmax() == 7
    assert apply(Rf(trees=50, response="status"), sample, rng).score.argmax() == 2


@pytest.mark.parametrize(
    "distance",
    [
        "euclidean",
        "standardised",
        "log_euclidean",
        "affine_invariant",
        "graph",
        "eigenmap",
        "random_trees",
        "supervised",
        "graph+2*euclidean",
    ],
)
def test_every_distance_finds_a_snp_that_weakens_a_network(distance):
    calls, _, rng = draw(5, n=80)
    series = rng.normal(size=(80, 60, 6)) + rng.normal(size=(80, 60, 1)) * (calls[:, 3, None, None] == 0)
    sample = sample_of(calls, series.transpose(0, 2, 1) @ series / 60, status=np.sign(calls[:, 3]))
    assert apply(Rfdm(trees=50, distance=distance, rho=0.4, embedding_trees=30), sample, rng).score.argmax() == 3


@pytest.mark.parametrize("pairs", ["contrast", "subtree"])
def test_a_constant_or_wholly_missing_snp_is_untested(pairs):
    calls, values, rng = draw(6)
    calls[:, 0], calls[:, 1], calls[::9, 2] = 1, -127, -127
    findings = Rfdm(trees=100, pairs=pairs)(sample_of(calls, values), rng)
    np.testing.assert_array_equal(np.isnan(findings.score), np.arange(20) < 2)
    np.testing.assert_array_equal(np.isnan(findings.others[0].score), np.triu_indices(20, 1)[0] < 2)


def test_permutations_give_p_values():
    calls, values, rng = draw(10)
    findings = apply(Rfdm(trees=20, pairs="contrast", permutations=19), sample_of(calls, values + calls[:, [5]]), rng)
    assert findings.p_adjusted[5] == pytest.approx(0.05)
    assert np.sum(findings.p_adjusted < 0.06) == 1


def test_three_levels():
    calls = np.array([[0, 2], [1, 2], [-1, -1], [1, 1], [2, 2], [0, 0]], np.int8)
    assert three_levels(Genotypes(calls, Snps.numbered(2))).tolist() == [[0, 1, 1, 1, 2, 0], [0, 0, 1, 1, 0, 2]]
    floats = np.array([[0.1, 0.4, 0.6, 1.2, 1.9, 0], [-3, 8, 0.1, -1, 0.2, 5]]).T
    assert three_levels(Genotypes(floats, Snps.numbered(2))).tolist() == [[0, 0, 1, 1, 2, 0], [0, 2, 1, 0, 1, 2]]


@pytest.mark.parametrize("q", [1, 100])
def test_traits_that_the_covariates_explain_are_a_failed_fit(q):
    calls, values, rng = draw(7, q=1)
    with pytest.raises(FitError, match="do not differ"):
        Rfdm()(sample_of(calls, np.tile(3 * values, q), covariates=values), rng)


def test_points_need_no_kernel_however_many_the_subjects():
    calls, values, rng = draw(8, n=MAX_SUBJECTS + 1)
    assert Rfdm(trees=5)(sample_of(calls, values + calls[:, [6]]), rng).score.argmax() == 6


@pytest.mark.parametrize(
    ("method", "n", "p", "message"),
    [
        (Rf(response="status"), 50, 3, "needs the disease status"),
        (Rf(summary="none"), 50, 3, "one trait"),
        (Rfdm(), 25, 3, "min_node"),
        (Rfdm(pairs="contrast"), 50, MAX_PAIRED_SNPS + 1, "pair scores need"),
        (Rfdm(distance="random_trees"), MAX_SUBJECTS + 1, 3, "at most"),
    ],
)
def test_refusals(method, n, p, message):
    with pytest.raises(InputError, match=message):
        method.check(sample_of(np.zeros((n, p), np.int8), np.zeros((n, 2))))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.zeros((3, 3)), "shape"),
        (np.full((50, 50), np.nan), "finite"),
        (np.tri(50, k=-1), "symmetric"),
        (np.eye(50), "diagonal"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, message):
    calls, values, rng = draw(9, n=50)
    with pytest.raises(InputError, match=message):
        Rfdm().on_matrix(sample_of(calls, values), matrix, rng)


def test_an_unknown_distance_is_refused_with_the_settings():
    with pytest.raises(ValidationError, match="unknown distance"):
        Rfdm(distance="euclidean+cosine")
