"""The lists of subjects and of variants that lie beside PLINK's files of genotypes."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.io.genotypes.calls import Variant
from simstudy.io.tables.cells import extension, reading, text_lines
from simstudy.settings import InputError

BIM_COLUMNS = ("chromosome", "name", "cm", "position", "effect_allele", "other_allele")
PEDIGREE_FILES = (".fam", ".psam", ".ped")
_NO_PARENT = ("0", "-9", ".", "NA")


def read_subject_ids(path: Path) -> list[str]:
    """The IIDs of a .fam or .psam file."""
    return [subject["IID"] for subject in _subjects(path)]


def read_parents(path: Path) -> dict[str, list[str]]:
    """The known parents of each subject of a .fam, .psam or .ped file, by IID.

    A parent is looked for in the child's family, unless the file has no families. One who has no line there is named
    by the family's ID and their own, with a space between.
    """
    subjects = _subjects(path)
    family_of = {subject["IID"]: subject.get("FID", "0") for subject in subjects}
    parents = {}
    for subject in subjects:
        child, family = subject["IID"], family_of[subject["IID"]]
        named = [subject[key] for key in ("PAT", "MAT") if subject.get(key, "0").upper() not in _NO_PARENT]
        has_family = family not in ("0", child)
        parents[child] = [
            f"{family} {name}" if has_family and family_of.get(name) != family else name for name in named
        ]
    return parents


def _subjects(path: Path) -> list[dict[str, str]]:
    """The leading cells of each line, by their headings."""
    header: Sequence[str] = ("FID", "IID", "PAT", "MAT")
    subjects: list[dict[str, str]] = []
    for line in text_lines(path):
        if line.startswith(("#FID", "#IID")) and not subjects:
            header = line[1:].split()
        elif line.strip() and not line.startswith("#" if extension(path) == ".ped" else "##"):
            subjects.append(dict(zip(header, line.split(maxsplit=len(header)), strict=False)))
    if not subjects or not all("IID" in subject for subject in subjects):
        raise InputError(f"{path}: every line needs a family ID and a subject ID")
    return subjects


def read_variants(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The variants of a .bim or .map file that has these columns."""
    comments = len(list(takewhile(lambda line: line.startswith("#"), text_lines(path))))
    wanted = {index: name for index, name in enumerate(columns) if name in Variant._fields}
    types = {index: np.int64 if name == "position" else object for index, name in wanted.items()}
    with reading(path, ValueError, KeyError, OverflowError):
        variants = pd.read_csv(
            path, sep=r"\s+", header=None, skiprows=comments, usecols=list(wanted), dtype=types, na_filter=False
        ).rename(columns=wanted)
    short = (variants[columns[-1]] == "").to_numpy()
    if short.any():
        raise InputError(f"{path}, line {comments + short.argmax() + 1}: fewer than {len(columns)} columns")
    return variants
