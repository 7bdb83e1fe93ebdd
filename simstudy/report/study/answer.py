"""The sentences with which a report opens."""

from collections import Counter

import pandas as pd

from simstudy.measures.families.error_rates import TYPE1
from simstudy.measures.measure import Quantity
from simstudy.report.study.tables import StudyTables, capitalised, extreme
from simstudy.report.text import with_error


def answer(tables: StudyTables) -> list[str]:
    results, sentences = tables.results, []
    if results.stored < results.wanted:
        missing = results.wanted - results.stored
        sentences.append(
            f"This study is unfinished: {missing:,} of {results.wanted:,} fits ({missing / results.wanted:.0%}) are "
            "missing. The figures below come from the rest. Repeat the run command to finish it."
        )
    headline, chosen = results.headline, results.manifest.settings.headline
    if headline and chosen and headline.name != chosen:
        sentences.append(f"The headline {chosen} does not apply to these methods and scenarios, so it is not shown.")
    if headline and headline.measure is not TYPE1:
        sentences.append(_headline(tables, headline))
    if TYPE1.name in results.quantities:
        sentences.append(_levels(tables))
    if len(results.failures):
        failed = results.failures.groupby("method", sort=False)["count"].sum()
        sentences.append(f"Failed replicates: {', '.join(f'{count:,} of {label}' for label, count in failed.items())}.")
    return sentences


def _headline(tables: StudyTables, quantity: Quantity) -> str:
    rows = tables.verdicts.at_first_level(quantity.name)
    if rows.method.nunique() > 1:
        return _leaders(tables, quantity, rows.scenario.nunique())
    low, high = (_figure(tables, rows.loc[index]) for index in (rows.estimate.idxmin(), rows.estimate.idxmax()))
    subject = f"The {quantity.words} of {rows.method.iloc[0]}"
    return f"{subject} is {low}." if len(rows) == 1 else f"{subject} ranges from {low} to {high}."


def _figure(tables: StudyTables, row: pd.Series) -> str:
    text, error = with_error(row.estimate, row.mcse)
    if error and row.estimate not in (0, 1):
        text += f" (MCSE {error})"
    where = tables.where(row.scenario)
    return f"{text} at {where}" if where else text


def _leaders(tables: StudyTables, quantity: Quantity, scenarios: int) -> str:
    """Who leads where, and whether the paired intervals bear the lead out."""
    leads = tables.verdicts.leads(quantity.name)
    if not leads:
        return f"No single method leads in {quantity.words} in any scenario."
    clear = Counter(lead.method for lead in leads if lead.is_clear)
    counts = Counter(lead.method for lead in leads).most_common()
    listed = "; ".join(f"{label} in {count} ({clear[label]} clearly)" for label, count in counts)
    return (
        f"{capitalised(quantity.words)} is {extreme(quantity.measure)}, among methods that hold their level, for "
        f"{listed}, out of {scenarios} {'scenario' if scenarios == 1 else 'scenarios'}. A clear lead is one whose "
        "paired 95% intervals exclude every such rival."
    )


def _levels(tables: StudyTables) -> str:
    inflated = tables.verdicts.inflated
    if inflated.empty:
        if fewest := tables.verdicts.too_few_replicates:
            return f"{fewest} replicates are too few to judge the error rates."
        return "No method's Type I error or family-wise error is inflated beyond Monte Carlo error."
    rows = inflated.sort_values("estimate", ascending=False, kind="stable").drop_duplicates("method")
    quantities = tables.results.quantities
    worst = [
        f"{row.method} ({quantities[row.measure].words} up to {row.estimate:.3g} at alpha = {row.alpha:g})"
        for row in rows.itertuples()
    ]
    return f"Error rates are inflated in at least one scenario for {', '.join(worst)}."
