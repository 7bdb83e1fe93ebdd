"""Which stored failures get another try. The same seeds are used, so a fit that must fail fails again."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from simstudy.study.series import Series


def forget_failures(out: Path, many: Iterable[Series], *, every: bool) -> None:
    """Remove `every` failure, or only those of a method that never gave an answer, as for want of a package."""
    for series in many:
        for key in (*series.methods, *series.tails):
            shelf, wanted = series.shelf(out, key), series.wanted[key]
            if every or shelf.has_only_failures(wanted):
                shelf.forget(shelf.failures(wanted))
        for key, measure in series.measures.items():
            shelf, wanted = series.shelf(out, key), series.wanted[key]
            if len(unmeasured := shelf.failures(wanted)):
                shelf.forget(np.setdiff1d(unmeasured, series.shelf(out, measure.method).failures(wanted)))
