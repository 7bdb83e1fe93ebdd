"""Parts of the genome, as users write them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from simstudy.io.genotypes.calls import UNPLACED, chromosome_name


class Region(NamedTuple):
    """A chromosome, or the part of it from `start` to `end` inclusive."""

    chromosome: str
    start: int = 0
    end: int = 2**31 - 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "19" or "19:200000-900000", with or without "chr"."""
        match = re.fullmatch(r"([\w.]+)(?::(\d+)-(\d+))?", text)
        if not match or (match[2] and int(match[2]) > int(match[3])):
            raise ValueError(f"{text!r} is not a region such as 19 or 19:200000-900000")
        chromosome = chromosome_name(match[1])
        return cls(chromosome, int(match[2]), int(match[3])) if match[2] else cls(chromosome)

    def holds(self, chromosome: Any, position: Any) -> Any:
        """Whether it holds one SNP or, given arrays (p,), each of p SNPs."""
        return (chromosome == self.chromosome) & (self.start <= position) & (position <= self.end)


def checked_region(text: str) -> str:
    """For settings: the text itself, if it is a region."""
    Region.parse(text)
    return text


def within(regions: Sequence[Region], chromosome: str, position: int) -> bool:
    """Whether a SNP is wanted. No regions means everywhere."""
    return not regions or any(region.holds(chromosome, position) for region in regions)


def chromosome_in_name(path: Path) -> str:
    """The chromosome of a file whose format does not state one, from a name such as panel_chr19.hap."""
    match = re.search(r"chr(\d+|X)", path.name)
    return chromosome_name(match[1]) if match else UNPLACED
