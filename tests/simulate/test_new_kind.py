"""A kind of trait is one new file."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy.settings import InputError, checked
from simstudy.simulate.designs.imaging import Imaging

DESIGN = ["traits.rois=4", "evolution.size=600", "evolution.generations=2", "founders.snps=100", "effect.size=0.1"]
KEYS = """
from simstudy.simulate.designs.imaging import Imaging
from simstudy.source import code_key
for kind in ("toy", "vectors"):
    print(code_key(Imaging.__module__), Imaging(traits={"kind": kind}).fingerprint())
"""


@pytest.fixture
def python(package_copy):
    """Runs Python on a copy of the package that has one more file."""
    package, run = package_copy
    shutil.copy(Path(__file__).with_name("toy_kind.py"), package / "simulate" / "traits" / "toy.py")
    return run


def test_a_new_kind_runs_in_a_study_and_is_written_as_files(python, tmp_path):
    """The mean of the toy's hemispheres is the vector trait, so the two kinds must give the same results."""
    (tmp_path / "study.yaml").write_text("methods: [mulm]\nreplicates: 10\n")
    python("-m", "simstudy", "run", "study.yaml", *DESIGN, "traits.kind=toy,vectors", "out=run")
    summary = pd.read_csv(tmp_path / "run" / "summary.csv")
    toy, vectors = (summary[summary["traits.kind"] == kind].estimate.to_numpy() for kind in ("toy", "vectors"))
    assert np.nanmax(toy) > 0
    np.testing.assert_allclose(toy, vectors)
    assert "in two hemispheres" in (tmp_path / "run" / "report.html").read_text()

    python("-m", "simstudy", "simulate", *DESIGN, "traits.kind=toy", "traits.toy.asymmetry=3", "out=data")
    values = np.load(tmp_path / "data" / "hemispheres.npz")["values"]
    assert values.shape == (200, 2, 4)
    np.testing.assert_allclose(values[:, 0] - values[:, 1], 3)


def test_editing_a_kind_changes_the_keys_of_that_kind_alone(python, tmp_path):
    toy, vectors = python("-c", KEYS).splitlines()
    file = tmp_path / "copy" / "simstudy" / "simulate" / "traits" / "toy.py"
    file.write_text(file.read_text().replace("/ 2", "/ 3"))
    edited_toy, edited_vectors = python("-c", KEYS).splitlines()
    assert edited_toy != toy
    assert edited_vectors == vectors


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match=r"traits\.kind: no kind of trait is named voxel; did you mean voxels"):
        checked(Imaging, {"traits": {"kind": "voxel"}})
