"""Relatives and ancestry, from whatever the files can tell of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simstudy.cohort.ancestry import ancestry_components, principal_components
from simstudy.cohort.kinship import related_pairs
from simstudy.cohort.markers import FOR_ANCESTRY, FOR_KINSHIP, Coverage, Markers
from simstudy.cohort.pedigree import pedigree_pairs
from simstudy.data import Array
from simstudy.io.genotypes.plink_lists import PEDIGREE_FILES, read_parents
from simstudy.io.genotypes.region import Region
from simstudy.io.tables.cells import extension
from simstudy.settings import InputError

_SUBJECTS_PER_COMPONENT, _MOST_COMPONENTS = 20, 10


def find_relatives(
    markers: Markers, ids: Array, paths: Sequence[Path], above: float, notes: list[str]
) -> tuple[Array, Array] | None:
    """The pairs (k, 2) of `ids` with a kinship over `above`, and that kinship (k,). None if nothing can tell.

    It is estimated if the markers allow, and otherwise taken from the first pedigree in `paths` that names a parent.
    """
    if markers.coverage.reaches(FOR_KINSHIP):
        return related_pairs(markers.calls, above)
    for path in paths:
        parents = read_parents(path) if extension(path) in PEDIGREE_FILES else {}
        if any(parents.values()):
            notes.append(
                f"Kinship is taken from the pedigree in {path.name}, as the SNPs are too few to estimate it. "
                "Duplicates, and relatives that it does not name, are not found."
            )
            return pedigree_pairs(parents, ids, above, path)
    return None


def find_ancestry(markers: Markers, count: int | None, region: Region | None, notes: list[str]) -> Array | None:
    """Ancestry components (n, k), `count` of them if that is given. None if the markers cannot tell."""
    n = len(markers.calls)
    enough = markers.coverage.reaches(FOR_ANCESTRY)
    if count is None and not enough:
        return None
    if count is None and n < _SUBJECTS_PER_COMPONENT:
        notes.append(f"No ancestry components are added, as there are fewer than {_SUBJECTS_PER_COMPONENT} subjects.")
        return np.empty((n, 0))
    where = ""
    if enough and not markers.coverage.reaches(FOR_KINSHIP):
        markers = markers.pruned()  # again, as the neighbours among dense SNPs are not all that LD reaches
        if region and (away := markers.away_from(region)).coverage.reaches(FOR_ANCESTRY):
            markers, where = away, " outside the region"
    m = len(markers.snps)
    if count is not None and count > min(n - 3, m):
        raise InputError(f"qc.components: {count} is too many for {n:,} subjects and {m:,} common SNPs in little LD")

    wanted = count or min(_MOST_COMPONENTS, n // _SUBJECTS_PER_COMPONENT)
    if enough:
        components, local = ancestry_components(markers.calls, wanted)
    else:
        components, local = principal_components(markers.calls, wanted)[0], np.ones(wanted, bool)
    if count is None:
        components = components[:, ~local]
    notes.append(
        f"{components.shape[1]} ancestry components, from {m:,} common SNPs in little LD{where}, are added to the "
        "covariates."
    )
    if local.any() and count is None:
        notes.append(
            f"{local.sum()} more are left out, as each follows LD in one stretch and would absorb its effects."
        )
    elif local.any():
        notes.append("The ancestry components may absorb real effects, as some rest on a short stretch of the genome.")
    return components


def unadjusted_warning(coverage: Coverage, relatives: bool, ancestry: bool) -> str:
    """What to say first, if `relatives`, `ancestry` or both could not be found."""
    gaps, needs = [], []
    if relatives:
        gaps.append("relatives are not looked for")
        needs.append(f"kinship needs {FOR_KINSHIP}, or a pedigree")
    if ancestry:
        gaps.append("ancestry is not adjusted for")
        needs.append(f"components need {FOR_ANCESTRY}")
    return (
        f"Warning: {' and '.join(gaps)}, which can give false hits. The common SNPs in little LD are {coverage}; "
        f"{'; '.join(needs)}. Give genome-wide genotypes of these subjects as `markers`."
    )
