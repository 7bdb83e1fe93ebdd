"""The sentences with which a report opens."""

import pandas as pd

from simstudy.report.study.tables import Tables, capitalised, in_words
from simstudy.report.text import with_error

_FEW = 50


def answer(tables: Tables) -> list[str]:
    results, sentences = tables.results, []
    if results.stored < results.wanted:
        missing = results.wanted - results.stored
        sentences.append(
            f"This study is unfinished: {missing:,} of {results.wanted:,} fits ({missing / results.wanted:.0%}) are "
            "missing. "
            "The figures below come from the rest. Repeat the run command to finish it."
        )
    if tables.headline and tables.headline != "type1":
        rows = tables.rows(tables.headline)
        rows = rows[rows.alpha.isna() | (rows.alpha == rows.alpha.iloc[0])]
        sentences.append((_range if rows.method.nunique() == 1 else _leaders)(tables, rows))
    if not tables.rows("type1").empty:
        sentences.append(_levels(tables))
    if len(results.failures):
        failed = results.failures.groupby("method", sort=False)["count"].sum()
        sentences.append(f"Failed replicates: {', '.join(f'{count:,} of {label}' for label, count in failed.items())}.")
    return sentences


def _figure(tables: Tables, row: pd.Series) -> str:
    value, error = with_error(row.estimate, row.mcse)
    where = tables.where(row.scenario)
    return value + (f" (MCSE {error})" if error and 0 < row.estimate < 1 else "") + (f" at {where}" if where else "")


def _range(tables: Tables, rows: pd.DataFrame) -> str:
    low, high = (_figure(tables, rows.loc[index]) for index in (rows.estimate.idxmin(), rows.estimate.idxmax()))
    subject = f"The {in_words(rows.measure.iloc[0])} of {rows.method.iloc[0]}"
    return f"{subject} is {low}." if len(rows) == 1 else f"{subject} ranges from {low} to {high}."


def _leaders(tables: Tables, rows: pd.DataFrame) -> str:
    """Who leads where, and whether the paired intervals bear the lead out."""
    measure, paired, first = rows.measure.iloc[0], tables.results.paired, rows.alpha.iloc[0]
    paired = paired[(paired.measure == measure) & (paired.alpha.isna() | (paired.alpha == first))]
    leads: dict[str, list[bool]] = {}
    for scenario, group in rows.groupby("scenario", sort=False):
        if len(best := tables.best(group)) == 1:
            rivals = [label for label in group.method if tables.competes(scenario, label)]
            own = paired[(paired.scenario == scenario) & paired.method.isin(rivals) & paired.versus.isin(rivals)]
            margins = [*own.lower[own.method == best[0]], *-own.upper[own.versus == best[0]]]
            leads.setdefault(best[0], []).append(bool(margins) and min(margins) > 0)
    count = rows.scenario.nunique()
    if not leads:
        return f"No single method leads in {in_words(measure)} in any scenario."
    ranked = sorted(leads.items(), key=lambda item: -len(item[1]))
    listed = "; ".join(f"{label} in {len(clear)} ({sum(clear)} clearly)" for label, clear in ranked)
    return (
        f"{capitalised(in_words(measure))} is highest, among methods that hold their level, for {listed}, out of "
        f"{count} "
        f"scenario{'s' * (count > 1)} with an effect. A clear lead is one whose paired 95% intervals exclude every "
        "such rival."
    )


def _levels(tables: Tables) -> str:
    if (fewest := tables.rows("type1").replicates.min()) < _FEW and tables.inflated.empty:
        return f"{fewest} replicates are too few to judge the error rates."
    if tables.inflated.empty:
        return "No method's Type I error or family-wise error is inflated beyond Monte Carlo error."
    rows = tables.inflated.sort_values("estimate", ascending=False, kind="stable").drop_duplicates("method")
    worst = [
        f"{row.method} ({in_words(row.measure)} up to {row.estimate:.3g} at alpha = {row.alpha:g})"
        for row in rows.itertuples()
    ]
    return f"Error rates are inflated in at least one scenario for {', '.join(worst)}."
