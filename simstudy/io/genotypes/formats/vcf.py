"""VCF and BCF. Population labels may lie beside the file, in NAME.samples.tsv."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.data import Array
from simstudy.io.genotypes.calls import GenotypeFile, Variant, chromosome_name, streamed_file
from simstudy.io.genotypes.format import Format, named, stem
from simstudy.io.genotypes.panel import Panel, Site, allele_counts
from simstudy.io.genotypes.region import Region, within
from simstudy.io.populations import read_people
from simstudy.io.tables.cells import reading
from simstudy.settings import InputError

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_NO_ALLELE = -2  # cyvcf2 pads a haploid call with it; -1 is a missing allele


def _files(path: Path) -> list[Path]:
    labels = path.with_name(f"{stem(path)}.samples.tsv")
    return [path, labels] if labels.exists() else [path]


def _read_calls(files: Sequence[Path]) -> GenotypeFile:
    """Counts the ALT allele. A haploid call counts as a homozygote."""
    path = files[0]
    vcf = _open(path)

    def variants() -> Iterator[tuple[Variant, Array]]:
        for record, alleles, _ in _records(path, vcf):
            first, last = alleles[:, 0], alleles[:, -1]
            variant = Variant(record.ID or ".", record.CHROM, record.POS, ",".join(record.ALT) or ".", record.REF)
            yield variant, allele_counts(first, np.where(last == _NO_ALLELE, first, last))

    return streamed_file([path], vcf.samples, variants())


def _read_haplotypes(files: Sequence[Path], regions: Sequence[Region]) -> Panel:
    path, *labels = files
    vcf = _open(path)

    def sites() -> Iterator[Site]:
        wanted = (
            record
            for record in _near(path, vcf, regions)
            if len(record.ALT) == 1 and within(regions, chromosome_name(record.CHROM), record.POS)
        )
        for record, alleles, has_phase in _records(path, wanted):
            chromosome, first, last = chromosome_name(record.CHROM), alleles[:, 0], alleles[:, -1]
            if alleles.shape[1] == 1 or np.any((last == _NO_ALLELE) & (first >= 0)):
                place = f"{chromosome}:{record.POS}"
                raise InputError(f"{path}: the calls at {place} are not all diploid; choose autosomes as the region")
            heterozygous = (first != last) & (first >= 0) & (last >= 0)
            phased = not np.any(heterozygous & (has_phase == 0))
            letters = record.REF, record.ALT[0]
            yield Site(record.ID or ".", chromosome, record.POS, letters, alleles, phased, _centimorgans(path, record))

    populations = read_people(labels[0])[1] if labels else {}
    return Panel(vcf.samples, populations, sites())


def _open(path: Path) -> Any:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(1)  # errors only
    with reading(path, Exception):  # cyvcf2 raises the base class
        with path.open("rb") as file:
            blocked = file.read(16)[12:14] == b"BC"
            file.seek(max(0, path.stat().st_size - len(_BGZF_END)))
            if blocked and file.read() != _BGZF_END:
                raise ValueError("it is cut short")
        vcf = VCF(str(path.absolute()))
    if not vcf.samples:
        raise InputError(f"{path}: holds no subjects")
    return vcf


def _near(path: Path, vcf: Any, regions: Sequence[Region]) -> Iterable[Any]:
    """The records that an index finds in `regions` or, without an index, all."""
    indexed = Path(f"{path}.tbi").exists() or Path(f"{path}.csi").exists()
    if not (regions and indexed):
        return vcf
    with reading(path, Exception):
        contigs = vcf.seqnames
    queries = [
        f"{contig}:{max(region.start, 1)}-{region.end}"
        for contig in contigs
        for region in sorted(regions)
        if region.chromosome == chromosome_name(contig)
    ]
    return chain.from_iterable(map(vcf, queries))


def _records(path: Path, records: Iterable[Any]) -> Iterator[tuple[Any, Array, Array]]:
    """Each record, with its alleles (n, 1 or 2) and its flags of phase (n,)."""
    place = "the header"
    try:
        for record in records:
            place = f"{record.CHROM}:{record.POS}"
            if "GT" not in record.FORMAT:
                raise InputError(f"{path}: no GT field at {place}; dosages alone are not supported")
            calls = record.genotype.array()
            if calls.shape[1] > 3:
                raise InputError(f"{path}: a call with more than two alleles at {place}")
            yield record, calls[:, :-1], calls[:, -1]
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises the base class
        raise InputError(f"{path}: a record near {place} is damaged or has no genotypes") from error


def _centimorgans(path: Path, record: Any) -> float:
    try:
        return float(record.INFO.get("CM", np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{path}: CM at {record.CHROM}:{record.POS} is not a number") from None


FORMAT = Format(named(".vcf", ".bcf"), _files, _read_calls, _read_haplotypes)
