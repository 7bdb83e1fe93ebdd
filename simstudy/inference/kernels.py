"""A kernel between subjects, adjusted for the covariates, and its rescaling to subjects of equal variance."""

from typing import NamedTuple

import numpy as np

from simstudy.data import Array
from simstudy.inference.equal_variance import VarianceModel
from simstudy.numerics.least_squares import COLLINEAR
from simstudy.numerics.principal_axes import eigenpairs, principal_axes


class Kernel(NamedTuple):
    """K = V diag(eigenvalues) V', with V orthogonal to the covariates."""

    eigenvalues: Array  # (r,) ascending
    vectors: Array  # (n, r)
    traits: Array | None = None  # (n, q) the residuals that span V, if they are fewer than the subjects

    @classmethod
    def of(cls, points: Array) -> "Kernel":
        """The inner products of residuals (n, q)."""
        return cls(*principal_axes(points), points if points.shape[1] < len(points) else None)

    @property
    def coordinates(self) -> Array:
        """(n, r) the subjects on the principal axes. Those of negative eigenvalues count negatively."""
        return self.vectors * np.sqrt(np.abs(self.eigenvalues))


def levelled(kernel: Kernel, model: VarianceModel) -> Kernel:
    """The kernel of the subjects, each rescaled as a whole so that its diagonal has no trend."""
    dimensions = _dimensions(kernel, model)
    if kernel.traits is not None:
        rescaled = model.pooled(kernel.traits, np.ones(kernel.traits.shape[1]), dimensions)
        return kernel if rescaled is kernel.traits else Kernel.of(rescaled)
    points, signs = kernel.coordinates, np.sign(kernel.eigenvalues)
    rescaled = model.pooled(points, signs, dimensions)
    return kernel if rescaled is points else _kernel(rescaled, signs)


def equalised(kernel: Kernel, model: VarianceModel) -> Kernel:
    """The kernel with no trend in the variance along the orthogonal axes nearest to its traits, nor along its own."""
    dimensions = _dimensions(kernel, model)
    original, signs = kernel.coordinates, np.sign(kernel.eigenvalues)
    points = original
    if kernel.traits is not None and len(signs) > 1:
        loadings = kernel.vectors.T @ kernel.traits
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
        by_trait = points @ loadings
        rescaled = model.together(by_trait, np.ones(loadings.shape[1]), dimensions)
        if rescaled is not by_trait:
            points = rescaled @ loadings.T
    points = model.together(points, signs, dimensions)
    return kernel if points is original else _kernel(points, signs)


def _kernel(points: Array, signs: Array) -> Kernel:
    return Kernel(*(principal_axes(points) if signs.min() > 0 else eigenpairs((points * signs) @ points.T)))


def _dimensions(kernel: Kernel, model: VarianceModel) -> float:
    """Those of a chi-square that varies as the diagonal does for normal traits, or 0 if it cannot vary."""
    trace, trace_square = kernel.eigenvalues.sum(), kernel.eigenvalues @ kernel.eigenvalues
    spread = trace_square - trace**2 / model.df
    return trace**2 / spread if spread > COLLINEAR * trace_square else 0.0
