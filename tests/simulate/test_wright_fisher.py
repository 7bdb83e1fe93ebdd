"""The engine against population-genetic theory, and against simuPOP. Limits are four Monte Carlo standard errors."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.settings import InputError
from simstudy.simulate.engines import simupop
from simstudy.simulate.engines.wright_fisher import evolve
from simstudy.simulate.evolution import EvolutionSettings, RegionPlan, default_generations, subpopulation_sizes
from simstudy.simulate.packed import frequencies, pack, unpack
from simstudy.simulate.realism import hudson_fst


def plan(sizes, morgans, chromosomes=(), mutation=0.0, migration=0.0, steer=None):
    sizes = np.array(sizes).reshape(len(sizes), -1)
    starts = np.array([0, *chromosomes, len(morgans)])
    steered, targets = np.array(list(steer or {}), int), np.array(list((steer or {}).values()), float)
    return RegionPlan(sizes, starts, np.array(morgans, float), mutation, migration, steered, targets)


def alleles_of(haplotypes, snps):
    return np.unpackbits(haplotypes.view(np.uint8), axis=1, count=snps, bitorder="little").astype(int)


def descend(alleles, how, seed=0):
    return alleles_of(evolve(pack(alleles), how, np.random.default_rng(seed)), alleles.shape[1])


def assert_mean(values, expected):
    values = np.asarray(values, float)
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    assert np.all(np.abs(values.mean(axis=0) - expected) <= 4 * error), (values.mean(axis=0), expected, error)


def one_heterozygote(snps):
    return np.repeat([[0], [1]], snps, axis=1)


@given(st.integers(1, 600), st.integers(1, 200), st.integers(0, 99))
def test_unpacking_gives_the_sum_of_each_pair_of_haplotypes(people, snps, seed):
    rng = np.random.default_rng(seed)
    alleles = rng.integers(2, size=(2 * people, snps))
    counts = alleles[::2] + alleles[1::2]
    rows, columns = rng.integers(people, size=700), rng.integers(snps, size=9)
    np.testing.assert_array_equal(unpack(pack(alleles), rows, columns), counts[np.ix_(rows, columns)])
    np.testing.assert_allclose(frequencies(pack(alleles), np.array([0, people]), columns)[0], alleles.mean(0)[columns])


def test_heterozygosity_falls_by_one_over_2n_a_generation():
    sizes = np.linspace(10, 40, 21).astype(int)
    founders = np.random.default_rng(0).permuted(np.repeat([[0] * 70, [1] * 70], 10, axis=0), axis=0)
    final = np.array([descend(founders, plan(sizes, np.arange(70) * 0.05), seed).mean(0) for seed in range(600)])
    assert_mean(np.mean(4 * final * (1 - final), axis=1), np.prod(1 - 0.5 / sizes[1:]))
    assert_mean(final.mean(axis=1), 0.5)


def test_ld_decays_with_the_recombination_fraction():
    morgans = np.array([0, 0, 0.01, 0.05, 0.2, 1])
    founders = np.repeat([[0] * 6, [1] * 6], 300, axis=0)  # homozygotes, so the first meiosis changes nothing
    final = [descend(founders, plan([300] * 12, morgans), seed) for seed in range(300)]
    recombination, drift = (1 - np.exp(-2 * morgans[1:])) / 2, 1 - 1 / 600
    assert_mean([np.cov(each.T, ddof=0)[0, 1:] for each in final], 0.25 * (1 - recombination) ** 10 * drift**11)


def test_crossovers_follow_haldane_in_every_interval():
    gaps = np.random.default_rng(0).exponential(0.02, 199)
    gaps[[5, 63, 127]] = 0, 0.3, 0.1  # none, and two hotspots between words
    gametes = descend(one_heterozygote(200), plan([1, 20_000], np.r_[0, np.cumsum(gaps)]))
    switches, fraction = np.diff(gametes) != 0, (1 - np.exp(-2 * gaps)) / 2
    assert np.all(np.abs(switches.mean(0) - fraction) <= 4.5 * np.sqrt(fraction * (1 - fraction) / 40_000))
    count = switches.sum(axis=1)
    assert_mean(count, fraction.sum())
    assert_mean((count - fraction.sum()) ** 2, fraction @ (1 - fraction))  # no interference
    assert_mean(gametes[:, 0], 0.5)


def test_chromosomes_assort_independently():
    gametes = descend(one_heterozygote(130), plan([1, 5000], np.zeros(130), chromosomes=[3, 64, 65]))
    switches = np.diff(gametes) != 0
    assert np.flatnonzero(switches.any(axis=0)).tolist() == [2, 63, 64]
    assert_mean(switches[:, [2, 63, 64]], 0.5)


@pytest.mark.parametrize("allele", [0, 1])
def test_mutations_strike_each_snp_at_the_rate(allele):
    mutated = descend(np.full((2, 70), allele), plan([1, 50_000], np.zeros(70), mutation=0.002)) != allele
    assert_mean(mutated, 0.002)
    assert_mean(mutated.sum(axis=1), 70 * 0.002)
    assert_mean(~mutated.any(axis=1), 0.998**70)


def test_mutation_accumulates_without_touching_relatives():
    how = plan([50] * 31, np.arange(70) * 1e-3, mutation=0.003)
    assert_mean([descend(np.zeros((100, 70), int), how, seed).mean() for seed in range(200)], (1 - 0.994**30) / 2)


def test_migration_mixes_neighbours_along_the_chain():
    sizes, rate = np.array([400, 800, 600]), 0.04
    home = np.repeat(np.arange(3), 2 * sizes)
    how = plan([sizes] * 7, np.zeros(3), migration=rate)
    final = [descend(np.eye(3, dtype=int)[home], how, seed) for seed in range(200)]
    flow = sizes[:, None] * np.array([[1 - rate, rate, 0], [rate / 2, 1 - rate, rate / 2], [0, rate, 1 - rate]])
    origin = (flow / flow.sum(axis=0)).T
    assert_mean([[each[home == k].mean(0) for k in range(3)] for each in final], np.linalg.matrix_power(origin, 6))


def test_isolated_subpopulations_reach_the_fst_of_pure_drift():
    half = np.random.default_rng(0).permuted(np.repeat([[0] * 300, [1] * 300], 30, axis=0), axis=0)
    how = plan([[30, 30]] * 16, np.arange(300.0))
    final = [descend(np.vstack([half, half]), how, seed).reshape(2, 60, -1).mean(1) for seed in range(100)]
    # Hudson's estimator takes the last generation as a sample of the one before.
    assert_mean([hudson_fst(each, np.array([30, 30])) for each in final], 1 - (1 - 1 / 60) ** 14)


def test_no_subpopulation_dies_out():
    final = descend(np.ones((6, 3), int), plan([[1, 1, 1]] * 50, np.zeros(3), migration=0.5))
    assert final.shape == (6, 3)
    assert final.all()


def test_steering_reaches_its_targets_within_one_generations_drift():
    rng = np.random.default_rng(0)
    founders = rng.random((400, 100)) < np.repeat([0.1, 0.5], 200)[:, None]
    sizes = np.linspace([100, 100], [1000, 1000], 21).astype(int)
    how = plan(sizes, np.arange(100) * 1e-4, migration=0.01, steer={3: 0.6, 90: 0.1})
    reached = np.array([descend(founders, how, seed).mean(0)[[3, 90]] for seed in range(30)])
    assert_mean(reached, [0.6, 0.1])
    assert np.all(reached.std(axis=0) < 1.5 * np.sqrt(np.array([0.24, 0.09]) / 4000))


@pytest.mark.parametrize(("growth", "second"), [("instant", 1000), ("linear", 505), ("exponential", 100)])
def test_sizes_keep_the_founders_proportions(growth, second):
    sizes = subpopulation_sizes(np.array([10, 30, 60]), EvolutionSettings(generations=2, growth=growth))
    assert sizes.tolist() == [[10, 30, 60], [second, 3 * second, 6 * second], [1000, 3000, 6000]]


@pytest.mark.parametrize("founders", [100, 364, 993])
def test_gradual_growth_loses_six_percent_by_default(founders):
    generations = default_generations(founders, EvolutionSettings(growth="linear"))
    inbreeding = generations * np.log(10_000 / founders) / (2 * (10_000 - founders))  # the integral of 1 / 2N
    assert 1 - np.exp(-inbreeding) == pytest.approx(0.06, abs=0.003)
    assert default_generations(founders, EvolutionSettings(size=1_000_000, growth="linear")) == 500


@pytest.mark.parametrize("steer", [None, {40: 0.8}])
def test_simupop_agrees_on_drift_heterozygosity_ld_and_fst(simupop_python, steer):
    rng = np.random.default_rng(0)
    ancestors = rng.integers(2, size=(8, 90))
    founders = ancestors[np.r_[rng.integers(0, 4, 40), rng.integers(2, 6, 80), rng.integers(4, 8, 60)]]
    sizes = subpopulation_sizes(np.array([20, 40, 30]), EvolutionSettings(size=270, generations=15, growth="linear"))
    morgans = np.cumsum(np.r_[0, np.full(59, 0.004), 0, np.full(29, 0.01)])
    how = plan(sizes, morgans, chromosomes=[60], mutation=0.002, migration=0.03, steer=steer)

    def summary(haplotypes):
        alleles = alleles_of(haplotypes, 90)
        frequency, covariance = alleles.mean(0), np.cov(alleles.T)
        by_group = frequencies(haplotypes, np.r_[0, np.cumsum(sizes[-1])], np.arange(90))
        ld = [np.mean(covariance.diagonal(lag) ** 2) for lag in (1, 10, 60)]
        drift = np.mean((frequency - founders.mean(0)) ** 2)
        return [drift, frequency @ (1 - frequency), hudson_fst(by_group, sizes[-1]), frequency[40], *ld]

    runs = 100 if steer else 400
    theirs = simupop.evolve([pack(founders)] * runs, [how] * runs, simupop_python, rng)
    ours = [evolve(pack(founders), how, rng) for _ in range(runs)]
    assert_mean(np.array([summary(each) for each in ours]) - [summary(each) for each in theirs], 0)


def test_a_missing_simupop_says_how_to_get_it(tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    bare.chmod(0o755)
    for python in (bare, tmp_path / "absent"):
        with pytest.raises(InputError, match="micromamba create"):
            simupop.evolve([pack(one_heterozygote(2))], [plan([1, 1], [0, 0])], str(python), np.random.default_rng(0))
