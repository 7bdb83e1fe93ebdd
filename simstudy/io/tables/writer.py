"""Tables as CSV or TSV files in which users' text stays text."""

import re
from pathlib import Path

import pandas as pd

from simstudy.cache import write_atomically

_FORMULA = re.compile(r"^(?=\s*[=+@-]|[\t\r])(?![+-]?\d*\.?\d*(?:[eE][+-]?\d+)?$)")


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def write_table(table: pd.DataFrame, path: Path, digits: int | None = None) -> None:
    """Write `table` with numbers to so many significant digits, or in full. A .tsv file spells a gap as NA."""
    safe = table.rename(columns=as_text)
    for position, kind in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, safe.iloc[:, position].map(as_text))
    separator, gap = ("\t", "NA") if path.suffix == ".tsv" else (",", "")
    numbers = f"%.{digits}g" if digits else None
    write_atomically(
        path, safe.to_csv(sep=separator, na_rep=gap, index=False, float_format=numbers, lineterminator="\n")
    )
