"""The page of `simstudy analyze`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simstudy.analysis.run import ALPHA, Analysis, MethodResult
from simstudy.cohort.assembly import Cohort
from simstudy.data import Array, Sample
from simstudy.io.genotypes.calls import UNPLACED
from simstudy.io.provenance import versions
from simstudy.io.tables import listing
from simstudy.report.analysis.figures import manhattan_pictures, qq_pictures
from simstudy.report.exhibits import exhibit_pictures
from simstudy.report.page import Block, Section, file_stem, write_page
from simstudy.report.style import house_style
from simstudy.report.text import Table

_TOP = 20
_MOST_SELECTED = 200
_CORRECTIONS = {  # by the option `correction`, and whether there are permutations
    ("fwer", False): "Bonferroni",
    ("fwer", True): "permutation",
    ("fdr", False): "FDR",
    ("fdr", True): "FDR by permutation",
}
_TABLE_FILES = {"subjects": " subjects.csv lists each.", "SNPs": " snps.csv lists the biallelic ones.", "traits": ""}


def write_analysis_report(analysis: Analysis, out: Path) -> Path:
    """Write report.html, with its tables and figures, and return its path."""
    cohort, outcomes = analysis.cohort, analysis.outcomes
    hits = [table for label in outcomes for table in _hits(label, analysis)]
    software = ", ".join(f"{name} {version}" for name, version in versions().items())
    with house_style():
        sections = [
            Section("Summary", [*cohort.warnings, *_summary(analysis)]),
            Section("Quality control", [*cohort.notes, *_exclusions(cohort)]),
            Section("Manhattan and Q-Q plots", [*manhattan_pictures(outcomes, cohort.sample), *qq_pictures(outcomes)]),
            Section("Top hits", hits),
            Section("Fitted arrays", exhibit_pictures({key: each.findings.exhibits for key, each in outcomes.items()})),
            Section("Provenance", [f"Seed {analysis.seed}; {software}. provenance.json has every setting."], True),
        ]
        return write_page(out, f"Analysis of {analysis.settings.genotypes.name}", sections)


def terminal_account(analysis: Analysis) -> str:
    """What was left out and why, and the summary."""
    cohort = analysis.cohort
    excluded = [
        f"Set aside {count:,} {what}: {reason}."
        for what, steps in cohort.steps.items()
        for reason, count in steps.items()
        if count
    ]
    summary = [block.plain() if isinstance(block, Table) else str(block) for block in _summary(analysis)]
    if analysis.earlier:
        summary.append(f"The earlier results in this folder were moved to {analysis.earlier}.")
    return "\n".join([*cohort.warnings, *excluded, *cohort.notes, *summary])


def _summary(analysis: Analysis) -> list[Block]:
    sample = analysis.cohort.sample
    n, p = sample.genotypes.shape
    cases = "" if sample.status is None else f" ({sample.status.sum():,} cases)"
    blocks: list[Block] = [
        f"Analysed: {n:,} subjects{cases}, {p:,} SNPs and {len(sample.traits.names):,} traits "
        f"({listing(sample.traits.names, 8)}). Covariates: {listing(sample.covariate_names, 30) or 'none'}."
    ]
    rows = []
    for label, outcome in analysis.outcomes.items():
        findings, method = outcome.findings, outcome.method
        tested = int(np.count_nonzero(~np.isnan(findings.score)))
        correction, significant = "none: a ranking", "-"
        if findings.only_selects:
            tested = len(findings.score)
            correction, significant = "none: a selection", f"{len(outcome.rows):,} selected"
        elif findings.p_adjusted is not None:
            correction = _CORRECTIONS[method.correction, method.permutations > 0]
            significant = f"{np.count_nonzero(findings.p_adjusted <= ALPHA):,}"
        inflation = f"{outcome.calibration.inflation:.3f}" if outcome.calibration else "-"
        units = f"{tested:,} of {len(findings.score):,} {'SNP' if findings.unit == 'snp' else findings.unit}s"
        rows.append([label, outcome.given, correction, _subjects(outcome), units, significant, inflation])
        if outcome.listed_below < 1:
            blocks.append(f"For {label}, results.csv has each unit's best trait and all p <= {outcome.listed_below:g}.")
        if findings.failed_fits:
            blocks.append(f"{findings.failed_fits:,} fits of {label} failed, and are left untested.")
    blocks += [f"{label} failed: {cause}." for label, cause in analysis.failures.items()]
    caption = (
        f"The methods. A SNP or gene is significant if its adjusted p-value is at most {ALPHA:g} for some trait. "
        "A ranking gets p-values from permutations=999, for example."
    )
    header = ["method", "given", "correction", "subjects", "tested", "significant", "inflation"]
    return [*blocks, Table("methods", caption, header, rows, 3)]


def _subjects(outcome: MethodResult) -> str:
    """How many the method was given, and how many its listed tests had if that is fewer."""
    n = outcome.rows["n"]
    if (n == outcome.subjects).all():
        return f"{outcome.subjects:,}"
    each = f"{n.min():,}" if n.min() == n.max() else f"{n.min():,} to {n.max():,}"
    return f"{outcome.subjects:,} ({each} a test)"


def _exclusions(cohort: Cohort) -> list[Table]:
    n, p = cohort.sample.genotypes.shape
    kept = {"subjects": n, "SNPs": p, "traits": len(cohort.sample.traits.names)}
    named = {"subjects": cohort.subjects.rename(columns={"id": "name"}), "SNPs": cohort.snps}
    tables = []
    for what, steps in cohort.steps.items():
        left = kept[what] + sum(steps.values())
        rows = [["in the files", "", "", f"{left:,}"]]
        for reason, count in steps.items():
            left -= count
            names = named[what]["name"][named[what]["excluded"] == reason] if count and what in named else ()
            rows.append([reason, ", ".join(names[:3]), f"{count:,}", f"{left:,}"])
        caption = f"The {what} that were set aside, each under its first reason.{_TABLE_FILES[what]}"
        if steps:
            tables.append(Table(f"qc_{what.lower()}", caption, ["step", "such as", "set aside", "left"], rows, 2))
    return tables


def _hits(label: str, analysis: Analysis) -> list[Table]:
    outcome, sample = analysis.outcomes[label], analysis.cohort.sample
    tables = [_top_tests(label, outcome, sample)] if len(outcome.rows) else []
    for other in outcome.findings.others:
        if other.unit == "trait" and outcome.findings.trait is None and len(outcome.traits) > 1:
            best = _highest(other.score)
            rows: Sequence[Sequence[object]] = [[outcome.traits[at], _number(other.score[at])] for at in best]
            caption = f"{label}: the traits with the highest scores."
            tables.append(Table(file_stem("traits", label), caption, ["trait", "score"], rows))
        elif other.unit == "pair":
            pairs = analysis.pairs[analysis.pairs["method"] == label][:_TOP]
            rows = [[first, second, _number(score)] for _, first, second, score in pairs.to_numpy()]
            caption = f"{label}: the pairs of SNPs with the highest scores. pairs.csv has more."
            tables.append(Table(file_stem("pairs", label), caption, ["first", "second", "score"], rows, 2))
    if metrics := outcome.findings.metrics:
        rows = [[name, _number(value)] for name, value in metrics.items()]
        tables.append(Table(file_stem("fit", label), f"{label}: measures of its fit.", ["measure", "value"], rows))
    return tables


def _top_tests(label: str, outcome: MethodResult, sample: Sample) -> Table:
    tests, snps, unit = outcome.tests, sample.genotypes.snps, outcome.findings.unit
    trait = outcome.findings.trait
    if outcome.findings.only_selects:
        best = np.arange(min(len(tests.unit), _MOST_SELECTED))
        caption = f"{label}: {len(best):,} of the {len(tests.unit):,} that it selected, in the order of results.csv."
    else:
        leading = np.flatnonzero(tests.trait == (0 if trait is None else trait[tests.unit]))
        best = leading[_highest(tests.score[leading], tests.p_value[leading])]
        caption = f"{label}: the strongest hits{'' if trait is None else ', each at its best trait'}."
    rows, units = outcome.rows.iloc[best], tests.unit[best]
    columns: dict[str, list[str]] = {"SNP" if unit == "snp" else unit: list(rows["unit"])}
    members = [sample.genes.members[at] for at in units] if unit == "gene" and sample.genes else units[:, None]
    if unit in ("snp", "gene") and (snps.chromosome[[each[0] for each in members]] != UNPLACED).any():
        columns["position"] = [f"{snps.chromosome[each[0]]}:{snps.position[each[0]]}" for each in members]
    if unit == "snp" and sample.genes:
        columns["gene"] = _genes_of(units, sample)
    columns["trait"] = list(rows["trait"])
    if unit == "snp":
        columns["allele"] = list(rows["effect_allele"])
    keys = len(columns)
    for name in ("estimate", "se", "score", "p_value", "p_adjusted"):
        if rows[name].notna().any():
            as_text = _p_value if name in ("p_value", "p_adjusted") else _number
            columns[name] = [as_text(value) for value in rows[name]]
    if (rows["n"] != outcome.subjects).any():
        columns["n"] = [f"{count:,}" for count in rows["n"]]
    if outcome.findings.tests is not None and tests.p_adjusted is not None:
        significant = tests.unit[tests.p_adjusted <= ALPHA]
        columns["traits"] = [f"{np.count_nonzero(significant == at):,}" for at in units]
        caption += " The last column counts the traits that results.csv lists as significant."
    if "estimate" in columns and unit == "snp":
        caption += " An estimate is per copy of the allele."
    return Table(file_stem("hits", label), caption, list(columns), list(zip(*columns.values(), strict=True)), keys)


def _highest(score: Array, p_value: Array | None = None) -> Array:
    """The indices of the strongest few, by p-value where there is one, and then by score."""
    p_value = np.ones(len(score)) if p_value is None else np.nan_to_num(p_value, nan=1)
    last = min(_TOP, len(score)) - 1
    close = np.flatnonzero((p_value <= np.partition(p_value, last)[last]) & ~np.isnan(score))
    return close[np.lexsort((-score[close], p_value[close]))[:_TOP]]


def _genes_of(snps: Array, sample: Sample) -> list[str]:
    assert sample.genes is not None
    members = np.concatenate(sample.genes.members)
    gene = np.repeat(np.arange(len(sample.genes)), [len(each) for each in sample.genes.members])
    return [", ".join(sample.genes.name[gene[members == snp]]) for snp in snps]


def _p_value(value: float) -> str:
    return "< 1e-300" if value == 0 else _number(value)


def _number(value: float) -> str:
    return f"{value:.3g}" if np.isfinite(value) else "-"
