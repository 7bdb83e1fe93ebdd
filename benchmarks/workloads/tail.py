"""Type I error at 5e-8 by splitting, against counting to the same error at the method's own speed."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row, timed
from simstudy.data import Genotypes, NullSnps, Sample, Snps, Traits
from simstudy.measures.tail.null_snps import NullGenotypes
from simstudy.measures.tail.splitting import MethodStatistic, evidence_of, split
from simstudy.methods.method import Method
from simstudy.methods.mostest import Mostest
from simstudy.methods.mulm import Mulm

LEVEL, MAF, REPLICATES, COUNTED_SNPS = 5e-8, 0.2, 64, 20_000


def null_sample(n: int, q: int, p: int, rng: np.random.Generator) -> Sample:
    genotypes = Genotypes(rng.binomial(2, MAF, (p, n)).astype(np.int8).T, Snps.numbered(p))
    return Sample(genotypes, Traits(rng.normal(size=(n, q)), [f"roi{k}" for k in range(q)]), rng.normal(size=(n, 2)))


def chances(method: Method, n: int, q: int) -> np.ndarray:
    rng, found = np.random.default_rng(1), []
    for _ in range(REPLICATES):
        statistic = MethodStatistic(method, null_sample(n, q, 1, rng), np.random.SeedSequence(1))
        null = NullGenotypes(NullSnps(np.array([[MAF]])), n, MAF, rng)
        found.append(split(statistic, null, LEVEL, rng).chance(float(evidence_of(LEVEL))))
    return np.array(found)


def run() -> Iterator[Row]:
    for name, method, n, q in (("mulm", Mulm(), 226, 1), ("mulm", Mulm(), 2000, 68), ("mostest", Mostest(), 500, 30)):
        rng = np.random.default_rng(0)
        scan = timed(partial(method.model_copy(update={"keep_below": 0}), null_sample(n, q, COUNTED_SNPS, rng), rng))
        splitting = timed(partial(chances, method, n, q), repeats=0)
        rate = splitting.answer.mean()
        error = splitting.answer.std(ddof=1) / np.sqrt(REPLICATES) / rate
        counting = scan.seconds / COUNTED_SNPS / (rate * error**2)  # with the SNPs drawn for free
        yield Row(
            f"Type I error of {name} at 5e-8, {n:,} subjects x {q} traits",
            splitting.seconds,
            "counting, extrapolated",
            counting,
            target=1000,
            note=f"{rate / LEVEL:.2f} times the level, with an error of {error:.1%}",
        )
