"""How a scan's p-values compare with the uniform distribution: the Q-Q curve and the inflation factor."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from simstudy.data import Array, Findings, Genes, Genotypes, Sample
from simstudy.methods.adapters import apply
from simstudy.methods.method import Method

_SAMPLED_TESTS, _SAMPLED_CALLS = 200_000, 2**25
_POINTS = 1000


@dataclass(frozen=True)
class Calibration:
    """Expected and observed p-values (k,) at some of the ranks, with every one of the smallest."""

    expected: Array
    observed: Array
    tests: int
    inflation: float  # the median chi-square statistic over its expectation
    sampled: bool  # whether the median and the bulk of the curve come from an even sample of the units


def calibrate(method: Method, sample: Sample, findings: Findings, rng: np.random.Generator) -> Calibration | None:
    """Over every test of the scan, and never only each unit's best. None for a method without p-values."""
    if findings.p_value is None:
        return None
    single = findings.tests is None and findings.tests_per_unit == 1
    tail = findings.p_value if single else findings.tests.p_value if findings.tests else np.empty(0)
    tail = np.sort(tail[~np.isnan(tail)])
    sampled = not single and method.keep_below < 1
    tests, bulk = len(tail), tail
    if sampled:
        tests = int(np.count_nonzero(findings.p_value >= 0)) * findings.tests_per_unit
        everything = method.model_copy(update={"keep_below": 1.0, "permutations": 0})
        listed = apply(everything, _some_units(sample, findings), rng).tests
        bulk = np.sort(listed.p_value) if listed else np.empty(0)
    if not len(bulk):
        return None
    ranks = np.unique(np.concatenate([np.geomspace(1, tests, _POINTS), np.arange(1, min(tests, _POINTS))]).round())
    expected = (ranks - 0.5) / tests
    observed = bulk[(expected * len(bulk)).astype(int)]
    observed[ranks > len(tail)] = np.maximum(observed[ranks > len(tail)], method.keep_below)
    observed[ranks <= len(tail)] = tail[ranks[ranks <= len(tail)].astype(int) - 1]
    return Calibration(expected, observed, tests, float(chdtri(1, np.median(bulk)) / chdtri(1, 0.5)), sampled)


def _some_units(sample: Sample, findings: Findings) -> Sample:
    """Evenly spaced SNPs or genes, out of those that were tested."""
    tested = np.flatnonzero(~np.isnan(findings.score))
    count = min(len(tested), max(_SAMPLED_TESTS // findings.tests_per_unit, 200), _SAMPLED_CALLS // len(sample) + 1)
    units = tested[np.arange(count) * len(tested) // count]
    if findings.unit == "gene" and sample.genes is not None:
        return replace(sample, genes=Genes(sample.genes.name[units], [sample.genes.members[unit] for unit in units]))
    return replace(sample, genotypes=Genotypes(sample.genotypes.read(units), sample.genotypes.snps[units]), genes=None)
