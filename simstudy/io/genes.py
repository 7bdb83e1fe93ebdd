"""Genes as sets of SNPs: from a file of ranges, or as windows."""

import re
from itertools import dropwhile, pairwise
from pathlib import Path

import numpy as np

from simstudy.data import Array, Genes, Snps
from simstudy.io.genotypes.calls import chromosome_name
from simstudy.io.tables import listing
from simstudy.io.tables.cells import Row, extension, read_rows
from simstudy.io.tables.numbers import is_number, to_number
from simstudy.settings import InputError

# The headings of chromosome, start, end and name, each with its likeliest form first.
_HEADINGS = (
    ("chr|chrom|chromosome(scaffold)?(name)?|seqnames?|contig",),
    ("(gene|chrom|tx)?(start|begin|from)(bp|pos|position)?|bp1",),
    ("(gene|chrom|tx)?(end|stop|to)(bp|pos|position)?|bp2",),
    ("(gene|hgnc)?symbol|(external)?genename|gene|name2", "name", "(ensembl)?(gene)?(stable)?id"),
)


def read_genes(path: Path, snps: Snps, flank: int = 0) -> Genes:
    """The genes that hold a SNP, within `flank` base pairs of their ends. Ranges with one name are one gene.

    Without a header the columns are chromosome, start, end and name, as in PLINK's gene lists. Positions count from 1
    and include both ends, but in a .bed file the start counts from 0.
    """
    rows = [row for row in read_rows(path) if not re.match(r"(track|browser)\b", row.cells[0])]
    columns, rows = _columns(rows, path)
    order = np.argsort(snps.position, kind="stable")
    on = {str(name): order[snps.chromosome[order] == name] for name in np.unique(snps.chromosome)}
    positions = {name: snps.position[indices] for name, indices in on.items()}
    members: dict[str, list[Array]] = {}
    chromosomes = set()
    shift = 1 if extension(path) == ".bed" else 0
    for row in rows:
        chromosome, start, end, name = _range(row, columns, path)
        chromosomes.add(chromosome)
        if chromosome in on:
            first, last = np.searchsorted(positions[chromosome], [start + shift - flank, end + flank + 1])
            if first < last:
                members.setdefault(name, []).append(on[chromosome][first:last])
    if not members:
        raise InputError(
            f"{path}: no gene holds a SNP; the genes are on chromosomes {listing(sorted(chromosomes))} and the SNPs "
            f"on {listing(on)}. Check that both use the same genome build"
        )
    return Genes(np.array(list(members)), [np.unique(np.concatenate(parts)) for parts in members.values()])


def window_genes(snps: Snps, size: int, breaks: Array | None = None) -> Genes:
    """Consecutive windows of `size` SNPs that cross neither a chromosome nor a change in `breaks` (p,)."""
    change = snps.chromosome[1:] != snps.chromosome[:-1]
    if breaks is not None:
        change |= breaks[1:] != breaks[:-1]
    edges = [0, *np.flatnonzero(change) + 1, len(snps)]
    members = [np.arange(at, min(at + size, end)) for start, end in pairwise(edges) for at in range(start, end, size)]
    return Genes(np.array([f"window{number}" for number in range(1, len(members) + 1)]), members)


def _columns(rows: list[Row], path: Path) -> tuple[list[int], list[Row]]:
    """Where the chromosome, start, end and name are, and the rows of data."""
    for at, row in enumerate(rows[:20]):
        keys = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
        found = [
            [index for form in forms for index, key in enumerate(keys) if re.fullmatch(form, key)]
            for forms in _HEADINGS
        ]
        if all(found):
            body = list(dropwhile(lambda row: not any(map(is_number, row.cells)), rows[at + 1 :]))  # such as units
            if not body:
                raise InputError(f"{path}: there is a header but no data")
            return [indices[0] for indices in found], body
        if sum(map(bool, found)) > 1:
            absent = ("chromosome", "start", "end", "name")[found.index([])]
            raise InputError(f"{path}, line {row.line}: the header has no column {absent!r}")
    return [0, 1, 2, 3], rows


def _range(row: Row, columns: list[int], path: Path) -> tuple[str, int, int, str]:
    where = f"{path}, line {row.line}"
    if len(row.cells) <= max(columns) or not all(row.cells[column] for column in columns):
        raise InputError(f"{where}: expected a chromosome, start, end and name, but found {listing(row.cells)}")
    chromosome, *ends, name = (row.cells[column] for column in columns)
    if is_number(chromosome):
        chromosome = str(_whole(chromosome, where))
    if not re.fullmatch(r"[\w.]+", chromosome) or chromosome.lower() in ("na", "nan", "inf", "infinity"):
        raise InputError(f"{where}: {chromosome!r} is not a chromosome")
    start, end = (_whole(cell, where) for cell in ends)
    if start > end:
        raise InputError(f"{where}: gene {name!r} starts at {start}, after its end at {end}")
    return chromosome_name(chromosome), start, end, name


def _whole(cell: str, where: str) -> int:
    """As there are no fractions here, 1,234 and 1.234 both mean 1234."""
    if cell.isdecimal():
        return int(cell)
    values = [to_number(cell, mark) for mark in ".,"]
    whole = [value for value in values if value is not None and value >= 0 and value.is_integer()]
    if not whole:
        raise InputError(f"{where}: {cell!r} is not a whole number")
    return int(max(whole))
