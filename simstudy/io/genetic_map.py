"""Genetic maps in the layouts of HapMap, IMPUTE, Eagle and SHAPEIT (with a header), and of PLINK (without)."""

from pathlib import Path

import numpy as np

from simstudy.data import Array
from simstudy.io.genotypes.calls import chromosome_name
from simstudy.io.genotypes.region import chromosome_in_name
from simstudy.io.tables.cells import reading
from simstudy.settings import InputError

CENTIMORGANS_PER_BASE = 1e-6  # the human average, used where there is no map


def read_genetic_map(path: Path) -> dict[str, tuple[Array, Array]]:
    """Ascending positions in base pairs and in centimorgans, by chromosome."""
    import pandas as pd

    with reading(path, ValueError):
        header = [name.lower().lstrip("#") for name in pd.read_csv(path, sep=r"\s+", nrows=0)]
        position = next((i for i, name in enumerate(header) if name.startswith("pos")), None)
        distance = next((i for i, name in enumerate(header) if name == "cm" or name.endswith("(cm)")), None)
        chromosome = next((i for i, name in enumerate(header) if name.startswith("chr")), None)
        plink = position is None and len(header) == 4
        if plink:
            chromosome, distance, position = 0, 2, 3
        if position is None or distance is None:
            raise InputError(f"{path}: a genetic map needs a column named position and one named cM or Map(cM)")
        table = pd.read_csv(path, sep=r"\s+", header=None, skiprows=0 if plink else 1, dtype={chromosome: str})
        if table.shape[1] != len(header):
            raise InputError(f"{path}: the rows have {table.shape[1]} columns, and the header has {len(header)}")
        table["chromosome"] = chromosome_in_name(path) if chromosome is None else table[chromosome]
        maps = {
            chromosome_name(str(name)): (rows[position].to_numpy(float), rows[distance].to_numpy(float))
            for name, rows in table.groupby("chromosome")
        }
    for name, (bases, centimorgans) in maps.items():
        if not (np.all(np.diff(bases) >= 0) and np.all(np.diff(centimorgans) >= 0) and np.ptp(centimorgans) > 0):
            raise InputError(f"{path}: positions and centimorgans must both rise along chromosome {name}")
    return maps


def interpolate(positions: Array, bases: Array, centimorgans: Array) -> Array:
    """The map at `positions`: linear between its points, and at the average human rate beyond its ends."""
    beyond = positions - np.clip(positions, bases[0], bases[-1])
    return np.interp(positions, bases, centimorgans) + CENTIMORGANS_PER_BASE * beyond
