"""Repeated visits, from a table in long or wide form."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.data import Array, Traits
from simstudy.io.tables import Sheet, listing, require_unique
from simstudy.io.tables.numbers import is_number
from simstudy.settings import InputError

_MOST_VISITS = 50


def time_column(sheet: Sheet, named: str | None) -> str | None:
    """The column that tells a subject's rows apart. Without one, a repeated ID is an error."""
    repeats = len(set(sheet.ids)) < len(sheet.ids)
    usual = [name for name in sheet.names if name.lower() in ("time", "visit", "viscode", "session", "session_id")]
    found = usual if repeats else []
    if named:
        found = sheet.find([named])
    if len(found) > 1:
        raise InputError(f"{sheet.path}: any of {listing(found)} may give the visits; name one with `time`")
    if not found:
        require_unique(sheet.ids, sheet.path)
    return found[0] if found else None


def row_times(sheet: Sheet, column: str) -> Array:
    """The time of each row of a table in long form."""
    labels = sheet.table([column], text=[column])[column]
    if labels.isna().any():
        raise InputError(f"{sheet.path}, line {sheet.lines[labels.isna().argmax()]}: no {column!r}")
    if all(map(is_number, labels)):
        times = sheet.table([column])[column].to_numpy()
    else:
        codes, distinct = pd.factorize(labels)
        times = label_times(list(distinct), sheet.path)[codes]
    visits = (f"{subject} at {column} {time:.12g}" for subject, time in zip(sheet.ids, times, strict=True))
    require_unique(visits, sheet.path)
    return times


def label_times(labels: Sequence[str], path: Path) -> Array:
    """The numbers in labels such as m06 or ses-2, which must differ only in them. A baseline is at 0."""
    later = [label for label in labels if label.lower() not in ("bl", "base", "baseline")]
    parts = {label: re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)(\D*)", label.lower()) for label in later}
    times = {label: float(part[2]) for label, part in parts.items() if part}
    forms = {(part[1], part[3]) for part in parts.values() if part}
    result = np.array([times.get(label, 0.0) for label in labels])
    if len(times) < len(later) or len(forms) > 1 or len(set(result)) < len(labels):
        raise InputError(
            f"{path}: the times of the visits {listing(labels)} are unclear; give numbers (in wide form, with `times`)"
        )
    return result


def from_long(table: pd.DataFrame, times: Array, subjects: Array, path: Path) -> Traits:
    """Traits (n, t, q) of `subjects`, from a row per visit at `times`."""
    rows = pd.Index(subjects).get_indexer(table.index)
    distinct, visit = np.unique(times[rows >= 0], return_inverse=True)
    if len(distinct) > _MOST_VISITS:
        raise InputError(f"{path}: {len(distinct):,} different times; round them to at most {_MOST_VISITS} visits")
    values = np.full((len(subjects), len(distinct), table.shape[1]), np.nan)
    values[rows[rows >= 0], visit] = table.to_numpy(float)[rows >= 0]
    return Traits(values, list(table.columns), "visits", distinct)


def wide_columns(names: Sequence[str], labels: Sequence[str], path: Path) -> dict[str, list[str]]:
    """Each trait's column at every visit. A visit's label ends or begins the name, as in volume_m12 or m12.volume."""
    found: dict[str, dict[str, str]] = {}
    for name in names:
        for label in sorted(labels, key=len, reverse=True):
            text = re.escape(label)
            if part := re.fullmatch(rf"(.+)[_.\- :@]{text}|{text}[_.\- :@](.+)", name, re.IGNORECASE):
                found.setdefault(part[1] or part[2], {})[label] = name
                break
    complete = {trait: [at[label] for label in labels] for trait, at in found.items() if len(at) == len(labels)}
    if not complete:
        raise InputError(f"{path}: no trait has a column for each visit, named like {'volume_' + labels[0]!r}")
    return complete


def from_wide(table: pd.DataFrame, columns: dict[str, list[str]], times: Array) -> Traits:
    """Traits (n, t, q) from the `columns` that each trait has at `times`."""
    if len(set(times)) < len(times):
        raise InputError("times: two visits have the same time")
    order = np.argsort(times)
    values = np.stack([table[names].to_numpy(float)[:, order] for names in columns.values()], axis=2)
    return Traits(values, list(columns), "visits", times[order])
