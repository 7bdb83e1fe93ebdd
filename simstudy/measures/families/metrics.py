"""The numbers that a method reports about its own fit, averaged over replicates."""

import re
from collections.abc import Iterable, Sequence

from simstudy.measures.estimate import Estimate, mean
from simstudy.measures.measure import Measure, Record, StoredRow, Trial, View

PREFIX = "metric."
_AT_VISIT = re.compile(r"(.+)_visit_(\d+)")


def _metrics(trial: Trial) -> StoredRow:
    return {PREFIX + name: float(value) for name, value in trial.findings.metrics.items()}


class Metric(Measure):
    """The measure of one metric. The nameless one stands for all that a method gives."""

    keeps = (Record(_metrics, {}, each_unit=False),)
    each_unit = is_rate = False
    is_paired = leaves_out_failures = True

    def __init__(self, metric: str = "", taken: Iterable[str] = ()) -> None:
        self.name = f"own_{metric}" if metric in taken else metric
        self.words, self._column = self.name.replace("_", " "), PREFIX + metric
        if match := _AT_VISIT.fullmatch(self.name):
            self.visit = match[1], int(match[2])

    def instances(self, view: View, taken: Iterable[str]) -> Sequence[Measure]:
        return [Metric(name, taken) for name in view.rows.names(PREFIX)]

    def estimate(self, view: View, alpha: None) -> Estimate:
        return mean(view.rows.column(self._column))


MEASURES = [Metric()]
PLACE = 50
