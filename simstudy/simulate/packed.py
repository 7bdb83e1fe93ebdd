"""Haplotypes as bits: (2n, words) uint64. Person i has rows 2i and 2i + 1; SNP j is bit j % 64 of word j // 64."""

import math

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


def frequencies(haplotypes: Array, bounds: Array, bits: Array) -> Array:
    """Allele frequencies (k, b) in the k groups of people that `bounds` (k + 1,) delimits."""
    totals = np.zeros((len(bounds) - 1, len(bits)))
    for group, total in enumerate(totals):
        for start in range(bounds[group], bounds[group + 1], TILE):
            people = np.arange(start, min(start + TILE, bounds[group + 1]))
            total += unpack(haplotypes, people, bits).sum(axis=0, dtype=np.int16)
    return totals / (2 * np.diff(bounds)[:, None])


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
