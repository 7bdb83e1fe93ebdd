"""Strata of exchangeable subjects: ancestry groups found in principal components, and crossed with sites."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from simstudy.data import Array

LEAST_SIZE = 5
_MOST_GROUPS = 16
_SUBJECTS_PER_STRATUM = 10  # with fewer on average, permutations keep over a tenth of a real effect
_NOT_NORMAL = 1.8692  # the Anderson-Darling statistic at a level of 1e-4


class _Split(NamedTuple):
    evidence: float
    upper: Array  # the subjects on one side


def component_columns(names: Sequence[str]) -> list[int]:
    """The covariates that are named as principal components, such as PC1 or pc_02."""
    return [column for column, name in enumerate(names) if re.fullmatch(r"pc_?\d+", name, re.IGNORECASE)]


def ancestry_groups(components: Array) -> Array:
    """(n,) each subject's group, from principal components (n, k).

    In one population, a component is a sum over many SNPs, and so is normal. A group is split in two for as long as
    some component is not normal in it, as in G-means (Hamerly and Elkan 2003). That also cuts a cline into steps.
    """
    group = np.zeros(len(components), np.intp)
    splits = [_best_split(components, np.arange(len(group)))]
    while len(splits) < _MOST_GROUPS:
        parent = int(np.argmax([split.evidence for split in splits]))
        if splits[parent].evidence < _NOT_NORMAL:
            break
        group[splits[parent].upper] = len(splits)
        splits.append(_best_split(components, splits[parent].upper))
        splits[parent] = _best_split(components, np.flatnonzero(group == parent))
    return group


def crossed(sites: Array, groups: Array) -> tuple[Array, int]:
    """The strata (n,) of each site and ancestry group, numbered from 0, and how many subjects were pooled.

    If the strata are so many that permutations would lose power, each group's small ones are pooled across sites.
    """
    cells = np.column_stack([groups, np.unique(sites, return_inverse=True)[1]])
    _, strata, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    strata = strata.ravel()
    if len(sizes) * _SUBJECTS_PER_STRATUM <= len(strata):
        return strata, 0
    small = sizes[strata] < LEAST_SIZE
    cells[small, 1] = -1
    return np.unique(cells, axis=0, return_inverse=True)[1].ravel(), int(small.sum())


def _best_split(components: Array, members: Array) -> _Split:
    """Along the component that is least normal among `members`, where that leaves the least sum of squares."""
    n = len(members)
    values = components[members]
    values = values[:, np.ptp(values, axis=0) > 0]
    if n < 2 * LEAST_SIZE or not values.shape[1]:
        return _Split(0, members[:0])
    ordered = np.sort((values - values.mean(axis=0)) / values.std(axis=0, ddof=1), axis=0)
    weights = (2 * np.arange(n) + 1) / n
    anderson_darling = -n - weights @ (log_ndtr(ordered) + log_ndtr(-ordered[::-1]))
    column = anderson_darling.argmax()
    below = np.arange(LEAST_SIZE, n - LEAST_SIZE + 1)
    between = np.cumsum(ordered[:, column])[below - 1] ** 2 / (below * (n - below))
    order = np.argsort(values[:, column], kind="stable")
    return _Split(anderson_darling[column] * (1 + 0.75 / n + 2.25 / n**2), members[order[below[between.argmax()] :]])
