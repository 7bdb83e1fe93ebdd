"""Genotypes from a file of any supported format."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.data import Array
from simstudy.io.genotypes.calls import (
    MISSING_CALL,
    UNKNOWN_ALLELE,
    UNPLACED,
    GenotypeFile,
    genotype_file,
    held,
    spilled,
)
from simstudy.io.genotypes.plink import read_bed, read_ped, read_pgen
from simstudy.io.memory import require_memory
from simstudy.io.tables import header_and_body, id_columns, require_unique
from simstudy.io.tables.cells import extension, read_rows, reading
from simstudy.io.tables.numbers import to_number
from simstudy.settings import InputError

_SITE = ["name", "chromosome", "position", "effect_allele", "other_allele"]
_MAIN_FILE = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen", ".map": ".ped"}
_NOT_SNPS = ("", "FID", "#FID", "PAT", "MAT", "SEX", "PHENOTYPE", "Unnamed: 0")
_HAPMAP_COLUMNS = 11  # before the first subject
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def open_genotypes(path: Path) -> GenotypeFile:
    """The biallelic SNPs, the subjects' IDs, and counts of what was set aside. bed and PGEN are read lazily."""
    kind = extension(path)
    if kind in _MAIN_FILE:
        return open_genotypes(path.with_suffix(_MAIN_FILE[kind]))
    if kind in (".bgen", ".gen"):
        raise InputError(f"{path}: this format is not supported; convert it with plink2 --make-pgen")
    readers = {".bed": read_bed, ".pgen": read_pgen, ".ped": read_ped, ".vcf": _read_vcf, ".bcf": _read_vcf}
    if kind in readers:
        file = readers[kind](path)
    else:
        file = _read_hapmap(path) if next(read_rows(path)).cells[0] == "rs#" else _read_counts(path)
    require_unique(file.ids, path)
    return file


def _read_vcf(path: Path) -> GenotypeFile:
    """Counts the ALT allele. A haploid call counts as a homozygote, and a half-missing one as missing."""
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    sites: list[tuple[str, str, int, str, str]] = []

    def snp_calls() -> Iterator[Array]:
        for record in vcf:
            if "GT" not in record.FORMAT:
                raise ValueError(f"no GT field at {record.CHROM}:{record.POS}; dosages alone are not supported")
            sites.append((record.ID or ".", record.CHROM, record.POS, ",".join(record.ALT) or ".", record.REF))
            alleles = record.genotype.array()[:, :-1]  # -1 is missing, and -2 pads a haploid call
            if alleles.shape[1] > 2:
                raise ValueError(f"a call with more than two alleles at {record.CHROM}:{record.POS}")
            first, second = alleles[:, 0], np.where(alleles[:, -1] == -2, alleles[:, 0], alleles[:, -1])
            yield np.where((first < 0) | (second < 0), MISSING_CALL, first + second).astype(np.int8)

    set_htslib_log_level(1)  # errors only
    with reading(path, Exception):  # cyvcf2 raises the base class
        with path.open("rb") as file:
            blocked = file.read(16)[12:14] == b"BC"
            file.seek(max(0, path.stat().st_size - len(_BGZF_END)))
            if blocked and file.read() != _BGZF_END:
                raise ValueError("it is cut short")
        vcf = VCF(str(path.absolute()))
        fetch = spilled(snp_calls() if vcf.samples else (), len(vcf.samples))
    return genotype_file([path], vcf.samples, pd.DataFrame(sites, columns=_SITE, dtype=object), fetch)


def _read_hapmap(path: Path) -> GenotypeFile:
    """A HapMap genotype dump. Counts the second of its `alleles` or, if the calls have others, of those."""
    rows = read_rows(path)
    ids = next(rows).cells[_HAPMAP_COLUMNS:]
    sites = []

    def snp_calls() -> Iterator[Array]:
        for line, cells in rows:
            if len(cells) != _HAPMAP_COLUMNS + len(ids) or not cells[3].isdecimal():
                raise InputError(f"{path}, line {line}: expected a position and calls for {len(ids):,} subjects")
            calls, alleles = cells[_HAPMAP_COLUMNS:], cells[1].split("/")
            pairs = set(calls)
            for pair in pairs:
                if not re.fullmatch("[ACGTNDI+-]{2}", pair):
                    raise InputError(f"{path}, line {line}: {pair!r} is not a call such as AG or NN")
            seen = set("".join(pairs)) - {"N"}
            other, *effects = alleles if seen.issubset(alleles) else sorted(seen)
            sites.append((cells[0], cells[2], int(cells[3]), ",".join(effects) or ".", other))
            counts = {pair: MISSING_CALL if "N" in pair else 2 - pair.count(other) for pair in pairs}
            yield np.fromiter(map(counts.__getitem__, calls), np.int8)

    fetch = spilled(snp_calls(), len(ids))
    return genotype_file([path], ids, pd.DataFrame(sites, columns=_SITE, dtype=object), fetch)


def _read_counts(path: Path) -> GenotypeFile:
    """A row of 0/1/2 counts per subject. Names such as rs123_A or rs123_A(/G), as in PLINK's .raw, give the alleles."""
    names, rows = header_and_body(path)
    identifiers = id_columns(names)
    columns = [at for at, name in enumerate(names) if at not in identifiers and name not in _NOT_SNPS]
    require_memory(2 * len(columns) * sum(1 for _ in read_rows(path)), f"{path}, a format that is read whole,")
    counts: dict[str, int] = {}
    ids, people = [], []
    for line, cells in rows:
        calls = [cells[at] for at in columns]
        for cell in set(calls).difference(counts):
            value = to_number(cell)
            if value is None or not (value in (0, 1, 2, -1, -9) or np.isnan(value)):
                name = names[columns[calls.index(cell)]]
                raise InputError(f"{path}, line {line}: {cell!r} in column {name!r} is not 0, 1, 2 or missing")
            counts[cell] = int(value) if value >= 0 else MISSING_CALL
        ids.append(cells[identifiers[0]])
        people.append(np.fromiter(map(counts.__getitem__, calls), np.int8))

    names = [names[at] for at in columns]
    require_unique(names, path, "column")
    parts = [re.fullmatch(r"(.+)_([ACGT]+|[0-4DI.])(?:\(/(\S+)\))?", name) for name in names]
    labelled = all(parts) and ("PHENOTYPE" in next(read_rows(path)).cells or any(m and m[2].isalpha() for m in parts))
    sites = [
        (part[1], UNPLACED, number, part[2], part[3] or UNKNOWN_ALLELE)
        if labelled and part
        else (name, UNPLACED, number, "counted", UNKNOWN_ALLELE)
        for number, (name, part) in enumerate(zip(names, parts, strict=True), 1)
    ]
    fetch = held(np.array(people, np.int8).T)
    return genotype_file([path], ids, pd.DataFrame(sites, columns=_SITE, dtype=object), fetch)
