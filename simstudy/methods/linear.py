"""The two ordinary regressions that are applied to case-control samples."""

from typing import ClassVar

import numpy as np

from simstudy.data import Array, Sample
from simstudy.methods.mulm import Mulm


class Unadjusted(Mulm):
    """Least squares that ignores how the subjects were sampled. It is `Mulm` under Kim and Pan's name."""


class StatusAdjusted(Mulm):
    """Least squares with disease status as a covariate: the slope within cases and controls, not the population's."""

    needs: ClassVar = ("status",)

    def _covariates(self, sample: Sample) -> Array:
        assert sample.status is not None
        return np.column_stack([sample.covariates, sample.status])
