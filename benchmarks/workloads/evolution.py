"""Wright-Fisher evolution of 993 founders into an array of 10,000 people, beside simuPOP's optimised binary module.

SIMUPOP_PYTHON names an interpreter that has simuPOP. Its start-up and the loading of its founders are not timed.
"""

import os
from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, timed
from simstudy.data import Array
from simstudy.simulate.engines import simupop, wright_fisher
from simstudy.simulate.evolution import EvolutionSettings, RegionPlan, subpopulation_sizes
from simstudy.simulate.packed import pack, unpack

SETTINGS = EvolutionSettings(size=10_000, generations=500, growth="linear", migration=1e-3)
HAPMAP_POPULATIONS = [53, 113, 85, 88, 170, 90, 50, 143, 88, 113]
MORGANS_APART = 2e-5  # 2 kb at 1e-8 per base pair, as on HapMap 3's chromosome 19


def run() -> Iterator[Row]:
    yield compare(385, [993])
    yield compare(10_000, [993])
    yield compare(2_000, HAPMAP_POPULATIONS)


def compare(snps: int, populations: list[int]) -> Row:
    rng = np.random.default_rng(0)
    alleles = rng.random((2 * sum(populations), snps)) < rng.uniform(0.05, 0.5, snps)
    founders, none = pack(alleles), np.empty(0, int)
    sizes = subpopulation_sizes(np.array(populations), SETTINGS)
    morgans = np.r_[0, np.cumsum(rng.exponential(MORGANS_APART, snps - 1))]
    plan = RegionPlan(sizes, np.array([0, snps]), morgans, SETTINGS.mutation, SETTINGS.migration, none, none)

    def genotypes(haplotypes: Array) -> Array:
        return unpack(haplotypes, np.arange(SETTINGS.size), np.arange(snps))

    def heterozygosity(counts: Array) -> float:
        before, after = alleles.mean(axis=0), counts.mean(axis=0) / 2
        return float(after @ (1 - after) / (before @ (1 - before)))

    ours = timed(lambda: genotypes(wright_fisher.evolve(founders, plan, np.random.default_rng(1))))
    (peer,) = simupop.run_worker([founders], [plan], os.environ.get("SIMUPOP_PYTHON"), rng)
    kept = heterozygosity(ours.answer), heterozygosity(genotypes(peer["haplotypes"]))
    # Each SNP's share kept has an SD near 0.3, so this is about four standard errors of the difference.
    assert abs(kept[0] - kept[1]) < 0.01 + 1.5 / np.sqrt(snps), kept
    structure = f", {len(populations)} populations with migration" if len(populations) > 1 else ""
    return Row(
        f"Evolve 993 to 10,000 people, 500 generations, {snps:,} SNPs{structure}",
        ours.seconds,
        "simuPOP",
        float(peer["seconds"]),
        8,
        ours.first_call_seconds,
        f"Heterozygosity kept: {kept[0]:.3f} and {kept[1]:.3f}",
    )
