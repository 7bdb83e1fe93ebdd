"""Tables with a row per subject, as people and programs save them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.data import Array
from simstudy.io.tables.cells import Row, extension, read_rows, reading, usual_width
from simstudy.io.tables.numbers import MISSING, decimal_mark, is_number, to_number, to_numbers
from simstudy.settings import InputError

_ID = re.compile(r"iid|id|(src)?(sub|subj|subject|participant|sample|individual|patient|person)(id|code)?|(pt|r|e)id")
_FREESURFER_ID = re.compile(r"[lr]h\.\S+\.\w+|measure:\w+", re.IGNORECASE)
_PEDIGREE = ("fid", "sid", "pat", "mat")
_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table as text: `cells` is (subjects, len(names)), without the columns that identify subjects."""

    path: Path
    id_column: str
    ids: Array
    names: list[str]
    cells: Array
    lines: list[int]
    plink: bool  # if so, -9 is missing

    def find(self, wanted: Iterable[str]) -> list[str]:
        """The columns with these names, in any letter case; `*` stands for any text."""
        found = [(name, matching(self.names, name)) for name in wanted]
        for name, matches in found:
            if not matches:
                raise InputError(f"{self.path}: no column {name!r}; its columns are {listing(self.names, 12)}")
        return list(dict.fromkeys(match for _, matches in found for match in matches))

    def table(self, columns: Sequence[str] | None = None, text: Collection[str] = ()) -> pd.DataFrame:
        """These columns (or all) as floats or, if they hold no numbers or are in `text`, as text. NaN is missing."""
        place = {name: index for index, name in enumerate(self.names)}
        mark = decimal_mark(self.cells, self.path, self.lines)
        typed = {}
        for name in self.names if columns is None else columns:
            cells = self.cells[:, place[name]]
            values, wrong = to_numbers(cells, mark)
            if self.plink:
                values[values == -9] = np.nan
            if name in text or (wrong.any() and np.isnan(values).all()):
                absent = [cell.lower() in MISSING or (self.plink and cell == "-9") for cell in cells]
                values = np.where(absent, np.nan, cells)
            elif wrong.any():
                row = wrong.argmax()
                raise InputError(
                    f"{self.path}, line {self.lines[row]}: {cells[row]!r} in column {name!r} is not a number, "
                    "unlike others there; correct it, or leave it empty if it is missing"
                )
            typed[name] = values
        return pd.DataFrame(typed, index=pd.Index(self.ids, name="id"))


def read_table(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """A table indexed by subject ID, with float and text columns. NaN is missing, and a repeated ID is an error."""
    sheet = read_sheet(path)
    require_unique(sheet.ids, path)
    return sheet.table(None if columns is None else sheet.find(columns))


def with_indicators(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Each text column as 0/1 columns named `column=level`, for every level but the first."""
    columns = {}
    for name, column in table.items():
        if column.dtype.kind == "f":
            columns[name] = column
            continue
        folded = column.map(category, na_action="ignore")
        spelling = column.groupby(folded).agg(lambda labels: labels.mode()[0])
        if len(spelling) > max(len(column) / 2, 3):
            raise InputError(
                f"{path}: column {name!r} is text with {len(spelling)} different values ({listing(spelling, 3)}), "
                "too many for categories; write it as numbers or leave it out"
            )
        for level, label in spelling.iloc[1:].items():
            columns[f"{name}={label}"] = (folded == level).astype(float).where(column.notna())
    return pd.DataFrame(columns, index=table.index)


def category(label: str) -> str:
    """A label without what typing varies: letter case, spacing, Unicode forms and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("\0", "").split()).rstrip(".")


def read_sheet(path: Path, known: Collection[str] = (), id_column: str | None = None) -> Sheet:
    """The cells of a table. Of several columns that may hold the IDs, that with the most `known` ones is used."""
    names, body = header_and_body(path)
    rows = list(body)
    cells = np.array([row.cells for row in rows], object).reshape(len(rows), len(names))
    candidates = id_columns(names, id_column)
    choices = [np.array([re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in cells[:, at]], object) for at in candidates]
    keys = [_key(name) for name in names]
    if "fid" in keys:  # PLINK joins the two IDs when it writes a VCF
        choices.append(cells[:, keys.index("fid")] + "_" + choices[0])
    known = set(known)
    ids = max(choices, key=lambda choice: len(known.intersection(choice)))
    labels = [name or row.cells[0] for name, row in zip(ids, rows, strict=True)]
    subject = np.array([name in known or not _SUMMARY_ROW.fullmatch(name) for name in labels], bool)
    if len(rows) and _holds_units(ids[0], rows[0].cells):
        subject[0] = False
    if not subject.any():
        raise InputError(f"{path}: there is a header but no data")
    if not all(ids[subject]):
        line = rows[(subject & (ids == "")).argmax()].line
        raise InputError(f"{path}, line {line}: no subject ID in column {names[candidates[0]] or 1!r}")

    plink = "iid" in keys
    for index, name in enumerate(names):
        if not name and index and any(cells[:, index]):
            raise InputError(f"{path}: column {index + 1} has values but no name; the header must be a single full row")
    skipped = {"fid", *(_PEDIGREE if plink else ())}
    kept = [
        index
        for index, name in enumerate(names)
        if index not in candidates and keys[index] not in skipped and name not in ("", "Unnamed: 0")
    ]
    id_column, names = names[candidates[0]], [names[index] for index in kept]
    require_unique(names, path, "column")
    lines = [row.line for row, wanted in zip(rows, subject, strict=True) if wanted]
    return Sheet(path, id_column, ids[subject].astype(str), names, cells[subject][:, kept], lines, plink)


def header_and_body(path: Path) -> tuple[list[str], Iterator[Row]]:
    """The column names, and the rows below them, each with as many cells. Titles above the header are passed over."""
    rows = read_rows(path)
    head = list(islice(rows, 20))
    width = usual_width(row.cells for row in head)
    filled = max(sum(map(bool, row.cells)) for row in head)
    full = [at for at, row in enumerate(head) if len(row.cells) >= width - 1 and 2 * sum(map(bool, row.cells)) > filled]
    named = [at for at in full if any(_is_id(cell) for cell in head[at].cells) and not _holds_data(head[at].cells[1:])]
    start = min(named or full, default=0)
    names = head[start].cells
    if names[0] and not _is_id(names[0]) and not named and _holds_data(names[2:] or names[1:]):
        if width < 3 or extension(path) in (".csv", ".xlsx"):
            raise InputError(f"{path}, line {head[start].line}: numbers in place of column names; add a header")
        names = ["FID", "IID", *(f"PHENO{number}" for number in range(1, width - 1))]
        start -= 1  # the row is data
    elif len(names) == width - 1 and any(row.cells[-1] for row in head[start + 1 :]):
        if _is_id(names[0]) and not all(row.cells[0].isdigit() for row in head[start + 1 :]):
            raise InputError(f"{path}: the header has {len(names)} names, but the rows have {width} cells")
        names = ["", *names]  # R leaves out the heading of its row names
    return names, (_fitted(row, names, path) for row in chain(head[start + 1 :], rows))


def id_columns(names: Sequence[str], id_column: str | None = None) -> list[int]:
    """The columns whose names suggest subject IDs, the likeliest first; failing those, the first column."""
    if id_column in names:
        return [names.index(id_column)]
    found = [index for index, name in enumerate(names) if _is_id(name)]
    return sorted(found, key=lambda index: _key(names[index]) != "iid") or [0]


def matching(names: Sequence[str], wanted: str) -> list[str]:
    """The name that equals `wanted`; failing that, those that match it as a pattern, in any letter case."""
    if wanted in names:
        return [wanted]
    return [name for name in names if fnmatchcase(name.casefold(), wanted.casefold().replace("[", "[[]"))]


def require_unique(values: Iterable[str], path: Path, what: str = "subject ID") -> None:
    repeated = [value for value, count in Counter(values).items() if count > 1]
    if repeated:
        raise InputError(f"{path}: duplicate {what} {listing(repeated)}")


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, for a message."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(repr(str(value)) for value in values[:most]) + more


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_id(name: str) -> bool:
    return bool(_ID.fullmatch(_key(name)) or _FREESURFER_ID.fullmatch(name))


def _holds_data(cells: Sequence[str]) -> bool:
    return any(cells) and all(to_number(cell) is not None for cell in cells)


def _holds_units(subject: str, cells: Sequence[str]) -> bool:
    """Whether the first row gives the columns' units: it has neither a subject nor a number."""
    return (subject.lower() in MISSING or subject[0] in "([") and not any(map(is_number, cells))


def _fitted(row: Row, names: Sequence[str], path: Path) -> Row:
    """The row with one cell for each name. Only empty cells at its end, under no name, may be added or cut."""
    width, cells = len(names), row.cells
    if len(cells) == width:
        return row
    if any(cells[width:]) or any(names[len(cells) :]):
        raise InputError(f"{path}, line {row.line}: {len(cells)} cells, but the header has {width}")
    return Row(row.line, (cells + [""] * width)[:width])


def read_matrix(path: Path) -> tuple[Array, list[str]]:
    """A square matrix (q, q) and its q names, from a table with or without a header or row labels, or from .npy.

    Without labels the names are roi1, roi2 and so on. The diagonal may be missing (NaN); nothing else may.
    """
    if extension(path) == ".npy":
        with reading(path, ValueError):
            values, names = np.load(path).astype(float), None
    else:
        values, names = _labelled_matrix(path)
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise InputError(f"{path}: not a square matrix; its numbers have the shape {values.shape}")
    absent = ~np.isfinite(values) & ~np.eye(len(values), dtype=bool)
    if absent.any():
        row, column = np.argwhere(absent)[0] + 1
        raise InputError(f"{path}: row {row}, column {column} of the matrix is not a number")
    return values, names or [f"roi{number}" for number in range(1, len(values) + 1)]


def _labelled_matrix(path: Path) -> tuple[Array, list[str] | None]:
    rows = list(read_rows(path))
    if not any(row.cells[-1] for row in rows):
        rows = [Row(row.line, row.cells[:-1]) for row in rows]
    width, names = len(rows[-1].cells), None
    first = rows[0].cells

    def is_label(cell: str) -> bool:
        return not (is_number(cell) or cell.lower() in (*MISSING, "inf", "-inf"))

    numbered = first[1:] == [row.cells[0] for row in rows[1:]] and not first[0] and all(map(str.isdigit, first[1:]))
    if numbered or any(map(is_label, first[1:])) or len(rows) == width + 1 or len(first) == width - 1:
        names, rows = first, rows[1:]
    cells = np.array([_fitted(row, ["?"] * width, path).cells for row in rows], object).reshape(-1, width)
    if width == len(rows) + 1 and (names or is_label(cells[0, 0])):
        labels, cells = list(cells[:, 0]), cells[:, 1:]
        names = names[-len(labels) :] if names else labels
        if names != labels and sorted(names) == sorted(labels):
            cells = cells[[labels.index(name) for name in names]]
    mark = decimal_mark(cells, path, [row.line for row in rows])
    return to_numbers(cells.ravel(), mark)[0].reshape(cells.shape), names
