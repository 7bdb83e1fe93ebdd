"""Haplotypes as bits: (2n, words) uint64. Person i has rows 2i and 2i + 1; SNP j is bit j % 64 of word j // 64."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.data import Array
from simstudy.numerics.jit import jit

TILE = 512  # people whose words stay in the processor's cache while their SNPs are unpacked


def pack(alleles: Array) -> Array:
    """(h, p) zeros and ones as (h, words) bits."""
    octets = np.packbits(alleles, axis=1, bitorder="little")
    packed = np.zeros((len(alleles), 8 * math.ceil(octets.shape[1] / 8)), np.uint8)
    packed[:, : octets.shape[1]] = octets
    return packed.view(np.uint64)


def unpack(haplotypes: Array, people: Array, bits: Array) -> Array:
    """Allele counts of some people at some bits, (n, b) int8 in Fortran order."""
    if len(people) and not 0 <= people.min() <= people.max() < len(haplotypes) // 2:
        raise IndexError(f"rows must lie between 0 and {len(haplotypes) // 2 - 1}")
    counts = np.empty((len(bits), len(people)), np.int8)
    words = np.empty((2, TILE), np.uint64)
    locked = haplotypes.view()
    locked.flags.writeable = False  # as in a population, so that numba compiles for one type alone
    _unpack(locked, people.astype(np.int64, casting="same_kind"), bits.astype(np.int64), words, counts)
    return counts.T


@dataclass(frozen=True)
class PackedCalls:
    """The `Calls` of the first so many bits, unpacked as they are read."""

    haplotypes: Array
    snps: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.haplotypes) // 2, self.snps

    def __getitem__(self, index: Any) -> Array:
        rows, columns = index
        return unpack(self.haplotypes, np.arange(self.shape[0])[rows], np.arange(self.snps)[columns])


def weighted_sums(haplotypes: Array, weights: Array) -> Array:
    """Each person's sum (n,) of allele counts times `weights`, which are those of the first bits."""
    octets = haplotypes.view(np.uint8)
    octets.flags.writeable = False
    padded = np.pad(weights, (0, 8 * octets.shape[1] - len(weights))).reshape(-1, 8)
    bits_of_octets = np.arange(256) >> np.arange(8)[:, None] & 1
    sums = np.empty(len(octets) // 2)
    _look_up(octets, padded @ bits_of_octets, sums)
    return sums


def frequencies(haplotypes: Array, bounds: Array, bits: Array) -> Array:
    """Allele frequencies (k, b) in the k groups of people that `bounds` (k + 1,) delimits."""
    totals = np.zeros((len(bounds) - 1, len(bits)))
    for group, total in enumerate(totals):
        for start in range(bounds[group], bounds[group + 1], TILE):
            people = np.arange(start, min(start + TILE, bounds[group + 1]))
            total += unpack(haplotypes, people, bits).sum(axis=0, dtype=np.int16)
    return totals / (2 * np.diff(bounds)[:, None])


@jit
def _look_up(octets: Array, tables: Array, sums: Array) -> None:
    for person in range(len(sums)):
        first = second = 0.0
        for place in range(len(tables)):
            first += tables[place, octets[2 * person, place]]
            second += tables[place, octets[2 * person + 1, place]]
        sums[person] = first + second


@jit
def _unpack(haplotypes: Array, people: Array, bits: Array, words: Array, counts: Array) -> None:
    one = np.uint64(1)
    first, second = words[0], words[1]
    for start in range(0, len(people), TILE):
        tile = people[start : start + TILE]
        word = -1
        for j in range(len(bits)):
            if bits[j] >> 6 != word:
                word = bits[j] >> 6
                for i in range(len(tile)):
                    first[i] = haplotypes[2 * tile[i], word]
                    second[i] = haplotypes[2 * tile[i] + 1, word]
            shift = np.uint64(bits[j] & 63)
            row = counts[j, start:]
            for i in range(len(tile)):
                row[i] = ((first[i] >> shift) & one) + ((second[i] >> shift) & one)
