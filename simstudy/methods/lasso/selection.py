"""Select SNPs by the leave-one-out lasso, then F-test them."""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.methods.lasso.f_test import partial_f_evidence
from simstudy.methods.lasso.path import lasso_path, leave_one_out
from simstudy.numerics.least_squares import COLLINEAR, unit_residuals


class GeneSelection(NamedTuple):
    """The lasso of one gene at the penalty with the least leave-one-out error."""

    evidence: float  # -log p of the selected SNPs' F-test in the same subjects; 0 if there are none
    weights: Array  # (m,) absolute weight if selected; otherwise |gradient| - penalty, which is at most 0; or NaN


class GeneLasso:
    """One gene's SNPs (n, m), adjusted for a covariate `basis` and scaled to unit norm.

    SNPs in perfect LD are one column, so they are selected together. Constant SNPs are left out. The penalties are the
    descending `fractions` of the least one that selects nothing.
    """

    def __init__(self, snps: Array, basis: Array, fractions: Array) -> None:
        scaled = unit_residuals(snps, basis)
        gram = scaled.T @ scaled
        alike = gram**2 > 1 - COLLINEAR
        self._varies = alike.diagonal()
        kept, self._column_of = np.unique(alike[self._varies].argmax(axis=1), return_inverse=True)
        self.columns = np.ascontiguousarray(scaled.T[kept])
        self.gram = gram[np.ix_(kept, kept)]
        self.basis, self.fractions = basis, fractions
        self.df = len(basis) - basis.shape[1]
        self._spare = 1 - np.einsum("ij,ij->i", basis, basis)

    def select(self, y: Array) -> GeneSelection:
        """The selection for a trait `y` (n,) that is orthogonal to the basis and has unit norm."""
        weights = np.full(len(self._varies), np.nan)
        xty = self.columns @ y
        largest = np.abs(xty).max(initial=0)
        if largest**2 < COLLINEAR**2:
            weights[self._varies] = 0
            return GeneSelection(0.0, weights)
        penalties = largest * self.fractions
        best = leave_one_out(self.columns, self.gram, y, self._spare, penalties).argmin()
        path = lasso_path(self.gram, xty, penalties[: best + 1])
        state = np.abs(path.states[-1])
        of_columns = np.where(path.signs[-1] != 0, state, np.minimum(state - penalties[best], 0))
        weights[self._varies] = of_columns[self._column_of]
        return GeneSelection(partial_f_evidence(path.explained[-1], path.sizes[-1], self.df), weights)
