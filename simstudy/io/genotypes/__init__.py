"""Genotypes from a file of any supported format, as allele counts for an analysis or as haplotypes for founders."""

from collections.abc import Sequence
from pathlib import Path

from simstudy.io.genotypes.calls import GenotypeFile
from simstudy.io.genotypes.format import Format
from simstudy.io.genotypes.formats import bed, counts, hapmap_dump, hapmap_phased, impute, ped, pgen, vcf
from simstudy.io.genotypes.panel import Panel, counted, unphased
from simstudy.io.genotypes.region import Region
from simstudy.io.tables import require_unique
from simstudy.io.tables.cells import extension
from simstudy.settings import InputError

# Imported by name, since the store's keys follow imports. Those that are known by their content come last.
FORMATS = [module.FORMAT for module in (hapmap_phased, bed, pgen, ped, vcf, impute, hapmap_dump, counts)]


def open_genotypes(path: Path) -> GenotypeFile:
    """The biallelic SNPs, the subjects' IDs, and counts of what was set aside. bed and PGEN are read lazily."""
    found = _format_of(path)
    files = found.files(path)
    file = found.read_calls(files) if found.read_calls else counted(open_panel(path), files)
    require_unique(file.ids, path)
    return file


def open_panel(path: Path, regions: Sequence[Region] = ()) -> Panel:
    """The biallelic SNPs of a file that lie in `regions`, in the file's order."""
    found = _format_of(path)
    if found.read_haplotypes:
        return found.read_haplotypes(found.files(path), regions)
    return unphased(open_genotypes(path), regions)


def genotype_paths(path: Path) -> list[Path]:
    """Every file that may be read for `path`."""
    return _format_of(path).files(path)


def _format_of(path: Path) -> Format:
    if extension(path) in (".bgen", ".gen"):
        raise InputError(f"{path}: this format is not supported; convert it with plink2 --make-pgen")
    return next(each for each in FORMATS if each.recognises(path))
