"""The level of MOSTest, MDMR, SKAT, the LASSO and its follow-up on real brain volumes and real genotypes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import api
from simstudy.data import Genes, Genotypes, NullSnps, Sample, Snps, Traits
from simstudy.io.genotypes import open_genotypes
from simstudy.measures.tail.null_snps import NullGenotypes
from simstudy.measures.tail.splitting import MethodStatistic, evidence_of, split
from simstudy.methods.adapters import apply
from simstudy.methods.lasso import Lasso
from simstudy.methods.lasso_follow_up import follow_up
from simstudy.methods.mdmr import Mdmr
from simstudy.methods.mostest import Mostest
from simstudy.numerics.least_squares import covariate_basis, unit_residuals
from simstudy.numerics.principal_axes import leading_components

ASEG = "data/brain/aomic_piop2/data-subcortical_type-aseg_measure-volume_hemi-both.tsv.gz"


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture(scope="module")
def aseg(shared):
    return pd.read_csv(shared / ASEG, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def hapmap(shared):
    """The calls (241, p) of 191 Europeans and then 50 Yoruba, and ten components from other SNPs."""
    file = open_genotypes(shared / "data/scan/hm3_genomewide_thinned_957.bed")
    people = pd.read_csv(shared / "data/formats/relationships_w_pops_121708.txt", sep="\t", index_col="IID")
    population = people.population.reindex(file.ids).to_numpy()
    rows = np.append(np.flatnonzero(np.isin(population, ["CEU", "TSI"])), np.flatnonzero(population == "YRI")[:50])
    genotypes = file.genotypes.take(rows)
    others = unit_residuals(genotypes.imputed(slice(4000, 14_000)), covariate_basis(np.empty((len(rows), 0))))
    return np.array(genotypes.read(slice(4000))), leading_components(others, 10)


def sample_of(calls, values, covariates=None, gene_size=2):
    n, p = calls.shape
    return Sample(
        Genotypes(calls, Snps.numbered(p)),
        Traits(np.asarray(values, float), [f"t{k}" for k in range(values.shape[1])]),
        np.empty((n, 0)) if covariates is None else covariates,
        genes=Genes(np.arange(p // gene_size).astype(str), list(np.arange(p).reshape(-1, gene_size))),
    )


def commoner_in_minority(calls, count):
    """The SNPs whose variance in the Yoruba is the most times that in the Europeans."""
    known = np.ma.masked_less(calls, 0)
    return calls[:, np.ma.argsort(known[:-50].var(axis=0) / known[-50:].var(axis=0))[:count]]


def false_families(method, samples, **options):
    return sum(np.nanmin(api.fit(method, sample, keep_below=0, **options).p_adjusted) <= 0.05 for sample in samples)


def assert_level(errors, count):
    assert errors <= stats.binom.ppf(0.995, count, 0.05)


@pytest.mark.parametrize("method", ["mostest", "mdmr", "skat"])
@pytest.mark.parametrize("columns", [slice(None), ["5th-Ventricle", "non-WM-hypointensities"]])
def test_family_wise_error_on_the_aseg_table(hapmap, aseg, rng, method, columns):
    calls = hapmap[0][:-50]
    if method == "skat":  # genes are slower to test, so take the rarest SNPs
        calls = calls[:, np.argsort(np.ma.masked_less(calls, 0).var(axis=0))[:100]]
    values = aseg.loc[:, columns].to_numpy()[: len(calls)]
    samples = [sample_of(rng.permutation(calls), values) for _ in range(50)]
    assert_level(false_families(method, samples), 50)


@pytest.mark.parametrize("method", ["mostest", "mdmr", "skat"])
def test_family_wise_error_with_a_minority_that_varies_more(hapmap, rng, method):
    calls, components = hapmap
    scale = np.where(np.arange(len(calls)) < len(calls) - 50, 1, 1.5)[:, None]

    def samples(snps, count):
        return [sample_of(snps, scale * rng.normal(size=(len(calls), 30)), components) for _ in range(count)]

    assert_level(false_families(method, samples(calls[:, : 200 if method == "skat" else 2000], 50)), 50)
    hardest = samples(commoner_in_minority(calls, 20), 40)
    assert_level(false_families(method, hardest), 40)
    assert false_families(method, hardest, test="classical") >= 12


@pytest.mark.parametrize("method", [Mostest(), Mdmr()])
@pytest.mark.parametrize("shares", [(0.02, 0.02), (0.2, 0.2), (0.1, 0.45)])
def test_level_with_missing_values_also_by_ancestry(hapmap, aseg, rng, method, shares):
    calls, components = (part[-len(aseg) :] for part in hapmap)
    chance = np.where(np.arange(len(calls)) < len(calls) - 50, *shares)[:, None]
    rates = []
    for _ in range(8):
        values = rng.permutation(aseg.to_numpy()[:, :32])
        values[rng.random(values.shape) < chance] = np.nan
        findings = apply(method, sample_of(calls, values, components), rng)
        assert findings.n[0] > 200
        rates.append([np.mean(findings.p_value <= alpha) / alpha for alpha in (0.05, 0.002)])
    np.testing.assert_allclose(np.mean(rates, axis=0)[0], 1, atol=0.15)
    assert np.mean(rates, axis=0)[1] < 1.5


def test_mostest_at_the_genome_wide_level_on_the_aseg_table(aseg, rng):
    sample = sample_of(np.zeros((len(aseg), 2), np.int8), aseg.iloc[:, :45])
    null = NullGenotypes(NullSnps(np.array([[0.01]])), len(aseg), None, rng)

    def ratio(test):
        statistic = MethodStatistic(Mostest(test=test), sample, np.random.SeedSequence(0))
        return split(statistic, null, 5e-8, rng, chains=600).chance(evidence_of(5e-8)) / 5e-8

    assert ratio("robust") < 1.5 and ratio("classical") > 10


@pytest.mark.parametrize("case", ["mostly zero", "minority"])
def test_level_of_the_lasso_and_the_follow_up(hapmap, aseg, rng, case):
    calls, components = hapmap
    if case == "minority":
        values = rng.normal(size=(len(calls), 2000))
        values[-50:] *= 1.5
        sample = sample_of(commoner_in_minority(calls, 5), values, components, 5)
    else:
        values = rng.permuted(np.tile(aseg[["5th-Ventricle"]], 2000), axis=0)
        sample = sample_of(rng.binomial(2, 0.02, (len(aseg), 5)).astype(np.int8), values, gene_size=5)
    some = replace(sample, traits=Traits(values[:, :400], sample.traits.names[:400]))

    def rates(test):
        lasso = Lasso(summary="none", directions=100, exceedances=4, keep_below=0.01, test=test)
        found = follow_up(sample, sample.genotypes.snps.name, test)
        return np.array([len(apply(lasso, some, rng).tests.unit) / 400, np.mean(found.p_value <= 0.01)])

    assert (rates("robust") <= stats.binom.ppf(0.995, [400, 2000], 0.01) / [400, 2000]).all()
    assert (rates("classical") > 0.025).all()
