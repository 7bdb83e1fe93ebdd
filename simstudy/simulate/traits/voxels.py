"""Smooth voxel maps in an atlas."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from simstudy.data import Array, Exhibit, Traits, VoxelGrid
from simstudy.settings import InputPath
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.observe.disease import DiseaseSettings
from simstudy.simulate.read_only import read_only
from simstudy.simulate.traits.anatomy import Anatomy
from simstudy.simulate.traits.brain import Brains
from simstudy.simulate.traits.model import Achieved, TraitModel
from simstudy.simulate.traits.settings import SharedSettings


class Voxels(TraitModel):
    kind = "voxels"

    atlas: InputPath | None = None  # a NIfTI image of labels; without it, a cube of cubic ROIs
    millimetres: PositiveFloat = 4.0  # the width of a voxel
    width: Annotated[int, Field(ge=1, le=128)] = 12  # of the cube, in voxels
    roi_width: PositiveInt = 4
    fwhm: NonNegativeFloat = 8.0  # the smoothness of the noise, in millimetres
    signal_share: Annotated[float, Field(gt=0, le=1)] = 1.0  # of an affected ROI's voxels

    def check(self, shared: SharedSettings) -> None:
        if shared.reference or shared.covariance:
            raise ValueError("voxels take an atlas, not `reference` or `covariance`")
        if shared.missing or shared.outliers:
            raise ValueError("`missing` and `outliers` apply to ROIs, not to voxels")

    def anatomy(self, shared: SharedSettings, status: str | None, rng: np.random.Generator) -> Anatomy:
        return _Field(self, shared)

    def measure(self, brains: Brains, rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Achieved]:
        assert isinstance(brains.anatomy, _Field)
        drawn = brains.draw(rows, rng)
        snr_ratio = brains.anatomy.snr_ratio(brains.pathways[0].traits, drawn.noise)
        return drawn.values, brains.achieved(rows, weights, drawn.genetic, drawn.noise, drawn.familial) | snr_ratio

    def traits(self, values: Array, anatomy: Anatomy) -> Traits:
        assert isinstance(anatomy, _Field)
        return Traits(values, anatomy.names, "voxels", grid=anatomy.grid)

    def files(self) -> list[Path]:
        return [self.atlas] if self.atlas else []

    def idle_keys(self, shared: SharedSettings, effect: EffectSettings, disease: DiseaseSettings) -> dict[str, str]:
        idle = dict.fromkeys(
            ["traits.rois", "traits.reference_subjects", "traits.structure"], "a traits.kind other than voxels"
        )
        if self.atlas:
            return idle | dict.fromkeys(["traits.voxels.width", "traits.voxels.roi_width"], "traits.voxels.atlas=null")
        if self.roi_width == 1:
            idle["traits.voxels.signal_share"] = "traits.voxels.roi_width above 1"
        if self.width == 1:
            keys = ["traits.voxels.roi_width", "traits.voxels.fwhm", "traits.voxels.signal_share"]
            idle |= dict.fromkeys(keys, "traits.voxels.width above 1")
        return idle

    def describe(self, shared: SharedSettings) -> str:
        place = f"the atlas {self.atlas.name}" if self.atlas else "a cube of cubic ROIs"
        return (
            f"Traits were voxels of a field smoothed to {self.fwhm:g} mm FWHM in {place}, with the signal in "
            f"{self.signal_share:.0%} of each affected ROI"
        )


class _Field(Anatomy):
    """A Gaussian field of constant variance: white noise smoothed along each axis."""

    def __init__(self, settings: Voxels, shared: SharedSettings) -> None:
        self.grid = read_only(_grid(settings))
        assert self.grid.roi is not None
        self._roi, self.roi_names = self.grid.roi, self.grid.roi_names
        self._cells = np.argwhere(self.grid.mask)
        self.names = read_only([f"voxel_{x}_{y}_{z}" for x, y, z in self._cells.tolist()])
        self.mean, self.sd = np.full(len(self.names), shared.mean), np.full(len(self.names), shared.sd)
        self._share = settings.signal_share
        self._widths = np.linalg.norm(self.grid.affine[:3, :3], axis=0)
        sigma = max(settings.fwhm, 1e-3) / np.sqrt(8 * np.log(2))
        self._kernels = [_kernel(size, sigma / mm) for size, mm in zip(self.grid.mask.shape, self._widths, strict=True)]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        noise = np.empty((n, len(self.names)))
        batch, inside = max(1, 2**20 // self.grid.mask.size), np.flatnonzero(self.grid.mask)
        for start in range(0, n, batch):
            white = rng.standard_normal((min(batch, n - start), *self.grid.mask.shape))
            noise[start : start + batch] = _smooth(white, self._kernels).reshape(len(white), -1).take(inside, axis=1)
        noise *= self.sd
        return noise

    def covariance_with(self, weights: Array) -> Array:
        image = np.zeros(self.grid.mask.shape)
        image[self.grid.mask] = weights * self.sd
        return _smooth(image[None], [kernel @ kernel.T for kernel in self._kernels])[0][self.grid.mask] * self.sd

    def signal_traits(self, rois: Array) -> Array:
        """The voxels that carry an effect on `rois`: the chosen share of each, nearest to its centre."""
        signal = []
        for roi in rois:
            members = np.flatnonzero(self._roi == roi)
            place = self._cells[members] * self._widths
            nearest = np.argsort(np.linalg.norm(place - place.mean(axis=0), axis=1), kind="stable")
            signal.append(members[nearest[: max(1, round(self._share * len(members)))]])
        return np.concatenate(signal)

    def roi_of(self, traits: Array) -> Array:
        return self._roi[traits]

    def roi_correlation(self) -> Array:
        rois, inside = range(len(self.roi_names)), self._roi >= 0
        with_sums = (self.covariance_with((self._roi == roi).astype(float)) for roi in rois)
        covariance = np.array([np.bincount(self._roi[inside], each[inside], len(rois)) for each in with_sums])
        sd = np.sqrt(covariance.diagonal())
        return covariance / np.outer(sd, sd)

    def exhibit(self, weights: Array) -> Exhibit:
        return Exhibit("brain_map", self.grid.volume(weights))

    def snr_ratio(self, signal: Array, noise: Array) -> dict[str, float]:
        """Q of Vounou et al. (2012, eq. 9): the mean signal-to-noise ratio of ROI averages over that of voxels.

        It is computed from the field's covariance, and estimated from the `noise` (n, q) that was drawn.
        """
        rois, counts = np.unique(self._roi[signal], return_counts=True)
        members = [(self._roi == roi).astype(float) for roi in rois]
        scale = len(self.names) / len(self.roi_names)

        def ratio(of_sums: Array, of_voxels: Array) -> float:
            return float(scale * np.sum(counts**2 / of_sums) / np.sum(1 / of_voxels))

        return {
            "q_computed": ratio(np.array([m @ self.covariance_with(m) for m in members]), self.sd[signal] ** 2),
            "q_simulated": ratio(np.array([np.var(noise @ m) for m in members]), noise[:, signal].var(axis=0)),
        }


def _grid(settings: Voxels) -> VoxelGrid:
    if settings.atlas:
        from simstudy.io.images import read_atlas

        return read_atlas(settings.atlas, settings.millimetres)
    shape = (settings.width,) * 3
    blocks = np.indices(shape).reshape(3, -1) // settings.roi_width
    roi = np.unique(blocks, axis=1, return_inverse=True)[1].ravel()
    names = [f"roi{number}" for number in range(1, roi.max() + 2)]
    mm = settings.millimetres
    return VoxelGrid(np.ones(shape, bool), np.diag([mm, mm, mm, 1.0]), roi, names)


def _kernel(size: int, sigma: float) -> Array:
    """Gaussian smoothing along one axis. Its rows have unit norm, so it keeps the variance at the edges too."""
    kernel = np.exp(-0.5 * ((np.arange(size)[:, None] - np.arange(size)) / sigma) ** 2)
    kernel[kernel < 1e-12] = 0  # subnormal numbers are slow
    return kernel / np.linalg.norm(kernel, axis=1, keepdims=True)


def _smooth(images: Array, kernels: list[Array]) -> Array:
    """(n, x, y, z), with a matrix applied along each spatial axis."""
    n, x, _, z = images.shape
    along_z = (images.reshape(-1, z) @ kernels[2].T).reshape(images.shape)
    return (kernels[0] @ (kernels[1] @ along_z).reshape(n, x, -1)).reshape(images.shape)
