"""A table with a row of 0/1/2 counts per subject, such as PLINK's .raw. A file of no other format is read as this."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simstudy.io.genotypes.calls import (
    MISSING_CALL,
    UNKNOWN_ALLELE,
    UNPLACED,
    GenotypeFile,
    Variant,
    genotype_file,
    held,
    variant_table,
)
from simstudy.io.genotypes.format import Format
from simstudy.io.memory import require_memory
from simstudy.io.tables import header_and_body, id_columns, require_unique
from simstudy.io.tables.cells import read_rows
from simstudy.io.tables.numbers import to_number
from simstudy.settings import InputError

_NOT_SNPS = ("", "FID", "#FID", "PAT", "MAT", "SEX", "PHENOTYPE", "Unnamed: 0")
_WITH_ALLELES = re.compile(r"(?P<name>.+)_(?P<effect>[ACGT]+|[0-4DI.])(?:\(/(?P<other>\S+)\))?")


def _read_calls(files: Sequence[Path]) -> GenotypeFile:
    (path,) = files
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

    snp_names = [names[at] for at in columns]
    require_unique(snp_names, path, "column")
    variants = _variants(snp_names, from_plink="PHENOTYPE" in names)
    return genotype_file(files, ids, variant_table(variants), held(np.array(people, np.int8).T))


def _variants(names: Sequence[str], from_plink: bool) -> list[Variant]:
    """Names such as rs123_A or rs123_A(/G) give the alleles. Outside PLINK's files, snp_1 is only a name."""
    matches = [match for name in names if (match := _WITH_ALLELES.fullmatch(name))]
    has_letters = any(match["effect"].isalpha() for match in matches)
    if len(matches) == len(names) and (from_plink or has_letters):
        return [
            Variant(match["name"], UNPLACED, number, match["effect"], match["other"] or UNKNOWN_ALLELE)
            for number, match in enumerate(matches, 1)
        ]
    return [Variant(name, UNPLACED, number, "counted", UNKNOWN_ALLELE) for number, name in enumerate(names, 1)]


FORMAT = Format(recognises=lambda path: True, read_calls=_read_calls, turn=2)
