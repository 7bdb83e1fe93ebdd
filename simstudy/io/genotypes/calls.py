"""What every genotype format is read into."""

import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.data import Array, Genotypes, Snps
from simstudy.settings import InputError

MISSING_CALL = -127  # in int8, 2 - x leaves it as it is
UNKNOWN_ALLELE = "0"
UNPLACED = "0"
SEX_CHROMOSOMES = ("X", "Y", "XY", "MT")
MULTI_ALLELIC = "more than two alleles"
_ALIASES = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT", "PAR1": "XY", "PAR2": "XY"}

Fetch = Callable[[Array], Array]  # from the indices of b SNPs in a file to a new int8 array (b, all its subjects)


class Variant(NamedTuple):
    """A row of a file, before it is known to be a usable SNP."""

    name: str  # "." if it has none
    chromosome: str
    position: int
    effect_allele: str  # with a comma between several
    other_allele: str


@dataclass(frozen=True)
class StoredCalls:
    """Some subjects and SNPs of a file, read when asked for as `calls[:, columns]`."""

    fetch: Fetch
    rows: Array  # ascending
    columns: Array
    flipped: Array | None = None  # per column: whether to count the other allele

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def __getitem__(self, index: Any, /) -> Array:
        rows, columns = index
        block = self.fetch(self.columns[columns])
        if self.flipped is not None:
            flipped = np.flatnonzero(self.flipped[columns])
            block[flipped] = 2 - block[flipped]
        if len(self.rows) < block.shape[1]:
            block = block.take(self.rows, axis=1)
        return block.T[rows]


@dataclass(frozen=True)
class GenotypeFile:
    """The subjects and SNPs in use from a file, and what reading it set aside."""

    ids: Array
    snps: Snps
    calls: StoredCalls
    paths: Sequence[Path]
    set_aside: Mapping[str, int] = field(default_factory=dict)  # SNPs, by reason
    renamed: Mapping[str, int] = field(default_factory=dict)  # SNPs, by what was changed

    @property
    def genotypes(self) -> Genotypes:
        return Genotypes(self.calls, self.snps)

    def of_subjects(self, keep: Array) -> "GenotypeFile":
        """The subjects where `keep` (n,) is true."""
        return replace(self, ids=self.ids[keep], calls=replace(self.calls, rows=self.calls.rows[keep]))

    def of_snps(self, keep: Array) -> "GenotypeFile":
        """The SNPs at these indices, or where `keep` (p,) is true."""
        flipped = None if self.calls.flipped is None else self.calls.flipped[keep]
        calls = replace(self.calls, columns=self.calls.columns[keep], flipped=flipped)
        return replace(self, snps=self.snps[keep], calls=calls)

    def counting_other(self, flip: Array) -> "GenotypeFile":
        """With the effect allele and the other allele exchanged where `flip` (p,) is true."""
        effect, other = self.snps.effect_allele, self.snps.other_allele
        snps = replace(
            self.snps, effect_allele=np.where(flip, other, effect), other_allele=np.where(flip, effect, other)
        )
        flipped = flip if self.calls.flipped is None else flip ^ self.calls.flipped
        return replace(self, snps=snps, calls=replace(self.calls, flipped=flipped))


def held(by_snp: Array) -> Fetch:
    """Fetches from a (p, n) array, in memory or mapped from a file."""
    return np.asarray(by_snp).__getitem__


@cache
def chromosome_name(name: str) -> str:
    """Without a "chr" prefix, and with PLINK's codes 23 to 26 as X, Y, XY and MT."""
    name = re.sub(r"^(chr)?(0(?=\d))?|\.0+$", "", name, flags=re.IGNORECASE)
    if name.upper() in SEX_CHROMOSOMES:
        return name.upper()
    return _ALIASES.get(name.upper(), name)


def variant_table(variants: Sequence[Variant]) -> pd.DataFrame:
    return pd.DataFrame(variants, columns=Variant._fields, dtype=object)


def streamed_file(paths: Sequence[Path], ids: Sequence[str], rows: Iterable[tuple[Variant, Array]]) -> GenotypeFile:
    """From each variant with its int8 calls (n,). They go to a temporary file, so that they need not fit in memory."""
    variants = []
    by_snp = np.empty((0, len(ids)), np.int8)
    with tempfile.TemporaryFile() as file:
        for variant, calls in rows:
            variants.append(variant)
            file.write(calls.tobytes())
        file.flush()
        if file.tell():
            by_snp = np.memmap(file, np.int8, "r").reshape(-1, len(ids))
    return genotype_file(paths, ids, variant_table(variants), held(by_snp))


def genotype_file(
    paths: Sequence[Path], ids: Sequence[str] | Array, variants: pd.DataFrame, fetch: Fetch
) -> GenotypeFile:
    """Gives all formats one treatment. `variants` has a column for each field of Variant."""
    if not len(ids):
        raise InputError(f"{paths[0]}: holds no subjects")
    codes, spellings = pd.factorize(variants["chromosome"])
    prefixed = np.array([name.lower().startswith("chr") for name in spellings], bool)[codes]
    chromosome = np.array([chromosome_name(name) for name in spellings], str)[codes]
    # Objects, since one long indel or name would widen every entry of a text array.
    name, effect, other = (
        variants[key].to_numpy(object, copy=True) for key in ("name", "effect_allele", "other_allele")
    )
    effect[effect == "."] = UNKNOWN_ALLELE
    other[other == "."] = UNKNOWN_ALLELE
    position = variants["position"].to_numpy(np.int64)
    unclear = np.flatnonzero((name == ".") | variants["name"].duplicated(keep=False).to_numpy())
    for at in unclear:
        place = ":".join([chromosome[at], str(position[at]), *sorted([other[at], effect[at]])])
        name[at] = place if name[at] == "." else f"{name[at]}:{place}"

    biallelic = np.array(["," not in allele for allele in effect], bool)
    if not biallelic.any():
        raise InputError(f"{paths[0]}: holds no biallelic SNPs")
    return GenotypeFile(
        np.array(ids, str),
        Snps(name, chromosome, position, effect, other),
        StoredCalls(fetch, np.arange(len(ids)), np.arange(len(variants))),
        paths,
        {MULTI_ALLELIC: int((~biallelic).sum())},
        {"lost a 'chr' prefix": int(prefixed.sum()), "were named by position, having no unique name": len(unclear)},
    ).of_snps(biallelic)
