"""NIfTI images: masks, atlases and the subjects' voxels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.data import Array, VoxelGrid
from simstudy.io.tables.cells import reading
from simstudy.settings import InputError


def read_atlas(path: Path, millimetres: float | None = None) -> VoxelGrid:
    """The voxels with a label above 0, thinned to a spacing of about `millimetres`. ROI 17 is named roi17."""
    image = open_image(path)
    return voxel_grid(image, None, path, millimetres)


def open_image(path: Path) -> Any:
    """A 3-D or 4-D image whose voxels are not yet read."""
    import nibabel

    with reading(path, nibabel.filebasedimages.ImageFileError, nibabel.spatialimages.HeaderDataError):
        image: Any = nibabel.load(path)
        if isinstance(image, nibabel.Nifti1Image):  # or each volume of a gzipped file is sought from the start
            image = nibabel.load(path, keep_file_open=True)
    if len(getattr(image, "shape", ())) not in (3, 4):
        raise InputError(f"{path}: not a 3-D or 4-D image")
    return image


def voxel_grid(like: Any, mask: Path | None, atlas: Path | None, millimetres: float | None = None) -> VoxelGrid:
    """The voxels of the image `like` that lie in the mask or, without one, in the atlas."""
    spacing = np.linalg.norm(like.affine[:3, :3], axis=0)
    steps = np.maximum(np.round((millimetres or 0) / spacing), 1).astype(int)
    shape = tuple(np.ceil(like.shape[:3] / steps).astype(int))
    affine = like.affine @ np.diag([*steps, 1])
    labels = _on_grid(atlas, shape, affine) if atlas else np.zeros(shape)
    if np.abs(labels - labels.round()).max() > 1e-3:
        raise InputError(f"{atlas}: an atlas must hold whole-number labels")
    labels = labels.round().astype(int)
    inside = _on_grid(mask, shape, affine) > 0 if mask else labels > 0
    if not inside.any():
        raise InputError(f"{mask or atlas}: marks no voxel of the image")
    if not atlas:
        return VoxelGrid(inside, affine)
    labels = labels[inside]
    present = np.unique(labels[labels > 0])
    roi = np.where(labels > 0, np.searchsorted(present, labels), -1)
    return VoxelGrid(inside, affine, roi, [f"roi{label}" for label in present])


def volume_count(image: Any) -> int:
    return int(image.shape[3]) if len(image.shape) == 4 else 1


def masked_volumes(path: Path, grid: VoxelGrid) -> Iterator[Array]:
    """Each volume's values (q,) at the voxels of `grid`, which must be voxels of the image too."""
    image = open_image(path)
    to_image = np.linalg.solve(image.affine, grid.affine)
    place = np.argwhere(grid.mask) @ to_image[:3, :3].T + to_image[:3, 3]
    cells = place.round().astype(int)
    if np.abs(place - cells).max() > 0.01 or cells.min() < 0 or (cells >= image.shape[:3]).any():
        raise InputError(f"{path}: its voxels do not line up with those of the first image; register them to one grid")
    for volume in range(volume_count(image)):
        with reading(path, ValueError):
            values = image.dataobj[..., volume] if len(image.shape) == 4 else np.asarray(image.dataobj)
        yield values[tuple(cells.T)]


def _on_grid(path: Path, shape: tuple[int, ...], affine: Array) -> Array:
    """A single volume at the nearest voxels to another grid; 0 outside it and for NaN."""
    from scipy.ndimage import affine_transform

    image = open_image(path)
    if volume_count(image) > 1:
        raise InputError(f"{path}: a mask or atlas must be one volume, but this has {volume_count(image)}")
    with reading(path, ValueError):
        values = np.nan_to_num(np.asarray(image.dataobj, np.float64).reshape(image.shape[:3]))
    to_image = np.linalg.solve(image.affine, affine)
    return affine_transform(values, to_image, output_shape=shape, order=0, mode="grid-constant")
