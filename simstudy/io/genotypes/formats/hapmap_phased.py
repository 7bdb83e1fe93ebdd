"""HapMap 3's native .phased files: one per chromosome, population and kind of family.

A row is a SNP: its name, its position, and a letter per haplotype. Person X has the columns X_A and X_B.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from simstudy.io.genotypes.calls import UNKNOWN_ALLELE
from simstudy.io.genotypes.format import Format
from simstudy.io.genotypes.panel import Panel, Site
from simstudy.io.genotypes.region import Region, chromosome_in_name, within
from simstudy.io.tables.cells import extension, reading, text_lines
from simstudy.settings import InputError

_BASES = "ACGT"


def _recognises(path: Path) -> bool:
    return path.is_dir() or extension(path) == ".phased"


def _files(path: Path) -> list[Path]:
    """The file itself, or those of a folder and its subfolders."""
    if not path.is_dir():
        return [path]
    files = sorted([*path.rglob("*.phased"), *path.rglob("*.phased.gz")], key=lambda file: file.name)
    if not files:
        raise InputError(f"{path}: the folder holds no HapMap .phased files")
    return files


def _read_haplotypes(files: Sequence[Path], regions: Sequence[Region]) -> Panel:
    """Join the files of each chromosome on the SNPs that all of them have. Populations come from the files' names."""
    chromosomes: dict[str, list[Path]] = {}
    for file in files:
        chromosomes.setdefault(chromosome_in_name(file), []).append(file)
    columns = {file: _people_columns(file) for file in files}
    people = {key: [name for file in group for name in columns[file]] for key, group in chromosomes.items()}
    order = sorted(chromosomes, key=lambda name: name.zfill(2))
    first, *others = order
    for other in others:
        if people[other] != people[first]:
            raise InputError(f"{files[0].parent}: chromosomes {first} and {other} do not have the same people")
    populations: dict[str, str] = {}
    for file in chromosomes[first]:
        if match := re.search(r"chr\w+?_([A-Za-z+]+)\.", file.name):
            populations |= dict.fromkeys(columns[file], match[1].upper())
    sites = (
        site
        for chromosome in order
        if not regions or chromosome in {region.chromosome for region in regions}
        for site in _sites(chromosome, {file: columns[file] for file in chromosomes[chromosome]}, regions)
    )
    return Panel(people[first], populations, sites)


def _people_columns(path: Path) -> dict[str, tuple[int, int]]:
    """Each person's two haplotype columns. A duo's third haplotype has no partner, and is left out."""
    header = next(text_lines(path), "").split()[2:]
    column = {name: index for index, name in enumerate(header)}
    people = [name[:-2] for name in header if name.endswith("_A") and f"{name[:-2]}_B" in column]
    if not people:
        raise InputError(f"{path}: the header names no haplotypes such as NA12891_A NA12891_B")
    return {name.rpartition("__")[2]: (column[f"{name}_A"], column[f"{name}_B"]) for name in people}


def _sites(chromosome: str, files: dict[Path, dict[str, tuple[int, int]]], regions: Sequence[Region]) -> Iterator[Site]:
    tables = [_rows(path, chromosome, regions) for path in files]
    columns = [np.array(list(people.values())) for people in files.values()]
    shared = set(tables[0]).intersection(*tables[1:])
    code = np.empty(256, np.int8)
    for position, name in sorted((tables[0][name][0], name) for name in shared):
        parts = [np.frombuffer(table[name][1], np.uint8)[pairs] for table, pairs in zip(tables, columns, strict=True)]
        letters = np.concatenate(parts)
        text = letters.tobytes()
        found = [base for base in _BASES if ord(base) in text]
        if len(found) in (1, 2):
            code[:] = -1  # any other symbol is an unresolved allele
            code[list(map(ord, found))] = range(len(found))
            second = found[1] if len(found) == 2 else UNKNOWN_ALLELE
            yield Site(name, chromosome, position, (found[0], second), code[letters])


def _rows(path: Path, chromosome: str, regions: Sequence[Region]) -> dict[str, tuple[int, bytes]]:
    """Each SNP's position, and its letters without spaces."""
    lines = text_lines(path)
    width = len(next(lines).split()) - 2
    rows = {}
    with reading(path, ValueError):
        for number, line in enumerate(lines, 2):
            fields = line.split(None, 2)
            if not fields:
                continue
            letters = "".join(fields[2:]).encode().translate(None, b" \t\n")
            if len(letters) != width:
                raise InputError(f"{path}: line {number} has {len(letters)} alleles, and the header has {width}")
            if within(regions, chromosome, int(fields[1])):
                rows[fields[0]] = int(fields[1]), letters
    return rows


FORMAT = Format(_recognises, _files, read_haplotypes=_read_haplotypes)
