"""Case-control sampling: people are drawn until both quotas are full."""

from collections.abc import Iterable

import numpy as np

from simstudy.data import Array
from simstudy.settings import InputError

People = dict[str, Array]  # columns of equal length; "status" is 1 for a case and 0 for a control


def fill_quotas(batches: Iterable[People], cases: int, controls: int) -> tuple[People, Array]:
    """Take people from `batches`, in order, until both quotas are full.

    Returns the cohort, which is everyone up to the person who filled the last quota, and the ascending rows of it that
    form the case-control sample.
    """
    drawn: list[People] = []
    total = affected = 0
    for batch in batches:
        drawn.append(batch)
        total += len(batch["status"])
        affected += int(np.count_nonzero(batch["status"]))
        if affected >= cases and total - affected >= controls:
            break
    else:
        raise InputError(
            f"sample.n: {cases} cases and {controls} controls were asked for, "
            f"but the population holds {affected} cases and {total - affected} controls"
        )
    people = drawn[0] if len(drawn) == 1 else {key: np.concatenate([b[key] for b in drawn]) for key in drawn[0]}
    status = people["status"]
    rows = np.sort(np.concatenate([np.flatnonzero(status)[:cases], np.flatnonzero(status == 0)[:controls]]))
    return {key: column[: rows[-1] + 1] for key, column in people.items()}, rows
