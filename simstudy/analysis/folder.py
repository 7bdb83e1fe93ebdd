"""The files of an analysis. New results never replace different ones, which move into a subfolder."""

import filecmp
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from simstudy.io.provenance import PROVENANCE_FILE, Provenance
from simstudy.io.tables.writer import write_table

_RESULTS = ("results.csv", "subjects.csv", "snps.csv", "relatives.csv", "pairs.csv", PROVENANCE_FILE)
_PAGE = ("report.html", "tables", "figures", "page_files.txt")


def write_results(tables: Mapping[str, pd.DataFrame], provenance: Provenance, out: Path) -> Path | None:
    """Write the tables, by file name. Returns where the earlier results went, if `out` held different ones."""
    with TemporaryDirectory(prefix=".", suffix=".partial", dir=out) as name:
        new = Path(name)
        for file, table in tables.items():
            write_table(table, new / file)
        provenance.write(new)
        old = [file for file in _RESULTS if (out / file).exists()]
        same, _, _ = filecmp.cmpfiles(out, new, old, shallow=False)
        earlier = None if len(same) == len(old) else _set_aside(out)
        for file in (*tables, PROVENANCE_FILE):
            (new / file).replace(out / file)
    return earlier


def _set_aside(out: Path) -> Path:
    """Move the results and their page into the next numbered folder."""
    folders = (out / "earlier" / str(number) for number in count(1))
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    for name in (*_RESULTS, *_PAGE):
        if (out / name).exists():
            (out / name).rename(folder / name)
    return folder
