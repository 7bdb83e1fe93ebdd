"""How often a method had no answer. Each measure is present only if it is above 0."""

import numpy as np
import pyarrow as pa

from simstudy.data import Array
from simstudy.measures.estimate import Estimate, rate
from simstudy.measures.measure import Measure, Record, StoredRow, Trial, View
from simstudy.measures.replicates import Replicates


def _failed_fits(trial: Trial) -> StoredRow:
    return {"failed_fits": trial.findings.failed_fits, "fits": trial.findings.fits}


class Shortfall(Measure):
    topic = "Failures"
    each_unit = False

    def share(self, rows: Replicates) -> Array:
        raise NotImplementedError

    def estimate(self, view: View, alpha: None) -> Estimate | None:
        share = self.share(view.rows)
        return rate(share) if (share > 0).any() else None


class FailureRate(Shortfall):
    name = "failure_rate"
    words = "failure rate"
    meaning = "the share of replicates with no answer, which count as no discovery"
    counts_failures = True

    def share(self, rows: Replicates) -> Array:
        return rows.failed


class FailedFitRate(Shortfall):
    name = "failed_fit_rate"
    words = "rate of failed fits"
    meaning = "the share of a scan's fits that failed and were left untested"
    keeps = (Record(_failed_fits, {"failed_fits": pa.int64(), "fits": pa.int64()}, each_unit=False),)

    def share(self, rows: Replicates) -> Array:
        tests, tried = rows.column("units") * rows.column("tests_per_unit", 1), rows.column("fits")
        return rows.column("failed_fits") / np.where(np.isnan(tried), tests, tried)


class NoPValueRate(Shortfall):
    name = "no_p_value_rate"
    words = "rate of missing p-values"
    meaning = "the share of replicates with scores but no p-values"

    def share(self, rows: Replicates) -> Array:
        return np.isnan(rows.column("null_tests")) & ~rows.failed & rows.has("rejected")


MEASURES = [FailureRate(), FailedFitRate(), NoPValueRate()]
PLACE = 70
