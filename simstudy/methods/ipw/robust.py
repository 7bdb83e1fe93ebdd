"""IPW's default test. The slope's numerator is the SNP's product with the weighted residuals, which are held fixed."""

import numpy as np

from simstudy.data import Array, Sample
from simstudy.inference.case_control import basis_with_status
from simstudy.inference.tails import Correction

_BETWEEN_MARGIN = 1.5  # a SNP that acts on disease also varies with the trait within cases, which adds variance


class RobustTest:
    """`weighted` (n, q) holds each residual times its subject's weight, and 0 where a trait is not `present`."""

    def __init__(self, sample: Sample, weighted: Array, present: Array | None = None) -> None:
        assert sample.status is not None
        cases = sample.status > 0
        groups = np.array([cases, ~cases], np.float64)
        self.basis = basis_with_status(sample)
        squares = np.einsum("ij,ij->j", weighted, weighted)
        self._norms = np.sqrt(np.where(squares > 0, squares, 1))
        unit = weighted / self._norms
        sizes = groups.sum(axis=1, keepdims=True) if present is None else groups @ present
        kept = sizes.sum(axis=0) - self.basis.shape[1]
        self._between = _BETWEEN_MARGIN * kept * (groups @ unit**2) / sizes**2
        self._correction = Correction(unit, self.basis, sample.strata, cases, present)
        self.df = len(cases) - self.basis.shape[1] - 1

    def scores(self, snps: Array, products: Array, within: Array, sums: Array, least: float) -> Array:
        """|z| (b, q), from the `products` (b, q) of the `snps` (n, b) with the weighted residuals.

        `within` (b, q) is what the `basis` leaves of each SNP's sum of squares. `sums` (2, b, q) are those of its
        residuals from the weighted fit, in cases and in controls. Either may have one column for all traits.
        """
        squares = within + sums[0] ** 2 * self._between[0] + sums[1] ** 2 * self._between[1]
        return self._correction.scores(snps, (products / self._norms) ** 2 / squares, least)
