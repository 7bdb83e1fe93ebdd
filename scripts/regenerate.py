"""Run every bundled study into results/. Finished replicates are kept, so it can be interrupted and repeated."""

import argparse
import sys
import time
from pathlib import Path

from simstudy import api
from simstudy.cli import main

RESULTS = Path(__file__).parents[1] / "results"
ON_HAPMAP = ("engine_validation", "head_to_head_hapmap")
ON_VOLUMES = "real_traits_level"
VOLUMES = (
    "traits.columns=[Left-Hippocampus,Left-Lateral-Ventricle,CSF,5th-Ventricle]",
    "traits.noise=reference,skewed,heavy",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hapmap", metavar="PANEL", help=f"founders.path for {' and '.join(ON_HAPMAP)}")
    parser.add_argument("--aseg", metavar="TABLE", help=f"FreeSurfer's subcortical volumes, for {ON_VOLUMES}")
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="by default all")
    options = parser.parse_args()
    studies = options.studies or list(api.catalogue()["studies"])
    if not options.hapmap and set(studies) & set(ON_HAPMAP):
        parser.error("name a chromosome 19 panel with --hapmap, such as hapmap3:19 after `simstudy fetch hapmap3`")
    if not options.aseg and ON_VOLUMES in studies:
        parser.error("name a table of subcortical volumes with --aseg")
    inputs = {study: [f"founders.path={options.hapmap}"] for study in ON_HAPMAP}
    inputs[ON_VOLUMES] = [f"traits.reference={options.aseg}", *VOLUMES]
    worst = 0
    for study in studies:
        start = time.monotonic()
        worst = max(worst, main(["run", study, f"out={RESULTS / study}", *inputs.get(study, [])]))
        print(f"{study} took {time.monotonic() - start:.0f} s", flush=True)
    sys.exit(worst)
