"""PLINK 2's files: .pgen, .pvar and .psam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data import Array
from simstudy.io.genotypes.calls import MISSING_CALL, GenotypeFile, chromosome_name, genotype_file
from simstudy.io.genotypes.format import Format, beside, named
from simstudy.io.genotypes.panel import Panel, Site
from simstudy.io.genotypes.plink_lists import read_subject_ids
from simstudy.io.genotypes.region import Region, within
from simstudy.io.populations import read_people
from simstudy.io.tables.cells import reading
from simstudy.settings import InputError


@dataclass(frozen=True)
class _Pgen:
    """Opens its files on first use, and again after being sent to another process."""

    path: Path
    pvar_path: Path
    subjects: int

    def __reduce__(self) -> tuple[type, tuple[Path, Path, int]]:
        return type(self), (self.path, self.pvar_path, self.subjects)

    @cached_property
    def pvar(self) -> Any:
        from pgenlib import PvarReader

        with reading(self.pvar_path, RuntimeError):
            return PvarReader(bytes(self.pvar_path))

    @cached_property
    def reader(self) -> Any:
        from pgenlib import PgenReader

        with reading(self.path, RuntimeError):
            return PgenReader(bytes(self.path), raw_sample_ct=self.subjects, pvar=self.pvar)

    def variants(self) -> pd.DataFrame:
        pvar = self.pvar
        indices = range(pvar.get_variant_ct())
        alternatives = [pvar.get_allele_code(index, 1).decode() for index in indices]
        for index, count in enumerate(map(pvar.get_allele_ct, indices)):
            if count > 2:
                alternatives[index] = ",".join(pvar.get_allele_code(index, k).decode() for k in range(1, count))
        columns = {
            "name": list(map(bytes.decode, map(pvar.get_variant_id, indices))),
            "chromosome": list(map(bytes.decode, map(pvar.get_variant_chrom, indices))),
            "position": list(map(pvar.get_variant_pos, indices)),
            "effect_allele": alternatives,
            "other_allele": [pvar.get_allele_code(index, 0).decode() for index in indices],
        }
        return pd.DataFrame(columns, dtype=object)

    def fetch(self, columns: Array) -> Array:
        block = np.empty((len(columns), self.subjects), np.int8)
        if len(columns):
            with reading(self.path, RuntimeError):
                self.reader.read_list(columns.astype(np.uint32), block)
        block[block < 0] = MISSING_CALL
        return block

    def sites(self, regions: Sequence[Region]) -> Iterator[Site]:
        pvar, reader = self.pvar, self.reader
        with reading(self.path, RuntimeError):
            for index in range(pvar.get_variant_ct()):
                chromosome = chromosome_name(pvar.get_variant_chrom(index).decode())
                position = pvar.get_variant_pos(index)
                if pvar.get_allele_ct(index) != 2 or not within(regions, chromosome, position):
                    continue
                alleles, has_phase = np.empty((self.subjects, 2), np.int32), np.empty(self.subjects, np.uint8)
                reader.read_alleles_and_phasepresent(index, alleles.reshape(-1), has_phase)
                letters = pvar.get_allele_code(index, 0).decode(), pvar.get_allele_code(index, 1).decode()
                phased = not np.any((alleles[:, 0] != alleles[:, 1]) & (has_phase == 0))
                yield Site(pvar.get_variant_id(index).decode(), chromosome, position, letters, alleles, phased)


def _files(path: Path) -> list[Path]:
    return [beside(path, ".pgen"), beside(path, ".pvar", ".pvar.zst"), beside(path, ".psam")]


def _open(files: Sequence[Path]) -> tuple[list[str], _Pgen]:
    """The subjects' IDs and the genotypes, if the three files agree in size."""
    path, pvar, psam = files
    ids = read_subject_ids(psam)
    pgen = _Pgen(path, pvar, len(ids))
    with reading(path), path.open("rb") as file:
        head = file.read(11)
    if len(head) < 11 or head[:2] != b"\x6c\x1b":
        raise InputError(f"{path}: not a PGEN file")
    listed = pgen.pvar.get_variant_ct()
    p, n = np.frombuffer(head, "<u4", offset=3)
    if (n, p) != (len(ids), listed):
        raise InputError(
            f"{path}: has {n:,} subjects and {p:,} SNPs, but {psam.name} lists {len(ids):,} and {pvar.name} {listed:,}"
        )
    return ids, pgen


def _read_calls(files: Sequence[Path]) -> GenotypeFile:
    """Counts the ALT allele, in the hard calls."""
    ids, pgen = _open(files)
    with reading(pgen.pvar_path):
        variants = pgen.variants()
    return genotype_file(files, ids, variants, pgen.fetch)


def _read_haplotypes(files: Sequence[Path], regions: Sequence[Region]) -> Panel:
    ids, pgen = _open(files)
    _, populations = read_people(files[2])
    return Panel(ids, populations, pgen.sites(regions))


FORMAT = Format(named(".pgen", ".pvar", ".psam"), _files, _read_calls, _read_haplotypes)
