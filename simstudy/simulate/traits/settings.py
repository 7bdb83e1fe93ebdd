"""The settings that the kinds of trait share. "Published" values are those of Sim et al. (2013)."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from simstudy.settings import InputPath, Settings
from simstudy.simulate.setting_types import NameList


class SharedSettings(Settings):
    kind: str = "vectors"
    rois: Annotated[int, Field(ge=1, le=5000)] = 400  # published; a reference, covariance or atlas sets its own
    affected: PositiveInt | NameList | None = None  # the disease ROIs; published: 7% of all
    mean: float = -0.38  # published
    sd: PositiveFloat = 2.27  # published
    reference_subjects: Annotated[int, Field(ge=3, le=100_000)] = 154  # published
    reference: InputPath | None = None  # a table of subjects by ROIs
    columns: NameList | None = None  # its ROIs; by default every numeric column that varies
    covariance: InputPath | None = None  # or a covariance matrix
    covariates: InputPath | None = None  # the reference subjects' covariates, in place of age and sex
    noise: Literal["normal", "heavy", "skewed"] = "normal"
    age_effect: float = 0.2  # in SDs of the noise, per SD of age
    sex_effect: float = 0.2
    ancestry_shift: float = 0.0  # between the first and the last subpopulation
    sites: Annotated[int, Field(ge=1, le=1000)] = 1
    site_sd: NonNegativeFloat = 0.3
