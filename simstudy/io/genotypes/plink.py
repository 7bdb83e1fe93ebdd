"""PLINK's formats: bed, PGEN and ped."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data import Array
from simstudy.io.genotypes.calls import MISSING_CALL, UNKNOWN_ALLELE, GenotypeFile, genotype_file, held
from simstudy.io.memory import require_memory
from simstudy.io.tables.cells import reading, text_lines
from simstudy.settings import InputError

_BIM = ["chromosome", "name", "cm", "position", "effect_allele", "other_allele"]
_PVAR = {"#CHROM": "chromosome", "ID": "name", "POS": "position", "ALT": "effect_allele", "REF": "other_allele"}

# The four calls in each byte of a .bed file, as one word. This look-up is several times as fast as bed-reader.
_BED_CALLS = np.array([2, MISSING_CALL, 1, 0], np.int8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3].view(np.uint32)


def _bed_bytes(path: Path, n: int) -> Array:
    """(p, bytes per SNP). Mapped anew for each read, so that what has been read does not stay in memory."""
    return np.memmap(str(path), np.uint8, "r", offset=3).view(np.ndarray).reshape(-1, (n + 3) // 4)


def _fetch_bed(path: Path, n: int, columns: Array) -> Array:
    return _BED_CALLS.ravel().take(_bed_bytes(path, n)[columns], mode="clip").view(np.int8)[:, :n]


@dataclass(frozen=True)
class _PgenFetch:
    """Opens its file on first use, and again after being sent to another process."""

    path: Path
    subjects: int

    def __reduce__(self) -> tuple[type, tuple[Path, int]]:
        return type(self), (self.path, self.subjects)

    @cached_property
    def reader(self) -> Any:
        from pgenlib import PgenReader, PvarReader

        pvar = PvarReader(bytes(_beside(self.path, ".pvar")))  # tells it which sites have more than two alleles
        return PgenReader(bytes(self.path), raw_sample_ct=self.subjects, pvar=pvar)

    def __call__(self, columns: Array) -> Array:
        block = np.empty((len(columns), self.subjects), np.int8)
        if len(columns):
            with reading(self.path, RuntimeError):
                self.reader.read_list(columns.astype(np.uint32), block)
        block[block < 0] = MISSING_CALL
        return block


def read_bed(path: Path) -> GenotypeFile:
    """Counts the allele in the fifth column of the .bim file."""
    bim, fam = _beside(path, ".bim"), _beside(path, ".fam")
    ids, sites = _subject_ids(fam), _sites(bim, _BIM)
    n, p, stride = len(ids), len(sites), (len(ids) + 3) // 4
    with reading(path), path.open("rb") as file:
        magic, size = file.read(3), path.stat().st_size
    if magic != b"\x6c\x1b\x01":
        raise InputError(f"{path}: not a SNP-major PLINK .bed file")
    if size != 3 + p * stride:
        raise InputError(
            f"{path}: has {size:,} bytes, but {n:,} subjects in {fam.name} and {p:,} SNPs in {bim.name} "
            f"need {3 + p * stride:,}"
        )
    _check_padding(path, fam, n, p)
    return genotype_file([path, bim, fam], ids, sites, partial(_fetch_bed, path, n))


def _check_padding(path: Path, fam: Path, n: int, p: int) -> None:
    """Four subjects share a byte, so a .fam file that is a row off may fit the size. Unused bits are zero."""
    sampled = _bed_bytes(path, n)[:: max(1, p // 200)]
    if n % 4 and len(np.unique(sampled[:, -1] >> 2 * (n % 4))) > 1:
        raise InputError(f"{path}: holds calls for more than the {n:,} subjects in {fam.name}")
    zeros = (_BED_CALLS[sampled, 0].view(np.int8)[:, :n] == 2).mean(axis=0)
    if n % 4 != 1 and len(sampled) >= 20 and zeros[-1] == 1 and zeros[:-1].max() < 0.9:
        raise InputError(f"{path}: holds calls for fewer than the {n:,} subjects in {fam.name}")


def read_pgen(path: Path) -> GenotypeFile:
    """Counts the ALT allele, in the hard calls."""
    pvar, psam = _beside(path, ".pvar"), _beside(path, ".psam")
    ids, sites = _subject_ids(psam), _sites(pvar, _BIM)
    with reading(path), path.open("rb") as file:
        head = file.read(11)
    if len(head) < 11 or head[:2] != b"\x6c\x1b":
        raise InputError(f"{path}: not a PGEN file")
    p, n = np.frombuffer(head, "<u4", offset=3)
    if (n, p) != (len(ids), len(sites)):
        raise InputError(
            f"{path}: has {n:,} subjects and {p:,} SNPs, but {psam.name} lists {len(ids):,} "
            f"and {pvar.name} {len(sites):,}"
        )
    return genotype_file([path, pvar, psam], ids, sites, _PgenFetch(path, len(ids)))


def read_ped(path: Path) -> GenotypeFile:
    """Counts the allele that comes later in the alphabet, as the format marks neither."""
    map_path = _beside(path, ".map")
    width = len(next(text_lines(map_path), "").split())
    sites = _sites(map_path, _BIM[:4] if width != 3 else ["chromosome", "name", "position"])
    p = len(sites)
    require_memory(3 * p * sum(1 for _ in text_lines(path)), f"{path}, a format that is read whole,")
    code = {"0": 0}  # a byte for each allele's name
    ids, people = [], []
    for number, line in enumerate(text_lines(path), 1):
        cells = line.split()
        if not cells or line.startswith("#"):
            continue
        alleles = cells[6:] if len(cells) != 6 + p else list("".join(cells[6:]))
        if len(alleles) != 2 * p:
            raise InputError(f"{path}, line {number}: {len(alleles):,} alleles, but {map_path.name} has {p:,} SNPs")
        for allele in set(alleles).difference(code):
            code[allele] = len(code)
        if len(code) > 255:
            raise InputError(f"{path}: more than 254 different alleles; convert it to .bed with PLINK")
        ids.append(cells[1])
        people.append(np.frombuffer(bytes(map(code.__getitem__, alleles)), np.uint8).reshape(p, 2))

    names = np.array(sorted(code, key=lambda allele: (allele != "0", allele)), object)
    rank = np.array([list(names).index(allele) for allele in code], np.uint8)
    seen = np.zeros((p, len(names)), bool)
    for person in people:
        seen[np.arange(p)[:, None], rank[person]] = True
    seen[:, 0] = False
    kinds = seen.sum(axis=1)
    first, last = seen.argmax(axis=1), len(names) - 1 - seen[:, ::-1].argmax(axis=1)
    calls = np.empty((p, len(people)), np.int8)
    for subject, person in enumerate(people):
        copies = (rank[person] != first[:, None]).sum(axis=1)
        calls[:, subject] = np.where(person.all(axis=1), copies, MISSING_CALL)
    sites["other_allele"] = names[first]
    sites["effect_allele"] = np.where(kinds > 2, ",", np.where(kinds == 2, names[last], UNKNOWN_ALLELE))
    return genotype_file([path, map_path], ids, sites, held(calls))


def _beside(path: Path, suffix: str) -> Path:
    stem = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    for ending in (suffix, suffix.upper(), suffix + ".gz"):
        if stem.with_suffix(ending).exists():
            return stem.with_suffix(ending)
    raise InputError(f"{path}: needs {stem.with_suffix(suffix).name} beside it")


def _subject_ids(path: Path) -> list[str]:
    """The IIDs of a .fam or .psam file."""
    rows = [line.split() for line in text_lines(path) if line.strip() and not line.startswith("##")]
    column = 1
    if rows and rows[0][0] in ("#FID", "#IID"):
        column = int(rows.pop(0)[0] == "#FID")
    if not rows or min(map(len, rows)) <= column:
        raise InputError(f"{path}: every line needs a family ID and a subject ID")
    return [row[column] for row in rows]


def _sites(path: Path, columns: list[str]) -> pd.DataFrame:
    """The SNPs of a .bim, .map or .pvar file. `columns` applies unless there is a #CHROM line."""
    comments = list(takewhile(lambda line: line.startswith("#"), text_lines(path)))
    headed = bool(comments) and comments[-1].startswith("#CHROM")
    if headed:
        columns = [_PVAR.get(name, name) for name in comments[-1].split()]
    wanted = [name for name in _PVAR.values() if headed or name in columns]
    types = {columns.index(name): np.int64 if name == "position" else object for name in wanted if name in columns}
    with reading(path, ValueError, KeyError, OverflowError):
        sites = pd.read_csv(
            path, sep=r"\s+", header=None, skiprows=len(comments), usecols=list(types), dtype=types, na_filter=False
        )
        sites = sites.rename(columns=dict(enumerate(columns)))[wanted]
    short = (sites[[name for name in columns if name in wanted][-1]] == "").to_numpy()
    if short.any():
        raise InputError(f"{path}, line {len(comments) + short.argmax() + 1}: fewer than {len(columns)} columns")
    return sites
