"""Relatives' genotypes and the background's loci, against Mendel, Haldane and the binomial."""

import numpy as np
import pytest

from simstudy.settings import InputError
from simstudy.simulate.background_loci import draw_loci
from simstudy.simulate.effects.polygenic import Background
from simstudy.simulate.engines.families import DZ, MZ, SIBLING, Families, inherit, with_families
from simstudy.simulate.evolution import EvolutionSettings
from simstudy.simulate.founders import FounderSettings
from simstudy.simulate.observe.relatives import RelativeSettings, kinship_of
from simstudy.simulate.packed import pack, unpack
from simstudy.simulate.population import load_population

RATE = 2e-6  # per base pair, so that the short regions recombine


@pytest.fixture(scope="module")
def population(inputs):
    founders = FounderSettings(snps=200, labels=inputs["@three_labels.tsv"])
    return load_population(founders, EvolutionSettings(size=8000, recombination=RATE), 1)


def test_gametes_recombine_by_haldanes_function_and_regions_assort_freely(population):
    """One parent of each couple has a haplotype of ones, so a child's genotype shows which strand it got."""
    couples, width = 20_000, 64 * population.haplotypes.shape[1]
    parents = pack(np.tile(np.array([[1], [0], [0], [0]], np.uint8), (couples, width)))
    families = Families(np.arange(2 * couples).reshape(-1, 2), np.full(couples, SIBLING))
    children = inherit(parents, population.linkage, families, np.random.default_rng(0))
    strands = unpack(children, np.arange(2 * couples), population.bits)
    morgans = RATE * np.abs(population.snps.position - population.snps.position[:, None])
    haldane = np.where(population.region == population.region[:, None], -np.expm1(-2 * morgans) / 2, 0.5)
    for snp in (0, 70, 120):
        assert np.abs((strands != strands[:, [snp]]).mean(axis=0) - haldane[snp]).max() < 4 * np.sqrt(0.25 / 40_000)
    assert 0.05 < haldane[0, 70] < 0.45
    assert np.abs((strands[::2] == strands[1::2]).mean(axis=0) - 0.5).max() < 4 * np.sqrt(0.25 / couples)


def test_children_obey_mendel_and_the_rest_are_unchanged(population):
    rng = np.random.default_rng(0)
    families = RelativeSettings(mz=0.3, dz=0.4).families(population.subpopulation, 100, rng)
    related = with_families(population, families, rng)
    before, after = population.genotypes(), related.genotypes()
    parents, children = before[families.pairs], after[families.pairs]
    assert np.all(children >= (parents == 2).sum(axis=1, keepdims=True))
    assert np.all(children <= (parents > 0).sum(axis=1, keepdims=True))
    assert np.all(np.diff(population.subpopulation[families.pairs]) == 0)
    np.testing.assert_array_equal(*after[families.among(MZ).T])
    np.testing.assert_array_equal(*(np.delete(each, families.pairs.ravel(), axis=0) for each in (before, after)))
    np.testing.assert_allclose(related.frequency, after.mean(axis=0) / 2)


def test_background_loci_are_independent_binomials_at_their_subpopulations_frequencies(population):
    loci = draw_loci(population, 300, None, np.random.default_rng(0))
    counts = loci.genotypes(np.arange(8000)).read().astype(float)
    means = np.array([counts[population.subpopulation == group].mean(axis=0) for group in range(3)])
    residuals = (counts - means[population.subpopulation]) / loci.sd
    assert np.abs((counts.mean(axis=0) - loci.mean) / loci.sd).max() < 4.5 / np.sqrt(8000)
    covariance = residuals.T @ residuals / 8000
    assert covariance.diagonal().mean() == pytest.approx(1, abs=0.005)
    assert 8000 * np.mean(covariance[np.triu_indices(300, 1)] ** 2) == pytest.approx(1, abs=0.03)
    gaps = np.abs(means[:, :, None] / 2 - population.subpopulation_frequency[:, None]) - 1 / 256
    errors = np.sqrt(0.125 / np.bincount(population.subpopulation))
    assert (gaps / errors[:, None, None]).max(axis=0).min(axis=1).max() < 4.5


def test_siblings_share_half_the_background_with_the_spread_of_a_linked_genome(population):
    rng = np.random.default_rng(0)
    families = RelativeSettings(siblings=1).families(population.subpopulation, 100, rng)
    families = Families(families.pairs[:1000], families.relation[:1000])
    loci = draw_loci(population, 10_000, families, rng)
    first, second = (loci.genotypes(rows).read() for rows in families.pairs.T)
    shared = 1 - np.sum((first - second) ** 2, axis=1) / np.sum((first == 1).astype(np.int8) + (second == 1), axis=1)
    # What siblings share from one parent has the correlation exp(-4d) at d morgans; this is its mean over the genome.
    length = 1.6
    sd = np.sqrt((4 * length - 1 + np.exp(-4 * length)) / (64 * length**2) / 22)
    assert shared.mean() == pytest.approx(0.5, abs=4 * sd / np.sqrt(1000))
    assert sd < shared.std() < 1.2 * sd  # the markers add an error of their own


def test_background_values_are_the_centred_genotypes_times_the_effects(population):
    rng = np.random.default_rng(0)
    loci, effects, weights = draw_loci(population, 131, None, rng), rng.normal(size=(131, 3)), rng.normal(size=3)
    expected = (loci.genotypes(np.arange(8000)).read() - loci.mean) / loci.sd @ effects
    background, rows = Background(loci, effects), rng.integers(8000, size=9000)
    np.testing.assert_allclose(background.on_traits(rows), expected[rows], atol=1e-3)
    np.testing.assert_allclose(background.on_sum(weights), expected @ weights, atol=1e-3)


@pytest.mark.parametrize(
    ("shares", "n", "pairs"),
    [((0.2, 0.3, 0.1), 100, [10, 15, 5]), ((0.5, 0.5, 0), 51, [13, 12, 0]), ((0, 0, 0.5), 8000, [0, 0, 2000])],
)
def test_recruits_are_whole_pairs_and_people_without_relatives(population, shares, n, pairs):
    rng, settings = (
        np.random.default_rng(0),
        RelativeSettings(**dict(zip(["mz", "dz", "siblings"], shares, strict=True))),
    )
    families = settings.families(population.subpopulation, n, rng)
    rows, recruited = settings.recruit(families, 8000, n, rng)
    assert len(set(rows)) == n
    assert [len(recruited.among(relation)) for relation in (MZ, DZ, SIBLING)] == pairs
    expected = kinship_of(families, 8000)[rows][:, rows]
    assert (kinship_of(recruited, n) != expected).nnz == 0
    assert expected.sum() == n / 2 + pairs[0] + sum(pairs[1:]) / 2


def test_too_few_couples_are_refused():
    with pytest.raises(InputError, match=r"5 pairs need as many couples.*holds 4"):
        RelativeSettings(dz=1).families(np.repeat([0, 1], 5), 10, np.random.default_rng(0))
