"""The lists of subjects and of variants that lie beside PLINK's files of genotypes."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.io.genotypes.calls import Variant
from simstudy.io.tables.cells import reading, text_lines
from simstudy.settings import InputError

BIM_COLUMNS = ("chromosome", "name", "cm", "position", "effect_allele", "other_allele")


def read_subject_ids(path: Path) -> list[str]:
    """The IIDs of a .fam or .psam file."""
    rows = [line.split() for line in text_lines(path) if line.strip() and not line.startswith("##")]
    column = 1
    if rows and rows[0][0] in ("#FID", "#IID"):
        header = rows.pop(0)
        column = 1 if header[0] == "#FID" else 0
    if not rows or min(map(len, rows)) <= column:
        raise InputError(f"{path}: every line needs a family ID and a subject ID")
    return [row[column] for row in rows]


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
