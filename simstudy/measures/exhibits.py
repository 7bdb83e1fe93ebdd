"""A replicate's named arrays as bytes, for the store."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.data import Exhibit


def pack(exhibits: Mapping[str, Exhibit]) -> bytes:
    """Exhibits as an .npz file with the entries `kind/values/name` and `kind/labels/name`."""
    arrays: dict[str, Any] = {}
    for name, exhibit in exhibits.items():
        arrays[f"{exhibit.kind}/values/{name}"] = exhibit.values
        if exhibit.labels is not None:
            arrays[f"{exhibit.kind}/labels/{name}"] = exhibit.labels
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> dict[str, Exhibit]:
    """The inverse of `pack`."""
    with np.load(io.BytesIO(packed)) as arrays:
        entries = [key.split("/", 2) for key in arrays]
        return {
            name: Exhibit(kind, arrays[f"{kind}/values/{name}"], arrays.get(f"{kind}/labels/{name}"))
            for kind, part, name in entries
            if part == "values"
        }
