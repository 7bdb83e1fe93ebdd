"""All the files of a plan, and its summary for a terminal."""

from pathlib import Path
from textwrap import fill

from simstudy.io.provenance import Provenance
from simstudy.io.tables.writer import write_table
from simstudy.report.page import Block, Section, write_page
from simstudy.report.paragraphs import write_paragraphs
from simstudy.report.plan.curves import level_words, power_pictures
from simstudy.report.plan.sentences import amount, error_statement, methods_paragraph, number, statement, where
from simstudy.report.style import house_style
from simstudy.report.text import Entry, Table, with_error
from simstudy.study.plan.results import Answer, Plan
from simstudy.study.plan.settings import EFFECT_SIZE, SAMPLE_SIZE
from simstudy.study.plan.trials import ErrorCheck

_TITLES = {SAMPLE_SIZE: "Sample size", EFFECT_SIZE: "Smallest detectable effect"}
_DIGITS = 6
_TERMINAL_WIDTH = 100


def write_plan(plan: Plan, out: Path, *, page: bool = True) -> None:
    """Write the CSV files and the provenance and, with `page`, report.html with its figures and methods paragraphs."""
    provenance = plan.provenance()
    write_table(plan.table(), out / "plan.csv")
    write_table(plan.points(), out / "points.csv", _DIGITS)
    provenance.write(out)
    if not page:
        return
    version, found = provenance.versions["simstudy"], [answer for answer in plan.answers if answer.curve]
    paragraphs = {_heading(plan, answer): methods_paragraph(plan, answer, version) for answer in found}
    with house_style():
        answers: list[Block] = [*_statements(plan), _table(plan), *power_pictures(plan)]
        sections = [
            Section("Answer", answers),
            Section("Methods paragraph", write_paragraphs(paragraphs, out)),
            Section("Simulated points", [_points(plan)], folded=True),
            Section("Provenance", _provenance(provenance), folded=True),
        ]
        write_page(out, f"{_subject(plan)}: {plan.study.name}", sections)


def terminal_summary(plan: Plan) -> str:
    """The answers in words, and their table."""
    statements = [fill(text, _TERMINAL_WIDTH, break_on_hyphens=False) for text in _statements(plan)]
    return "\n\n".join([*statements, _table(plan).plain()]) + "\n"


def _subject(plan: Plan) -> str:
    return _TITLES.get(plan.settings.vary, f"Required {plan.settings.vary}")


def _heading(plan: Plan, answer: Answer) -> str:
    if len(plan.answers) == 1:
        return _subject(plan)
    return ", ".join(filter(None, [f"{_subject(plan)} for {answer.label}", where(answer), level_words(answer)]))


def _statements(plan: Plan) -> list[str]:
    statements = []
    for answer in plan.answers:
        text = " ".join(filter(None, [statement(plan, answer), error_statement(answer)]))
        statements.append(f"{where(answer)}: {text}" if answer.others else text)
    return statements


def _names(answer: Answer) -> list[object]:
    return [*answer.others.values(), answer.label, answer.quantity.name, level_words(answer) or "-"]


def _table(plan: Plan) -> Table:
    rows = []
    for answer in plan.answers:
        value, error = Entry("out of reach"), Entry("-")
        if answer.curve:
            value = Entry(amount(plan, answer.value), f"{amount(plan, answer.lower)} to {amount(plan, answer.upper)}")
        if isinstance(answer.error, ErrorCheck) and (interval := answer.error.estimate.interval):
            error = Entry(number(answer.error.estimate.value), " to ".join(map(number, interval)))
        rows.append([*_names(answer), value, error, answer.verdict])
    keys = [*plan.answers[0].others, "method", "measure", "level"]
    caption = (
        f"{_subject(plan)} for a target of {plan.settings.target:g}, and each method's error rate there without an "
        "effect. 95% Monte Carlo intervals are in brackets. They say nothing of whether the design is realistic."
    )
    return Table("plan", caption, [*keys, plan.settings.vary, "error rate", "verdict"], rows, len(keys))


def _points(plan: Plan) -> Table:
    rows = [
        [*_names(answer), amount(plan, value), replicates, Entry(*with_error(power.value, power.mcse))]
        for answer in plan.answers
        for value, replicates, power in answer.points
    ]
    keys = [*plan.answers[0].others, "method", "measure", "level"]
    caption = "Every simulated point, with its Monte Carlo standard error. points.csv has the same."
    return Table("", caption, [*keys, plan.settings.vary, "replicates", "estimate"], rows, len(keys))


def _provenance(provenance: Provenance) -> list[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    return [
        f"Seed {provenance.seed}; {versions}. provenance.json has every setting.",
        *(f"Input {each.file}: SHA-256 {each.sha256}" for each in provenance.inputs),
    ]
