"""One replicate of a scenario, as files."""

import json
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt
from threadpoolctl import threadpool_limits

from simstudy.cache import checksum, write_atomically
from simstudy.data import Sample, Truth
from simstudy.io import export
from simstudy.io.folder import claim_folder
from simstudy.io.provenance import FORMAT_VERSION, versions
from simstudy.settings import Settings
from simstudy.simulate.designs.imaging import Imaging
from simstudy.study.replicate import draw
from simstudy.study.scenario import Scenario
from simstudy.study.series import series_of


class DataSetSettings(Settings):
    replicate: NonNegativeInt = 0


def draw_data_set(scenario: Scenario, replicate: int) -> tuple[Sample, Truth]:
    """The data that a run of the scenario gives its methods in this replicate."""
    with threadpool_limits(1):
        return draw(series_of(scenario), replicate)


def write_data_set(scenario: Scenario, replicate: int, sample: Sample, truth: Truth, out: Path) -> None:
    design, graphs = scenario.design, None
    claim_folder(out, "simulate")
    if sample.traits.kind == "networks" and isinstance(design, Imaging):
        from simstudy.numerics.graphical_lasso import graphical_lasso

        links = ~np.eye(len(sample.traits.names), dtype=bool)
        graphs = np.array(
            [(graphical_lasso(each, design.traits.networks.rho) != 0) & links for each in sample.traits.values]
        )
    for name in export.possible_files():
        (out / name).unlink(missing_ok=True)
    counted = sample.genotypes.read(slice(1)).dtype.kind == "i"
    (export.write_plink if counted else export.write_counts)(sample, out)
    export.write_traits(sample, out, None if graphs is None else {"graph": graphs})
    export.write_truth(sample, truth, out)
    provenance = {
        "format_version": FORMAT_VERSION,
        "seed": scenario.settings.seed,
        "replicate": replicate,
        "settings": design.model_dump(mode="json", by_alias=True),
        "versions": versions(),
        "inputs": [{"file": path.name, "sha256": checksum(path)} for path in design.files()],
        "prevalence": sample.prevalence,
        "achieved": dict(truth.achieved),
    }
    write_atomically(out / "provenance.json", json.dumps(provenance, indent=1) + "\n")
