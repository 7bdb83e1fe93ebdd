"""Evolve regions with simuPOP. This is a script for simuPOP's own interpreter, which need not have simstudy.

Each argument is an .npz file with a `RegionPlan`, the packed founders and a seed. The result goes to <file>.out.npz.
"""

import sys
import time
from typing import Any

import numpy as np
import simuOpt

simuOpt.setOptions(alleleType="binary", optimized=True, quiet=True, numThreads=1)

import simuPOP as sim  # noqa: E402  (the options choose which build is imported)
from steering import fitness  # noqa: E402


def founder_population(job: dict[str, Any]) -> Any:
    fields = []
    if job["sizes"].shape[1] > 1:
        fields.append("migrate_to")
    if len(job["steered"]):
        fields.append("fitness")
    population = sim.Population(job["sizes"][0].tolist(), loci=np.diff(job["chromosomes"]).tolist(), infoFields=fields)
    alleles = np.unpackbits(job["founders"].view(np.uint8), axis=1, count=len(job["morgans"]), bitorder="little")
    for person, pair in zip(population.individuals(), alleles.reshape(population.popSize(), -1), strict=True):
        person.setGenotype(pair.tolist())
    return population


def stepping_stones(count: int, rate: float) -> list[list[float]]:
    neighbours = np.eye(count, k=1) + np.eye(count, k=-1)
    return (rate * neighbours / neighbours.sum(axis=1, keepdims=True) + (1 - rate) * np.eye(count)).tolist()


def evolve(population: Any, job: dict[str, Any]) -> None:
    sizes, steered = job["sizes"], job["steered"].tolist()
    generations = len(sizes) - 1

    def select(pop: Any) -> bool:
        generation = pop.dvars().gen
        counts = np.array([[one.allele(j, 0) + one.allele(j, 1) for j in steered] for one in pop.individuals()])
        homes = np.r_[0, np.cumsum(pop.subPopSizes())]
        values = fitness(counts, homes, sizes[generation + 1], job["targets"], generations - generation)
        pop.setIndInfo(values.tolist(), "fitness")
        return True

    before = []
    if sizes.shape[1] > 1 and job["migration"] > 0:
        before.append(sim.Migrator(rate=stepping_stones(sizes.shape[1], float(job["migration"]))))
    if steered:
        before.append(sim.PyOperator(select))
    haldane = -np.expm1(-2 * np.diff(job["morgans"], append=job["morgans"][-1])) / 2
    population.evolve(
        preOps=before,
        matingScheme=sim.HermaphroditicMating(
            ops=sim.Recombinator(rates=haldane.tolist(), loci=list(range(len(haldane)))),
            subPopSize=lambda gen: sizes[gen + 1].tolist(),
        ),
        postOps=[sim.SNPMutator(u=float(job["mutation"]), v=float(job["mutation"]))] if job["mutation"] > 0 else [],
        gen=generations,
    )


def packed_haplotypes(population: Any, words: int) -> Any:
    packed = np.zeros((population.popSize(), 2, 8 * words), np.uint8)
    for rows, person in zip(packed, population.individuals(), strict=True):
        pair = np.packbits(np.frombuffer(bytes(person.genotype()), np.uint8).reshape(2, -1), axis=1, bitorder="little")
        rows[:, : pair.shape[1]] = pair
    return packed.reshape(-1, 8 * words).view(np.uint64)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        job = dict(np.load(path))
        sim.setRNG(seed=int(job["seed"]))
        population = founder_population(job)
        start = time.process_time()
        evolve(population, job)
        haplotypes = packed_haplotypes(population, job["founders"].shape[1])
        np.savez(f"{path}.out.npz", haplotypes=haplotypes, seconds=time.process_time() - start)
