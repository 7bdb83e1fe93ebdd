"""Effects along a principal component of the ROIs' correlation matrix."""

import numpy as np
from pydantic import PositiveInt
from scipy.linalg import eigh

from simstudy.settings import InputError
from simstudy.simulate.effects.pattern import DrawEffects, Pattern
from simstudy.simulate.traits.anatomy import Anatomy

_ROUNDING = 1e-9


class Component(Pattern):
    name = "component"

    number: PositiveInt = 1  # SNPs that do not share it take the following ones in turn

    def prepare(self, anatomy: Anatomy, affected: int, snps: int) -> DrawEffects:
        rois, last = len(anatomy.roi_names), self.number + snps - 1
        if last > rois:
            raise InputError(f"effect.component.number: component {last} is needed, but there are {rois} ROIs")
        variances, axes = eigh(anatomy.roi_correlation(), subset_by_index=[rois - last, rois - self.number])
        if variances[0] < _ROUNDING:
            raise InputError(f"effect.component.number: the ROIs do not vary along component {last}")
        axes = np.where(np.abs(axes) < _ROUNDING, 0, axes).T[::-1]
        for axis in axes:  # LAPACK leaves the sign open
            largest = np.flatnonzero(np.abs(axis) > np.abs(axis).max() - _ROUNDING)[0]
            axis *= np.sign(axis[largest])
        return lambda free, snp, rng: axes[snp]

    def describe(self) -> str:
        return f"a principal component of the ROIs' correlations, from number {self.number}"
