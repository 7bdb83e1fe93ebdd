"""Run methods on a user's files, and write the results."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simstudy.analysis.quantiles import Calibration, calibrate
from simstudy.analysis.results import listed_tests, pairs_table, results_table
from simstudy.cache import checksum, write_atomically
from simstudy.cohort.assembly import HELD_CALLS, Cohort, Matched, build_cohort, match_files
from simstudy.cohort.quality import MOST_MARKERS
from simstudy.cohort.settings import AnalysisSettings
from simstudy.data import Findings, Sample, Tests
from simstudy.io.folder import claim_folder
from simstudy.io.memory import require_memory
from simstudy.io.provenance import FORMAT_VERSION, versions
from simstudy.io.tables.writer import write_table
from simstudy.methods.adapters import adapt, apply, check, describe
from simstudy.methods.method import Method
from simstudy.settings import FitError, InputError

MOST_ROWS = 10**6  # up to this many tests of a method are all listed
_LISTED_BELOW = 1e-4  # or, with more, each unit's best and those with a smaller p-value
_SNP_BYTES = 700  # for its name, counts and rows of output


@dataclass(frozen=True)
class Outcome:
    """One method's part of an analysis."""

    method: Method
    given: str  # what it received, in words
    traits: Sequence[str]
    findings: Findings
    tests: Tests  # those that `rows` lists
    rows: pd.DataFrame
    listed_below: float  # 1 if every test is listed
    calibration: Calibration | None


@dataclass(frozen=True)
class Analysis:
    """`results` is results.csv. `failures` gives the cause for each method that had no answer."""

    settings: AnalysisSettings
    seed: int
    cohort: Cohort
    outcomes: dict[str, Outcome]
    failures: dict[str, str]
    results: pd.DataFrame
    pairs: pd.DataFrame


def analyze(settings: AnalysisSettings, methods: Mapping[str, Method], out: Path, seed: int, workers: int) -> Analysis:
    """Run each method in turn, with `workers` threads for linear algebra, and write the tables and the provenance."""
    claim_folder(out)
    with threadpool_limits(workers):
        matched = match_files(settings)
        for label, method in methods.items():
            _check_needs(label, method, matched, settings)
        cohort = build_cohort(matched, settings, any(method.unit == "gene" for method in methods.values()))
        for label, method in methods.items():
            try:
                check(method, cohort.sample)
            except InputError as error:
                raise InputError(f"method {label}: {error}") from None
        outcomes, failures = {}, {}
        for label, method in methods.items():
            try:
                outcomes[label] = _run(label, method, cohort.sample, seed)
            except FitError as error:
                failures[label] = str(error)
    if not outcomes:
        raise InputError("; ".join(f"method {label}: {cause}" for label, cause in failures.items()) or "no methods")

    pairs = [
        pairs_table(label, other, cohort.sample.genotypes.snps)
        for label, outcome in outcomes.items()
        for other in outcome.findings.others
        if other.unit == "pair"
    ]
    results = pd.concat([outcome.rows for outcome in outcomes.values()], ignore_index=True)
    analysis = Analysis(settings, seed, cohort, outcomes, failures, results, pd.concat(pairs or [pd.DataFrame()]))
    _write(analysis, methods, matched.paths, out)
    return analysis


def memory_needed(method: Method, n: int, p: int, trait_shape: Sequence[int], networks: bool = False) -> float:
    """Roughly the peak bytes of an analysis of n subjects and p SNPs, whose traits have `trait_shape` per subject."""
    q = trait_shape[-1]
    if networks and method.networks == "links":
        q = q * (q - 1) // 2
    tests = p * q * (500 * _listed_below(method, p * q) + 25 * (method.correction == "fdr"))
    calls = min(n * p, HELD_CALLS) + 3 * n * min(p, MOST_MARKERS) + (0 if method.streams else 10 * n * p)
    return 4e8 + _SNP_BYTES * p + tests + calls + n * (24 * math.prod(trait_shape) + 40 * q)


def _check_needs(label: str, method: Method, matched: Matched, settings: AnalysisSettings) -> None:
    """Refuse, before any genotype is examined, a method that lacks an input or cannot fit in memory."""
    for need in method.needs:
        if (matched.status if need == "status" else settings.prevalence) is None:
            raise InputError(f"method {label}: needs the disease {need} (key `{need}`)")
    (n, *shape), p = matched.traits.values.shape, int(matched.snps.in_use.sum())
    outside = len(matched.file.snps) - p  # the region
    require_memory(
        memory_needed(method, n, p, shape, matched.traits.kind == "networks") + _SNP_BYTES * outside,
        f"method {label}, on {n:,} subjects, {p:,} SNPs and {shape[-1]:,} traits,",
        "choose fewer SNPs with `region`, or fewer traits",
        settings.memory_limit,
    )


def _listed_below(method: Method, tests: int) -> float:
    """The method's own `keep_below` if the user changed it; otherwise what the number of tests allows."""
    if method.keep_below != type(method).model_fields["keep_below"].default:
        return method.keep_below
    return 1.0 if tests <= MOST_ROWS else min(_LISTED_BELOW, 10.0 ** math.floor(math.log10(MOST_ROWS / tests)))


def _run(label: str, method: Method, sample: Sample, seed: int) -> Outcome:
    traits = adapt(method, sample)[0].traits.names
    units = len(sample.genes or ()) if method.unit == "gene" else len(sample.genotypes.snps)
    below = _listed_below(method, units * len(traits))
    method = method.model_copy(update={"keep_below": below})
    rng = np.random.default_rng(seed)
    findings = apply(method, sample, rng)
    tests = listed_tests(findings, below)
    return Outcome(
        method,
        describe(method, sample),
        traits,
        findings,
        tests,
        results_table(label, findings, tests, sample, traits),
        below if findings.tests or findings.tests_per_unit > 1 else 1.0,
        calibrate(method, sample, findings, rng),
    )


def _write(analysis: Analysis, methods: Mapping[str, Method], inputs: Sequence[Path], out: Path) -> None:
    cohort = analysis.cohort
    tables = {
        "results": analysis.results,
        "subjects": cohort.subjects,
        "snps": cohort.snps,
        "relatives": cohort.relatives,
        "pairs": analysis.pairs,
    }
    for name, table in tables.items():
        if len(table):
            write_table(table, out / f"{name}.csv")
        else:  # never leave that of an earlier analysis
            (out / f"{name}.csv").unlink(missing_ok=True)
    provenance = {
        "format_version": FORMAT_VERSION,
        "seed": analysis.seed,
        "settings": analysis.settings.model_dump(mode="json"),
        "methods": {label: method.model_dump(mode="json") for label, method in methods.items()},
        "versions": versions(),
        "inputs": {str(path): checksum(path) for path in inputs},
        "analysed": dict(zip(("subjects", "SNPs"), cohort.sample.genotypes.shape, strict=True)),
        "covariates": list(cohort.sample.covariate_names),
        "excluded": cohort.steps,
        "notes": cohort.notes,
        "listed_below": {label: outcome.listed_below for label, outcome in analysis.outcomes.items()},
        "inflation": {
            label: outcome.calibration.inflation for label, outcome in analysis.outcomes.items() if outcome.calibration
        },
        "failures": analysis.failures,
    }
    write_atomically(out / "provenance.json", json.dumps(provenance, indent=2) + "\n")
