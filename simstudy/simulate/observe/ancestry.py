"""Ancestry in founders who have no labels: groups along their first principal component, hidden from the analyst."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simstudy.cache import cache_folder, digest, write_atomically
from simstudy.cohort.ancestry import ancestry_components
from simstudy.cohort.markers import FOR_ANCESTRY, MARKER_MAF, Coverage, Markers, read_markers
from simstudy.data import Array
from simstudy.io.genotypes import open_genotypes, open_panel
from simstudy.io.genotypes.calls import SEX_CHROMOSOMES
from simstudy.settings import InputError
from simstudy.simulate.founders import BUNDLED, FounderSettings, input_checksums

_MOST_GROUPS, _LEAST_PEOPLE = 5, 20  # four components can tell five groups apart


class HiddenGroups(NamedTuple):
    founders: FounderSettings  # with the groups as their populations
    position: Array  # (groups,) each one's mean on the component, scaled to run from 0 to 1


def hidden_groups(founders: FounderSettings) -> HiddenGroups | None:
    """None if the founders have labels."""
    if founders.labels or founders.populations:
        return None
    found = _groups(founders.path or (BUNDLED,), input_checksums(founders))
    if found is None:
        return None
    table, position = found
    path = cache_folder() / "ancestry" / f"{digest(table)}.tsv"
    try:
        if not (path.is_file() and path.read_bytes() == table.encode()):
            write_atomically(path, table)
    except OSError as error:
        raise InputError(f"{path.parent}: {error.strerror}; set SIMSTUDY_CACHE to a folder to write in") from error
    return HiddenGroups(founders.model_copy(update={"labels": path}), position)


@lru_cache(maxsize=2)
def _groups(paths: tuple[Path, ...], _checksums: tuple[str, ...]) -> tuple[str, Array] | None:
    """The text of a file of labels, and the groups' positions."""
    panel = open_panel(paths[0])
    if panel.populations:
        return None
    parts = [_markers(path, list(panel.people)) for path in paths]
    covered = [part.coverage for part in parts]
    megabases = None if covered[0].megabases is None else sum(each.megabases or 0 for each in covered)
    coverage = Coverage(sum(each.snps for each in covered), megabases)
    count = min(_MOST_GROUPS, len(panel.people) // _LEAST_PEOPLE)
    if count < 2 or not coverage.reaches(FOR_ANCESTRY):
        raise InputError(
            f"traits.ancestry_shift: the founders come from one population, and a component of ancestry needs "
            f"{2 * _LEAST_PEOPLE} people and common SNPs in little LD ({FOR_ANCESTRY}), but there are "
            f"{len(panel.people):,} and {coverage}; give founders.labels, or a founders.path with more"
        )
    component = ancestry_components(np.hstack([part.calls for part in parts]), 1)[0][:, 0]
    group = np.argsort(np.argsort(component, kind="stable")) * count // len(component)
    means = np.bincount(group, component) / np.bincount(group)
    lines = [f"{person}\tgroup{number + 1}\n" for person, number in zip(panel.people, group.tolist(), strict=True)]
    return "".join(["IID\tpopulation\n", *lines]), (means - means[0]) / (means[-1] - means[0])


def _markers(path: Path, people: list[str]) -> Markers:
    """The calls of `people` at common SNPs in little LD, from all along a file."""
    file = open_genotypes(path)
    row = {person: index for index, person in enumerate(file.ids.tolist())}
    if absent := [person for person in people if person not in row]:
        raise InputError(f"{path}: {absent[0]} is absent, but every file of founders.path must hold the same people")
    markers = read_markers(file, ~np.isin(file.snps.chromosome, SEX_CHROMOSOMES))
    markers = markers.of_subjects(np.array([row[person] for person in people]))
    frequency = np.maximum(markers.calls, 0).sum(axis=0) / np.maximum(2 * (markers.calls >= 0).sum(axis=0), 1)
    return markers.of_snps(np.minimum(frequency, 1 - frequency) >= MARKER_MAF)
