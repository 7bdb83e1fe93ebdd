"""Power and error at a level for each unit, which is corrected for the method's traits and never for the SNPs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from simstudy.data import NULL, Array
from simstudy.measures.estimate import Estimate, rate
from simstudy.measures.families.error_rates import DISCOVERIES
from simstudy.measures.families.ranking import RANKS
from simstudy.measures.intervals import Counts, counted_rate
from simstudy.measures.measure import NUMBERS, Measure, Record, StoredRow, Trial, View
from simstudy.measures.replicates import Replicates
from simstudy.measures.tail.splitting import evidence_of
from simstudy.measures.tail.stored import NullTail
from simstudy.measures.tail.threshold import tail_threshold
from simstudy.numerics.jit import jit

LISTED_BELOW = 1e-3  # null units' p-values are kept up to here, and only counted above
_DISAGREEMENT = 3.5  # standard errors between splitting and counting at which an assumed null is given up


def _unit_p_values(trial: Trial) -> StoredRow:
    p_values = trial.evidence.p_values
    if p_values is None:
        return {}
    values = np.ascontiguousarray(p_values.value, float)
    targets = trial.targets
    signals, rejected, least = _by_unit(
        values, p_values.per_unit, targets.labels, targets.members, targets.starts, trial.levels
    )
    floor = trial.findings.p_floor
    return {"signal_unit_p": signals, "units_rejected": rejected, "small_null_p": least, "p_floor": floor}


@jit
def _by_unit(
    p_value: Array, per_unit: int, labels: Array, members: Array, starts: Array, levels: Array
) -> tuple[Array, Array, Array]:
    """Of p-values times `per_unit`: each signal's least, the null units' count at each level, and their smallest."""
    signals = np.full(len(starts) - 1, np.inf)
    for signal in range(len(signals)):
        for place in range(starts[signal], starts[signal + 1]):
            if p_value[members[place]] * per_unit < signals[signal]:
                signals[signal] = p_value[members[place]] * per_unit
    rejected, small, count = np.zeros(len(levels)), np.empty(len(labels)), 0
    for unit in range(len(labels)):
        corrected = p_value[unit] * per_unit
        if labels[unit] == NULL and corrected <= levels[0]:
            for index in range(len(levels)):
                rejected[index] += corrected <= levels[index]
            if corrected <= LISTED_BELOW:
                small[count] = corrected
                count += 1
    return signals, rejected, small[:count].copy()


UNIT_P_VALUES = Record(
    _unit_p_values,
    {"signal_unit_p": NUMBERS, "units_rejected": NUMBERS, "small_null_p": NUMBERS, "p_floor": pa.float64()},
    of_twin=("units_rejected", "small_null_p", "p_floor"),
)


def _reaches(rows: Replicates | None, level: float) -> bool:
    """Whether the rows have p-values that can be as small as `level`, as those from permutations may not."""
    return rows is not None and rows.has("p_floor") and np.nanmax(rows.column("p_floor")) <= level


def _null_units(rows: Replicates) -> Array:
    return rows.column("null_tests", 0) / rows.column("tests_per_unit", 1)


def counted(rows: Replicates, levels: Sequence[float], level: float) -> Estimate:
    """The share of null units that are significant at `level`, which is one of `levels` or at most LISTED_BELOW."""
    units = _null_units(rows)
    commoner = [Counts(rows.at_level("units_rejected", levels, each), units) for each in levels[::-1] if each >= level]
    if level in levels:
        return counted_rate(commoner[0], commoner[1:])
    p_values, places = rows.flat("small_null_p")
    return counted_rate(Counts(np.bincount(places, p_values <= level, len(rows)), units), commoner)


@lru_cache(maxsize=1)
def split_tail(view: View) -> tuple[NullTail | None, str]:
    """The null distribution by splitting; or None and the reason, if there is one."""
    rows = view.tail
    if not rows:
        return None, view.obstacle
    if rows.failed.all():
        return None, "it failed on the simulated null SNPs"
    tail = NullTail.by_splitting(rows)
    if rows.column("assumed", 0).any():
        if not view.null:
            return None, "without the null twin, nothing checks that the generator's SNPs are independent"
        if tail.of_p_values and _contradicted(tail, view.null, view.levels):
            return None, "the generator's null SNPs do not behave like independent ones"
    return tail, ""


def _contradicted(tail: NullTail, null: Replicates, levels: Sequence[float]) -> bool:
    if not null.has("units_rejected"):
        return False
    for level in levels:
        by_splitting, by_counting = tail.rate(level), counted(null, levels, level)
        assert by_counting.interval
        lower, upper = by_counting.interval
        reach = by_counting.value - lower if by_splitting.value < by_counting.value else upper - by_counting.value
        if abs(by_splitting.value - by_counting.value) > _DISAGREEMENT * np.hypot(reach / 1.96, by_splitting.mcse):
            return True
    return False


def _counted_tail(rows: Replicates) -> NullTail:
    p_values, places = rows.flat("small_null_p")
    return NullTail(evidence_of(p_values), 1 / _null_units(rows)[places], places, len(rows), of_p_values=True)


class GenomeWide(Measure):
    keeps = (UNIT_P_VALUES, DISCOVERIES, RANKS)
    scale = "for each SNP or gene, corrected for its traits"
    level_name = "a level of"

    def levels(self, view: View) -> Sequence[float]:
        return view.genome_wide


class GenomeWideError(GenomeWide):
    name = "genome_wide_type1"
    words = "genome-wide Type I error"
    meaning = "the chance that a null SNP or gene is significant"
    topic = "Error rates"
    bounded_by_alpha = needs_twin = True
    headline_rank = 6

    def source(self, view: View) -> Replicates | None:
        return view.tail if split_tail(view)[0] else view.null

    def estimate(self, view: View, alpha: float) -> Estimate | None:
        tail, obstacle = split_tail(view)
        if tail:
            assert view.tail
            assumed = ", with SNPs taken as independent of the subjects" if view.tail.column("assumed", 0).any() else ""
            return replace(tail.rate(alpha), basis=f"splitting{assumed}") if tail.of_p_values else None
        if not view.null or not _reaches(view.null, alpha):
            return None
        basis = f"counting, since {obstacle}" if obstacle else "counting"
        return replace(counted(view.null, view.levels, alpha), basis=basis)


GENOME_WIDE_TYPE1 = GenomeWideError()


class GenomeWidePower(GenomeWide):
    name = "genome_wide_power"
    words = "genome-wide power"
    meaning = "the share of signals that are significant by the method's own p-values"
    topic = "Power"
    larger_is_better = is_paired = has_curves = sets_replicates = True
    rests_on = GENOME_WIDE_TYPE1
    headline_rank = 2

    def estimate(self, view: View, alpha: float) -> Estimate | None:
        p_values, places = view.rows.flat("signal_unit_p")
        if not len(p_values) or not _reaches(view.rows, alpha):
            return None
        return rate(view.rows.per_signal(p_values <= alpha, places))


class GenomeWideAdjustedPower(GenomeWide):
    name = "genome_wide_adjusted_power"
    words = "size-adjusted genome-wide power"
    meaning = "the share of signals beyond the value that a null SNP or gene exceeds with just that chance"
    topic = "Power"
    larger_is_better = is_paired = has_curves = needs_twin = True
    headline_rank = 1

    def estimate(self, view: View, alpha: float) -> Estimate | None:
        tail = split_tail(view)[0]
        if tail is None and view.twin and _reaches(view.twin, alpha):
            tail = _counted_tail(view.twin)
        if tail is None:
            return None
        values, places = view.rows.flat("signal_unit_p" if tail.of_p_values else "signal_score")
        if not len(values) or not (threshold := tail_threshold(tail, alpha)):
            return None
        values = evidence_of(values) if tail.of_p_values else values
        return threshold.power(view.rows, values.astype(tail.values.dtype), places)


def error_curve(view: View) -> list[tuple[float, Estimate]]:
    """The error rate from 0.05 down to the lowest level, or as far as the counts expect an event."""
    deepest = min(*view.genome_wide, 5e-8)
    powers = [5 * 10.0**-power for power in range(4, int(np.ceil(-np.log10(deepest / 5))) + 1)]
    levels = sorted({*view.levels, *(float(f"{each:.0e}") for each in powers), *view.genome_wide}, reverse=True)
    points = [(level, GENOME_WIDE_TYPE1.estimate(view, level)) for level in levels if level >= deepest]
    return [(level, found) for level, found in points if found and (not found.tests or level * found.tests >= 1)]


GENOME_WIDE_POWER, GENOME_WIDE_ADJUSTED_POWER = GenomeWidePower(), GenomeWideAdjustedPower()
MEASURES = [GENOME_WIDE_TYPE1, GENOME_WIDE_POWER, GENOME_WIDE_ADJUSTED_POWER]
PLACE = 25
