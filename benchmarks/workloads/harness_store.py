"""Start-up and report of large stored studies. Their stores are copies of one computed block, to save the time."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import Row
from benchmarks.workloads.harness import in_new_process, one_snp_study
from simstudy import api
from simstudy.config.grid import Grid
from simstudy.io.folder import claim_folder
from simstudy.store.blocks import Shelf
from simstudy.study.request import request

_BLOCK = 1000


def fill(study: Path, out: Path, blocks: dict[bool, pa.Table]) -> None:
    """Store every replicate that the study wants. `blocks` has one for the twins, and one for the rest."""
    claim_folder(out, "run")
    for scenario in Grid(study, {}).study().scenarios:
        for series in request(scenario, scenario.settings.replicates)[0]:
            block = blocks[series.twin]
            for key, count in series.wanted.items():
                shelf = Shelf(out, series.key, key)
                for first in range(0, count, _BLOCK) if shelf.missing(0, 1)[0] else ():
                    numbers = pc.add(block["replicate"], pa.scalar(first, pa.int32()))
                    shelf.put(block.set_column(0, "replicate", numbers))


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "computed"
        small = api.run(one_snp_study(out.parent, replicates=_BLOCK, adjusted=True), {"out": out}, page=False)
        record, power = small.manifest.scenarios[0], small.summary.set_index("measure").estimate["power"]
        blocks = {
            is_twin: series.shelf(out, "mulm").read(_BLOCK).combine_chunks()
            for is_twin, series in ((False, record.series), (True, record.twin))
        }
        grid = [{"parameters.slope": number / 200} for number in range(1, 201)]
        for workload, limit, keys in (
            ("a million stored replicates, and as many of the twin", " (limit 2,000 MB)", {"replicates": 1_000_000}),
            ("200 stored scenarios of 1,000 replicates", "", {"replicates": _BLOCK, "scenarios": grid}),
        ):
            study, out = one_snp_study(out.parent, adjusted=True, **keys), out.with_name(str(keys["replicates"]))
            fill(study, out, blocks)
            seconds, peak = in_new_process(study, page=True, out=out)
            summary = pd.read_csv(out / "summary.csv").query("measure == 'power'")
            assert np.allclose(summary.estimate, power) and (summary.replicates == keys["replicates"]).all()
            yield Row(f"harness: start and report of {workload}", seconds, note=f"peak {peak:,.0f} MB{limit}")
