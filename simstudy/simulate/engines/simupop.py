"""simuPOP (Peng and Kimmel 2005) as an engine. It is optional, and runs as a worker under any Python that has it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError
from simstudy.simulate.evolution import RegionPlan

WORKER = Path(__file__).with_name("simupop_worker.py")
INSTALL = (
    "run `micromamba create -p ./simupop -c conda-forge simupop numpy` and set evolution.python=simupop/bin/python"
)


def evolve(
    founders: Sequence[Array], plans: Sequence[RegionPlan], python: str | None, rng: np.random.Generator
) -> list[Array]:
    """The last generation's packed haplotypes in each region, from the founders'."""
    return [result["haplotypes"] for result in run_worker(founders, plans, python, rng)]


def run_worker(
    founders: Sequence[Array], plans: Sequence[RegionPlan], python: str | None, rng: np.random.Generator
) -> list[dict[str, Array]]:
    """Each region's `haplotypes`, and the CPU `seconds` that simuPOP took to evolve and hand over them."""
    interpreter = Path(python or os.environ.get("SIMUPOP_PYTHON") or sys.executable).expanduser()
    with tempfile.TemporaryDirectory() as folder:
        jobs = [Path(folder) / f"{index}.npz" for index in range(len(plans))]
        for job, haplotypes, plan in zip(jobs, founders, plans, strict=True):
            np.savez(job, founders=haplotypes, seed=rng.integers(1, 2**31), **vars(plan))  # 0 would mean any seed
        try:
            done = subprocess.run([interpreter, WORKER, *jobs], capture_output=True, text=True)
        except OSError as error:
            raise InputError(f"evolution.python: {interpreter}: {error.strerror}; {INSTALL}") from error
        if done.returncode:
            cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
            if cause.startswith("ModuleNotFoundError"):
                raise InputError(f"evolution.engine: {interpreter} lacks simuPOP or numpy; {INSTALL}")
            raise InputError(f"evolution.engine: simuPOP failed under {interpreter}: {cause}")
        return [dict(np.load(f"{job}.out.npz")) for job in jobs]
