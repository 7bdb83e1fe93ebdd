"""The answer of a user's method, checked and turned into Findings."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data import Array, Findings, Sample, Unit
from simstudy.settings import FitError, suggestion

_NUMBERS = ("score", "p_value", "estimate", "se")
_FLAGS = {"1": True, "1.0": True, "true": True, "t": True, "0": False, "0.0": False, "false": False, "f": False}

Names = Array | range  # of the units; pairs have only their positions


def as_findings(answer: Any, unit: Unit, sample: Sample) -> Findings:
    """Findings from Findings, from a dictionary or a table of their fields, or from scores alone."""
    fields = _fields(answer)
    names = _names(unit, sample)
    for field in _NUMBERS:
        if field in fields:
            fields[field] = _numbers(field, fields[field], names, unit)
    if "selected" in fields:
        fields["selected"] = _selection(fields["selected"], names, unit)
    if "metrics" in fields:
        fields["metrics"] = _metrics(fields["metrics"])
    p_value = fields.get("p_value")
    if p_value is not None:
        if ((p_value < 0) | (p_value > 1)).any():
            raise FitError("a p-value lies outside [0, 1]")
        fields.setdefault("score", -np.log10(np.maximum(p_value, np.finfo(float).tiny)))
    if "score" not in fields and "selected" not in fields:
        raise FitError("gave no scores, p-values or selection")
    findings = Findings(**{**fields, "unit": unit})
    if p_value is not None and np.isnan(p_value).all():
        return replace(findings, p_value=None)
    return findings


def table_fields(table: pd.DataFrame, unit: Unit, sample: Sample) -> dict[str, Any]:
    """The fields in a program's findings.tsv, indexed by `unit`. A unit with no row is untested and unselected."""
    names = _names(unit, sample)
    wrong = table.index[table.index.duplicated() | ~table.index.isin(names)]
    if len(wrong):
        raise FitError(f"findings.tsv names {wrong[0]!r} twice, or it is no {unit} of the sample")
    fields = {field: table[field].reindex(names) for field in _NUMBERS if field in table}
    if "selected" in table:
        words = table["selected"].dropna().astype(str).str.lower()
        if not words.isin(_FLAGS).all():
            raise FitError("in findings.tsv, selected must be 1 or 0, or TRUE or FALSE")
        fields["selected"] = words.map(_FLAGS).astype(bool).reindex(names, fill_value=False)
    return fields


def _fields(answer: Any) -> dict[str, Any]:
    """Those that were given."""
    if isinstance(answer, Findings):
        fields = dict(vars(answer))
        if not np.size(answer.score) or (answer.only_selects and answer.p_value is None):
            del fields["score"]
    elif isinstance(answer, Mapping | pd.DataFrame):
        fields = dict(answer)
    else:
        fields = {"score": answer}
    for name in fields:
        if name not in Findings.__dataclass_fields__:
            hint = suggestion(str(name), [*_NUMBERS, "selected", "metrics"])
            raise FitError(f"gave {name!r}, which is no finding{hint}")
    return {name: value for name, value in fields.items() if value is not None}


def _names(unit: Unit, sample: Sample) -> Names:
    p = len(sample.genotypes.snps)
    if unit == "pair":
        return range(p * (p - 1) // 2)
    if unit == "gene" and sample.genes:
        return sample.genes.name
    return sample.genotypes.snps.name


def _numbers(field: str, values: Any, names: Names, unit: Unit) -> Array:
    try:
        numbers = np.array(_in_order(values, names), float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise FitError(f"{field} must hold numbers: {error}") from error
    if numbers.shape != (len(names),):
        raise FitError(f"{field} has the shape {numbers.shape}, but there are {len(names)} {unit}s")
    return numbers


def _in_order(values: Any, names: Names) -> Any:
    """A Series that is indexed by the units' names or positions may have been sorted."""
    if isinstance(values, pd.Series) and values.index.is_unique:
        if values.index.isin(names).all():
            return values.reindex(names)
        if values.index.isin(range(len(names))).all():
            return values.sort_index()
    return values


def _selection(selected: Any, names: Names, unit: Unit) -> Array:
    """A mask, from a mask or from the indices or names of the selected units."""
    count = len(names)
    if isinstance(selected, pd.Series) and len(selected) == count:
        selected = _in_order(selected, names)
    given = np.atleast_1d(np.asarray(selected).tolist())  # through a list, so that objects get their own type
    wrong = FitError(f"selected must be {count} booleans, or the names of {unit}s, or indices from 0 to {count - 1}")
    if given.ndim != 1:
        raise wrong
    if given.dtype.kind == "U":
        unknown = given[~pd.Index(given).isin(names)]
        if len(unknown):
            raise FitError(f"selected names {str(unknown[0])!r}, which is no {unit} of the sample")
        return pd.Index(names).isin(given)
    if given.dtype.kind not in "biuf":
        raise wrong
    if len(given) == count and np.isin(given, (0, 1)).all():
        if given.dtype != bool and sorted(given) == list(range(count)):
            raise FitError(f"selected is {given.tolist()}, which may be a mask or indices; give booleans")
        return given.astype(bool)
    mask = np.isin(np.arange(count), given)
    if given.dtype == bool or mask.sum() < len(given):
        raise wrong
    return mask


def _metrics(metrics: Any) -> dict[str, float]:
    if not isinstance(metrics, Mapping | pd.Series):
        raise FitError("metrics must be a dictionary of named numbers")
    numbers = {}
    for name, value in metrics.items():
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if not isinstance(value, Real):
            raise FitError(f"the metric {name!r} must be one number, not a {type(value).__name__}")
        numbers[str(name)] = float(value)
    return numbers
