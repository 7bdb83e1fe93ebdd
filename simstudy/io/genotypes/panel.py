"""What every reader of founder files gives: the people, and a stream of their SNPs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from simstudy.data import Array

UNKNOWN_CHROMOSOME = "0"  # as in PLINK


class Site(NamedTuple):
    """One biallelic SNP."""

    name: str
    chromosome: str
    position: int
    letters: tuple[str, str]  # of alleles 0 and 1
    alleles: Array  # (n, 2) integers: 0, 1, or negative if missing
    phased: bool = True
    centimorgans: float = float("nan")


@dataclass(frozen=True)
class Panel:
    """An open file. `sites` is lazy, so that a caller who wants the first few SNPs reads no more."""

    people: Sequence[str]
    populations: Mapping[str, str]  # by person; empty if the file has no labels
    sites: Iterator[Site]


class Region(NamedTuple):
    """A chromosome, or the part of it from `start` to `end` inclusive."""

    chromosome: str
    start: int = 0
    end: int = 2**31 - 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "19" or "19:200000-900000", with or without "chr"."""
        match = re.fullmatch(r"(?:chr)?([\w.]+)(?::(\d+)-(\d+))?", text)
        if not match or (match[2] and int(match[2]) > int(match[3])):
            raise ValueError(f"{text!r} is not a region such as 19 or 19:200000-900000")
        return cls(match[1], int(match[2]), int(match[3])) if match[2] else cls(match[1])

    def holds(self, chromosome: str, position: int) -> bool:
        return chromosome == self.chromosome and self.start <= position <= self.end


def within(regions: Sequence[Region], chromosome: str, position: int) -> bool:
    """Whether a SNP is wanted. No regions means everywhere."""
    return not regions or any(region.holds(chromosome, position) for region in regions)


def chromosome_in_name(path: Path) -> str:
    """The chromosome of a file whose format does not state one, from a name such as panel_chr19.hap."""
    match = re.search(r"chr(\d+|X)", path.name)
    return match[1] if match else UNKNOWN_CHROMOSOME
