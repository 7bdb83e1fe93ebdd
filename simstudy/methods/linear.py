"""The two ordinary regressions that are applied to case-control samples."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from simstudy.data import Sample
from simstudy.inference.reducers import ScanBlock
from simstudy.methods.mulm import Mulm


class Unadjusted(Mulm):
    """Least squares that ignores how the subjects were sampled. It is `Mulm` under Kim and Pan's name."""


class StatusAdjusted(Mulm):
    """Least squares with disease status as a covariate: the slope within cases and controls, not the population's."""

    needs: ClassVar = ("status",)

    def blocks(self, sample: Sample, below: float) -> Iterator[ScanBlock]:
        assert sample.status is not None
        return super().blocks(replace(sample, covariates=np.column_stack([sample.covariates, sample.status])), below)
