"""All of HapMap 3's chromosome 19 evolved to 100,000 people, in a fresh process, with its peak memory."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import ONE_THREAD, Row
from simstudy.simulate.evolution import EvolutionSettings
from simstudy.simulate.founders import FounderSettings
from simstudy.simulate.population import evolve_population

CHECKOUT = Path(__file__).parents[2]
PANEL = CHECKOUT.parent / "shared" / "data" / "founders" / "hm3r2_chr19_5pop.hap.gz"
LIMIT_GB = 4


def run() -> Iterator[Row]:
    if not PANEL.exists():
        print(f"Skipped the whole chromosome: needs {PANEL}")
        return
    done = subprocess.run(
        [sys.executable, "-m", __name__], cwd=CHECKOUT, env=ONE_THREAD, check=True, stdout=subprocess.PIPE
    )
    snps, generations, seconds, gigabytes = json.loads(done.stdout)
    assert gigabytes < LIMIT_GB, gigabytes
    workload = f"Read {snps:,} SNPs of chromosome 19 and evolve them to 100,000 people in {generations} generations"
    yield Row(workload, seconds, note=f"Peak memory {gigabytes:.2f} GB (limit {LIMIT_GB} GB)")


if __name__ == "__main__":
    start = time.process_time()
    founders = FounderSettings(path=PANEL, snps=None, maf=0)
    evolution = EvolutionSettings(size=100_000, generations=500, growth="linear", migration=1e-3)
    population = evolve_population(founders, evolution, np.random.default_rng(0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    evolved = len(population.snps) + int(population.achieved["snps_lost"])
    print(json.dumps([evolved, population.generations, time.process_time() - start, peak / 1e9]))
