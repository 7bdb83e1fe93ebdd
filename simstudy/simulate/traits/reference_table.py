"""A user's table of subjects by ROIs as the reference cohort."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.data import Array
from simstudy.io.tables import read_covariates, read_table
from simstudy.settings import InputError
from simstudy.simulate.traits.anatomy import ReferenceCovariates
from simstudy.simulate.traits.settings import SharedSettings
from simstudy.simulate.traits.shrinkage import shrinkage_covariance

_LEAST_SUBJECTS = 10


class ReferenceCohort(NamedTuple):
    names: list[str]
    mean: Array
    covariance: Array
    covariates: ReferenceCovariates | None
    classes: tuple[Array, Array] | None  # the controls' and the cases' values, given the covariates


def read_reference(settings: SharedSettings, status: str | None) -> ReferenceCohort:
    """The mean and shrinkage covariance of the complete rows, given the covariates; of the controls, with `status`."""
    path = settings.reference
    assert path is not None
    status_column = [status] if status else []
    named = [*(settings.columns or ()), *status_column]
    table = read_table(path, named if settings.columns else None)
    numeric = table.select_dtypes("number")
    for name in named:
        if name not in numeric:
            raise InputError(f"{path}: no numeric column is named {name!r}")
    covariates = (
        read_covariates(settings.covariates).dropna() if settings.covariates else pd.DataFrame(index=table.index)
    )
    others = {status, *covariates.columns}
    names = list(settings.columns or (name for name in numeric if name not in others and numeric[name].nunique() > 1))
    if not names:
        raise InputError(f"{path}: no numeric column varies")
    table = table.dropna(subset=[*names, *status_column])
    table = table[table.index.isin(covariates.index)]
    values, design = table[names].to_numpy(float), covariates.loc[table.index].to_numpy(float)
    case = table[status].to_numpy() if status else np.zeros(len(table))
    if status and set(case) != {0, 1}:
        raise InputError(f"{path}: {status!r} must hold both 0 (control) and 1 (case), and nothing else")
    control = case == 0
    if control.sum() < _LEAST_SUBJECTS + design.shape[1]:
        raise InputError(
            f"{path}: {control.sum()} controls have every ROI and covariate; "
            f"at least {_LEAST_SUBJECTS + design.shape[1]} are needed"
        )
    mean, centred = values[control].mean(axis=0), design - design[control].mean(axis=0)
    effects = np.linalg.lstsq(centred[control], values[control] - mean)[0]
    values = values - centred @ effects
    sd = values[control].std(axis=0, ddof=1)
    constant = np.flatnonzero(sd <= 1e-9 * np.abs(mean))
    if len(constant):
        raise InputError(f"{path}: {names[constant[0]]!r} does not vary among the controls, given the covariates")
    # Shrinking on a common scale keeps each ROI's own variance: a table may mix units.
    covariance = shrinkage_covariance(values[control] / sd) * np.outer(sd, sd)
    return ReferenceCohort(
        names,
        mean,
        covariance,
        ReferenceCovariates(list(covariates.columns), design, effects) if settings.covariates else None,
        (values[control], values[~control]) if status else None,
    )
