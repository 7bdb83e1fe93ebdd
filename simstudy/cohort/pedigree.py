"""Close relatives, from the parents that a pedigree names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simstudy.data import Array
from simstudy.settings import InputError


def pedigree_pairs(parents: Mapping[str, Sequence[str]], ids: Array, above: float, path: Path) -> tuple[Array, Array]:
    """The pairs (k, 2) of `ids` whose expected kinship exceeds `above`, and that kinship (k,).

    Kinship is T D T' / 2. T holds the share of each person's genome that is expected from each ancestor, and D the
    variance that is new in each person, whose parents are taken as not inbred (Henderson 1976).
    """
    links = [(child, parent) for child, own in parents.items() for parent in own]
    people = pd.Index([*ids, *(name for link in links for name in link)]).unique()
    child, parent = (people.get_indexer(pd.Index(names)) for names in zip(*links, strict=True))
    from_parents = sparse.csr_array((np.full(len(links), 0.5), (child, parent)), shape=(len(people), len(people)))
    _, loop = connected_components(from_parents, connection="strong")
    if (looped := child[loop[child] == loop[parent]]).size:
        raise InputError(f"{path}: {people[looped[0]]!r} is their own ancestor; mend that, or set qc.kinship=0")

    shares = generation = sparse.csr_array(sparse.eye(len(ids), len(people)))
    while generation.nnz:
        generation = generation @ from_parents
        shares = shares + generation
    new_variance = 1 - np.bincount(child, minlength=len(people)) / 4
    kinship = sparse.tril(shares.multiply(new_variance) @ shares.T / 2, -1, "coo")
    order = np.lexsort((kinship.col, kinship.row))
    close = order[kinship.data[order] > above]
    return np.column_stack([kinship.col[close], kinship.row[close]]), kinship.data[close]
