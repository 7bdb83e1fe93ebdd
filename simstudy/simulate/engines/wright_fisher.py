"""Forward-time Wright-Fisher evolution of bit-packed haplotypes.

Each generation, people migrate; every gamete then picks a parent from its subpopulation, recombines and mutates.
Rare events are found by drawing the gap to the next one. A gamete without any is its parent's haplotype, so it shares
that row of bits, and only the others are copied.
"""

import math
from typing import Any

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit
from simstudy.simulate.engines.steering import fitness
from simstudy.simulate.evolution import Linkage, RegionPlan

_STEP = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64 (Steele, Lea and Flood 2014) adds this to its state for each draw


def evolve(founders: Array, plan: RegionPlan, rng: np.random.Generator) -> Array:
    """The last generation's packed haplotypes, grouped by subpopulation as the packed `founders` are."""
    bounds = np.pad(np.cumsum(plan.sizes, axis=1), ((0, 0), (1, 0)))
    most = int(bounds.max())
    store = np.empty((4 * most, founders.shape[1]), np.uint64)  # room for two generations that share nothing
    store[: len(founders)] = founders
    parents, children = np.arange(2 * most), np.empty(2 * most, np.int64)  # each haplotype's row of the store
    in_use = np.empty(len(store), np.bool_)
    residents, migrants = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    homes = np.empty(bounds.shape[1], np.int64)
    generations = len(bounds) - 1
    weights = np.empty(0)
    for generation, seeds in enumerate(rng.integers(2**64, size=(generations, 3), dtype=np.uint64)):
        now, then = bounds[generation], bounds[generation + 1]
        _migrate(now, plan.migration, seeds[0], migrants, residents, homes)
        if len(plan.steered):
            words = store[parents.reshape(-1, 2)[residents[: now[-1]], :, None], plan.steered // 64]
            counts = (words >> (plan.steered % 64).astype(np.uint64) & 1).sum(axis=1)
            weights = np.cumsum(fitness(counts, homes, np.diff(then), plan.targets, generations - generation))
        _choose_parents(residents, homes, weights, then, seeds[1], children)
        old, new = parents[: 2 * now[-1]], children[: 2 * then[-1]]
        _transmit(store, in_use, old, new, plan.chromosomes, plan.morgans, plan.mutation, seeds[2])
        parents, children = children, parents
    return store[parents[: 2 * bounds[-1, -1]]]


def gametes(haplotypes: Array, parents: Array, linkage: Linkage, rng: np.random.Generator) -> Array:
    """A packed haplotype from each of the people `parents`, by a meiosis of its own, with no mutation."""
    store = np.empty((len(haplotypes) + len(parents), haplotypes.shape[1]), np.uint64)
    store[: len(haplotypes)] = haplotypes
    rows, seed = 2 * parents + rng.integers(2, size=len(parents)), rng.integers(2**64, dtype=np.uint64)
    chromosomes, morgans = linkage.chromosomes.copy(), linkage.morgans.copy()  # numba compiles anew for read-only ones
    _transmit(store, np.empty(len(store), np.bool_), np.arange(len(haplotypes)), rows, chromosomes, morgans, 0.0, seed)
    return store[rows]


@jit
def _random_bits(state: Any) -> Any:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@jit
def _uniform(state: Any) -> float:
    """A draw from (0, 1)."""
    return float((_random_bits(state) >> np.uint64(11)) | np.uint64(1)) * 2.0**-53


@jit
def _failures(state: Any, rate: float) -> int:
    """The number of trials before the next event."""
    return int(min(math.log(_uniform(state)) / math.log1p(-rate), 2.0**60)) if rate > 0 else 2**60


@jit
def _first_above(values: Array, value: float, low: int, high: int) -> int:
    """The first index from `low` at which ascending `values` exceed `value`, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        above = values[middle] > value
        high = middle if above else high
        low = low if above else middle + 1
    return low


@jit
def _migrate(bounds: Array, rate: float, state: Any, migrants: Array, residents: Array, homes: Array) -> None:
    """Move people along the chain of subpopulations. Subpopulation k is then residents[homes[k]:homes[k + 1]]."""
    last = len(bounds) - 2
    count = home = gone = 0
    person = _failures(state, rate if last > 0 else 0.0)
    while person < bounds[-1]:
        while person >= bounds[home + 1]:
            home, gone = home + 1, 0
        state += _STEP
        if gone + 1 < bounds[home + 1] - bounds[home]:  # somebody stays, so that no subpopulation dies out
            upwards = home == 0 or (home < last and _uniform(state) < 0.5)
            migrants[count, 0] = person
            migrants[count, 1] = home + 1 if upwards else home - 1
            count, gone = count + 1, gone + 1
        state += _STEP
        person += 1 + _failures(state, rate)

    filled = leaver = homes[0] = 0
    for home in range(last + 1):
        start = bounds[home]
        while start < bounds[home + 1]:  # each run of people who stay
            stop = bounds[home + 1]
            if leaver < count and migrants[leaver, 0] < stop:
                stop = migrants[leaver, 0]
                leaver += 1
            run = residents[filled:]
            for offset in range(stop - start):
                run[offset] = start + offset
            filled, start = filled + stop - start, stop + 1
        for migrant in range(count):
            if migrants[migrant, 1] == home:
                residents[filled] = migrants[migrant, 0]
                filled += 1
        homes[home + 1] = filled


@jit
def _choose_parents(residents: Array, homes: Array, weights: Array, bounds: Array, state: Any, chosen: Array) -> None:
    """Give each gamete the haplotype that it starts on. `weights` is the residents' cumulative fitness, or empty."""
    half, one = np.uint64(32), np.uint64(1)
    for home in range(len(bounds) - 1):
        low, high = homes[home], homes[home + 1]
        gametes, pool = chosen[2 * bounds[home] : 2 * bounds[home + 1]], residents[low:high]
        if len(weights):
            before = weights[low - 1] if low else 0.0
            for gamete in range(len(gametes)):
                state += _STEP
                place = _first_above(weights, before + _uniform(state) * (weights[high - 1] - before), low, high - 1)
                gametes[gamete] = 2 * residents[place] + np.int64(_random_bits(state) & one)
        else:
            for gamete in range(len(gametes)):
                state += _STEP
                bits = _random_bits(state)
                gametes[gamete] = 2 * pool[((bits >> half) * np.uint64(len(pool))) >> half] + np.int64(bits & one)


@jit
def _transmit(
    store: Array,
    in_use: Array,
    parents: Array,
    children: Array,
    chromosomes: Array,
    morgans: Array,
    mutation: float,
    state: Any,
) -> None:
    """Make the gametes, with Poisson crossovers along the map and with mutations.

    `children` comes with the parental haplotype that each starts on, and leaves with the gamete's row of `store`.
    """
    one = np.uint64(1)
    for row in range(len(in_use)):
        in_use[row] = False
    for haplotype in range(len(parents)):
        in_use[np.uint64(parents[haplotype])] = True  # unsigned indices need no test for wrapping

    # The next crossover and mutation, counted from the start of this gamete. They mostly lie in a later one.
    crossover, mutant = -math.log(_uniform(state)), _failures(state + _STEP, mutation)
    state += _STEP
    snps, length, linked, free = len(morgans), morgans[-1], len(chromosomes) == 2, 0
    for gamete in range(len(children)):
        strand = np.uint64(children[gamete])
        if linked and crossover >= length and mutant >= snps:
            children[gamete] = parents[strand]
        else:
            while in_use[free]:
                free += 1
            children[gamete] = free
            child, free = np.uint64(free), free + 1
            start = chromosome = 0
            while start < snps:
                stop, source = chromosomes[chromosome + 1], np.uint64(parents[strand])
                state += _STEP
                if crossover < morgans[stop - 1]:
                    stop, switch = _first_above(morgans, crossover, start, stop - 1), one
                    crossover -= math.log(_uniform(state))
                else:
                    chromosome, switch = chromosome + 1, _random_bits(state) & one
                # Copy whole words up to `stop`: the next segment overwrites the excess.
                first, earlier = np.uint64(start >> 6), (one << np.uint64(start & 63)) - one
                store[child, first] = (store[child, first] & earlier) | (store[source, first] & ~earlier)
                into, out_of = store[child, first + one :], store[source, first + one :]
                for word in range((stop - 1 >> 6) - (start >> 6)):
                    into[word] = out_of[word]
                start, strand = stop, strand ^ switch
            while mutant < snps:
                store[child, mutant >> 6] ^= one << np.uint64(mutant & 63)
                state += _STEP
                mutant += 1 + _failures(state, mutation)
        crossover, mutant = crossover - length, mutant - snps
