"""A user's table of subjects by ROIs as the reference cohort."""

import numpy as np
import pandas as pd

from simstudy.io.tables import read_covariates, read_table
from simstudy.settings import InputError
from simstudy.simulate.imaging_settings import TraitSettings
from simstudy.simulate.traits.rois import Rois
from simstudy.simulate.traits.shrinkage import shrinkage_covariance

_LEAST_SUBJECTS = 10


def rois_of_table(settings: TraitSettings, status: str | None) -> Rois:
    """The mean and shrinkage covariance of the complete rows, given the covariates; of the controls, with `status`."""
    path = settings.reference
    assert path is not None
    table = read_table(path, settings.columns and [*settings.columns, *filter(None, [status])])
    numeric = table.select_dtypes("number")
    for name in (*(settings.columns or ()), *filter(None, [status])):
        if name not in numeric:
            raise InputError(f"{path}: no numeric column is named {name!r}")
    covariates = (
        read_covariates(settings.covariates).dropna() if settings.covariates else pd.DataFrame(index=table.index)
    )
    others = {status, *covariates.columns}
    names = list(settings.columns or (name for name in numeric if name not in others and numeric[name].nunique() > 1))
    if not names:
        raise InputError(f"{path}: no numeric column varies")
    table = table.dropna(subset=[*names, *filter(None, [status])])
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
    for name in np.array(names)[sd <= 1e-9 * np.abs(mean)]:
        raise InputError(f"{path}: {str(name)!r} does not vary among the controls, given the covariates")
    # Shrinking on a common scale keeps each ROI's own variance: a table may mix units.
    covariance = shrinkage_covariance(values[control] / sd) * np.outer(sd, sd)
    return Rois(
        names,
        mean,
        covariance,
        design if settings.covariates else None,
        list(covariates.columns),
        effects,
        (values[control], values[~control]) if status else None,
    )
