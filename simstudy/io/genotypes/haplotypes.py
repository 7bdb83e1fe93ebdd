"""Founder files, read one SNP at a time: VCF or BCF, IMPUTE, PGEN, HapMap, and unphased genotypes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.io.genotypes import hapmap
from simstudy.io.genotypes.calls import chromosome_name
from simstudy.io.genotypes.panel import Panel, Region, Site, chromosome_in_name, within
from simstudy.io.populations import read_people
from simstudy.io.tables.cells import reading, text_lines
from simstudy.settings import InputError

_PLINK = ("bed", "bim", "fam", "pgen", "pvar", "psam", "ped", "map")
_ALLELE_CODES = bytes.maketrans(b"01?", b"\x00\x01\xff")


def open_panel(path: Path, regions: Sequence[Region] = ()) -> Panel:
    """The biallelic SNPs of a file that lie in `regions`, in the file's order."""
    files = panel_files(path)
    match _split_name(path)[1]:
        case "phased":
            return hapmap.open_phased(files, regions)
        case "hap":
            people, populations = read_people(files[2])
            return Panel(people, populations, _impute_sites(files, len(people), regions))
        case "pgen":
            people, populations = read_people(files[2])
            return Panel(people, populations, _pgen_sites(files, len(people), regions))
        case "vcf" | "bcf":
            return _open_vcf(files, regions)
        case _:
            return _open_unphased(path, regions)


def panel_files(path: Path) -> list[Path]:
    """Every file that `open_panel` reads: `path` and its companions, or the HapMap files of a folder."""
    stem, kind = _split_name(path)

    def beside(*suffixes: str) -> Path:
        for suffix in suffixes:
            if path.with_name(stem + suffix).exists():
                return path.with_name(stem + suffix)
        raise InputError(f"{path}: {stem}{suffixes[0]} must lie beside it")

    match kind:
        case "phased":
            return hapmap.phased_files(path)
        case "hap":
            return [path, beside(".legend", ".legend.gz"), beside(".sample", ".samples")]
        case "pgen":
            return [path, beside(".pvar", ".pvar.zst"), beside(".psam")]
        case "vcf" | "bcf":
            labels = path.with_name(f"{stem}.samples.tsv")
            return [path, labels] if labels.exists() else [path]
        case _ if kind in _PLINK:
            return sorted(file for file in path.parent.iterdir() if _split_name(file) in product([stem], _PLINK))
        case _:
            return [path]


def _split_name(path: Path) -> tuple[str, str]:
    """The stem and the format's suffix, whatever the compression."""
    if path.is_dir():
        return path.name, "phased"
    stem, _, suffix = re.sub(r"\.b?gz$", "", path.name).rpartition(".")
    return stem, suffix.lower()


def _open_vcf(files: Sequence[Path], regions: Sequence[Region]) -> Panel:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    path = files[0]
    set_htslib_log_level(1)  # errors only
    with reading(path, Exception):  # cyvcf2 raises the base class
        vcf = VCF(str(path), lazy=True)
        records = vcf
        if regions and any(Path(f"{path}.{index}").exists() for index in ("tbi", "csi")):
            queries = [
                f"{contig}:{max(region.start, 1)}-{region.end}"
                for contig in vcf.seqnames
                for region in sorted(regions)
                if region.chromosome == chromosome_name(contig)
            ]
            records = chain.from_iterable(map(vcf, queries))
    return Panel(vcf.samples, read_people(files[1])[1] if files[1:] else {}, _vcf_sites(path, records, regions))


def _vcf_sites(path: Path, records: Iterable[Any], regions: Sequence[Region]) -> Iterator[Site]:
    place = "the header"
    try:
        for variant in records:
            chromosome = chromosome_name(variant.CHROM)
            place = f"{chromosome}:{variant.POS}"
            if len(variant.ALT) != 1 or not within(regions, chromosome, variant.POS):
                continue
            calls = variant.genotype.array()  # (n, ploidy + 1): the alleles, with -2 for none, then the phase flag
            if calls.shape[1] != 3 or np.any((calls[:, 1] == -2) & (calls[:, 0] >= 0)):
                raise InputError(f"{path}: the calls at {place} are not all diploid; choose autosomes as the region")
            alleles = calls[:, :2]
            phased = not np.any((alleles[:, 0] != alleles[:, 1]) & (alleles.min(axis=1) >= 0) & (calls[:, 2] == 0))
            letters = variant.REF, variant.ALT[0]
            centimorgans = float(variant.INFO.get("CM", np.nan))
            yield Site(variant.ID or ".", chromosome, variant.POS, letters, alleles, phased, centimorgans)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: a record near {place} is damaged or has no genotypes") from error


def _impute_sites(files: Sequence[Path], people: int, regions: Sequence[Region]) -> Iterator[Site]:
    import pandas as pd

    path, legend_path, sample_path = files
    with reading(legend_path, ValueError):
        legend = pd.read_csv(legend_path, sep=r"\s+", usecols=range(4), dtype=str, keep_default_na=False)
        names, positions, first, second = (legend[column].tolist() for column in legend)
        rows = list(zip(names, map(int, positions), first, second, strict=True))
    chromosome = chromosome_in_name(path)
    for number, (row, line) in enumerate(zip_longest(rows, filter(str.strip, text_lines(path))), 1):
        if row is None or line is None:
            more = "more" if row is None else "fewer"
            raise InputError(f"{path}: it has {more} rows than the {len(rows)} SNPs of {legend_path.name}")
        name, position, *letters = row
        if not within(regions, chromosome, position):
            continue
        symbols = line.encode().translate(None, b" \t\n*")  # a star marks an unphased allele
        if len(symbols) != 2 * people or symbols.translate(None, b"01?"):
            raise InputError(
                f"{path}: row {number} is not two alleles (0, 1 or ?) for each of the {people} people "
                f"of {sample_path.name}"
            )
        alleles = np.frombuffer(symbols.translate(_ALLELE_CODES), np.int8)
        yield Site(name, chromosome, position, tuple(letters), alleles.reshape(-1, 2), "*" not in line)


def _pgen_sites(files: Sequence[Path], people: int, regions: Sequence[Region]) -> Iterator[Site]:
    import pgenlib

    path, pvar_path, _ = files
    with reading(pvar_path, RuntimeError):
        pvar = pgenlib.PvarReader(bytes(pvar_path))
    with reading(path, RuntimeError), pgenlib.PgenReader(bytes(path), raw_sample_ct=people, pvar=pvar) as pgen:
        for index in range(pvar.get_variant_ct()):
            chromosome, position = (
                chromosome_name(pvar.get_variant_chrom(index).decode()),
                pvar.get_variant_pos(index),
            )
            if pvar.get_allele_ct(index) != 2 or not within(regions, chromosome, position):
                continue
            alleles, has_phase = np.empty((people, 2), np.int32), np.empty(people, np.uint8)
            pgen.read_alleles_and_phasepresent(index, alleles.reshape(-1), has_phase)
            letters = pvar.get_allele_code(index, 0).decode(), pvar.get_allele_code(index, 1).decode()
            phased = not np.any((alleles[:, 0] != alleles[:, 1]) & (has_phase == 0))
            yield Site(pvar.get_variant_id(index).decode(), chromosome, position, letters, alleles, phased)


def _open_unphased(path: Path, regions: Sequence[Region]) -> Panel:
    """Any other genotype file. Each count becomes two alleles in no meaningful order."""
    from simstudy.io.genotypes import open_genotypes

    file = open_genotypes(path)
    places = zip(file.snps.chromosome.tolist(), file.snps.position.tolist(), strict=True)
    genotypes = file.of_snps(np.array([within(regions, *place) for place in places])).genotypes
    alleles = np.array([[-1, -1], [0, 0], [1, 0], [1, 1]], np.int8)

    def sites() -> Iterator[Site]:
        for columns, block in genotypes.blocks():
            snps = genotypes.snps[columns]
            for j, counts in enumerate(np.maximum(block.T, -1)):
                letters = snps.other_allele[j], snps.effect_allele[j]
                yield Site(snps.name[j], snps.chromosome[j], snps.position[j], letters, alleles[counts + 1], False)

    return Panel(file.ids.tolist(), {}, sites())
