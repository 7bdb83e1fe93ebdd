"""Figures of power and ranking."""

from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from simstudy.measures.estimate import Z
from simstudy.measures.measure import Quantity
from simstudy.report.page import Picture, file_stem
from simstudy.report.study.tables import StudyTables, capitalised, level_words
from simstudy.report.style import GREY, WIDTH, Styles, finish, panels
from simstudy.report.text import spelled

MOST_PANELS = 12


def some(scenarios: list[str], most: int = MOST_PANELS) -> tuple[list[str], str]:
    """At most so many scenarios, evenly spread, and the words that say so."""
    if len(scenarios) <= most:
        return scenarios, ""
    return [
        scenarios[round(place)] for place in np.linspace(0, len(scenarios) - 1, most)
    ], f" {most} of {len(scenarios)} scenarios are shown."


def _limits(rows: pd.DataFrame) -> tuple[float, float] | None:
    return (-0.02, 1.02) if rows.estimate.between(0, 1).all() else None


def power_pictures(tables: StudyTables, quantity: Quantity, styles: Styles) -> list[Picture]:
    """Curves along a numeric key where there is one; a nested-loop plot for other grids and for large ones."""
    rows = tables.verdicts.at_first_level(quantity.name)
    keys = [key for key in tables.varying if rows[key].nunique() > 1]
    numeric = [key for key in keys if pd.api.types.is_numeric_dtype(rows[key]) and rows[key].dtype != bool]
    along = max(numeric, key=lambda key: (rows[key].nunique(), key == "effect.size"), default=None)
    others = [key for key in keys if key != along]
    groups = list(rows.groupby(others, sort=False)) if others else [((), rows)]
    count, pictures = rows.scenario.nunique(), []
    if along and len(groups) <= min(MOST_PANELS, count / 2):
        pictures.append(_curves(groups, along, others, quantity, styles))
    if not pictures or (len(keys) > 1 and count >= 8):
        pictures.append(_nested_loop(rows, keys, quantity, styles))
    return pictures


def _curves(
    groups: list[tuple[tuple, pd.DataFrame]], along: str, others: list[str], quantity: Quantity, styles: Styles
) -> Picture:
    titles = [
        ", ".join(f"{key}={spelled(value)}" for key, value in zip(others, values, strict=True)) for values, _ in groups
    ]
    lone = any(group[along].nunique() == 1 for _, group in groups)
    figure, axes = panels(titles, height=2.7 if len(titles) <= 3 else 2.1, sharex=lone, sharey=True)
    for panel, (_, group) in zip(axes, groups, strict=True):
        for label, own in group.sort_values(along, kind="stable").groupby("method", sort=False):
            panel.plot(own[along], own.estimate, label=label, **styles[label])
            if len(own) == 1:
                panel.errorbar(own[along], own.estimate, Z * own.mcse, color=styles[label]["color"], elinewidth=0.6)
            limits = (own.estimate + sign * Z * own.mcse for sign in (-1, 1))
            panel.fill_between(own[along], *limits, color=styles[label]["color"], alpha=0.13, linewidth=0)
        panel.set_ylim(_limits(group))
    words, level = capitalised(quantity.words), level_words(quantity.measure, groups[0][1].alpha)
    return Picture(
        file_stem(quantity.name, "curves"),
        f"{words}{level}, with 95% Monte Carlo intervals.",
        finish(figure, along, words),
    )


def _nested_loop(rows: pd.DataFrame, keys: list[str], quantity: Quantity, styles: Styles) -> Picture:
    """Rücker and Schwarzer's plot: all scenarios in the grid's order, with each key's value below."""
    grid = rows.drop_duplicates("scenario").set_index("scenario")
    figure = Figure((WIDTH, 3.4 + 0.22 * len(keys)), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2.6, 0.01 + 0.22 * len(keys)])
    labels, places = rows.method.unique(), np.arange(len(grid))
    for shift, label in zip((np.arange(len(labels)) + 0.5) / len(labels) * 0.8 + 0.1, labels, strict=True):
        own, style = rows[rows.method == label].set_index("scenario").reindex(grid.index), styles[label]
        top.stairs(own.estimate, baseline=None, color=style["color"], linestyle=style["linestyle"], linewidth=0.7)
        top.errorbar(
            places + shift, own.estimate, Z * own.mcse, **{**style, "linestyle": ""}, elinewidth=0.6, label=label
        )
    for row, key in enumerate(keys):
        start = 0
        for turn, (value, run) in enumerate(groupby(grid[key])):
            width = len(list(run))
            bottom.barh(row, width, 0.9, start, color=("#e2e2e2", "#f4f4f4")[turn % 2])
            if (size := min(7, 700 * width / len(grid) / len(spelled(value) or " "))) >= 4.5:  # as large as fits
                bottom.text(start + width / 2, row, spelled(value), ha="center", va="center", fontsize=size)
            start += width
    bottom.set(yticks=range(len(keys)), yticklabels=keys, xticks=[], xlim=(0, len(grid)), frame_on=False)
    bottom.invert_yaxis()
    words = capitalised(quantity.words)
    top.set(ylim=_limits(rows), ylabel=words)
    caption = f"{words}{level_words(quantity.measure, rows.alpha)} in every scenario, with 95% Monte Carlo intervals."
    return Picture(file_stem(quantity.name, "nested_loop"), caption, finish(figure, "", ""))


def visit_pictures(tables: StudyTables, styles: Styles) -> list[Picture]:
    """Each measure that methods give per visit, along the visits."""
    visits = {name: each.measure.visit for name, each in tables.results.quantities.items() if each.measure.visit}
    at_visits, pictures = tables.summary[tables.summary.measure.isin(visits)], []
    parts = pd.DataFrame([visits[name] for name in at_visits.measure], at_visits.index, ["name", "visit"])
    for name, rows in at_visits.assign(visit=parts.visit).groupby(parts["name"]):
        scenarios, note = some(list(rows.scenario.unique()))
        figure, axes = panels([tables.where(scenario) for scenario in scenarios])
        for panel, scenario in zip(axes, scenarios, strict=True):
            for label, own in (
                rows[rows.scenario == scenario].sort_values("visit", kind="stable").groupby("method", sort=False)
            ):
                panel.errorbar(own.visit, own.estimate, Z * own.mcse, elinewidth=0.6, label=label, **styles[label])
            panel.locator_params("x", integer=True)
        words = capitalised(name.replace("_", " "))
        caption = f"{words} at each visit, with 95% Monte Carlo intervals.{note}"
        pictures.append(Picture(file_stem(name, "by_visit"), caption, finish(figure, "Visit", words)))
    return pictures


def roc_pictures(tables: StudyTables, styles: Styles) -> list[Picture]:
    """One for each unit, but for genes only if a method scores them itself."""
    pictures = []
    for unit, rows in tables.results.roc.groupby("unit", sort=False):
        if unit == "gene" and "gene" not in tables.results.units.values():
            continue
        scenarios, note = some(list(rows.scenario.unique()))
        figure, axes = panels([tables.where(scenario) for scenario in scenarios], sharex=True, sharey=True)
        for panel, scenario in zip(axes, scenarios, strict=True):
            panel.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
            for label, own in rows[rows.scenario == scenario].groupby("method", sort=False):
                panel.plot(own.false_positive_rate, own.true_positive_rate, label=label, markevery=0.2, **styles[label])
            panel.set(xlim=(-0.02, 1), ylim=(0, 1.02))
        caption = (
            f"ROC curves for {'SNP' if unit == 'snp' else unit}s, averaged over replicates; roc.csv has their "
            f"errors.{note}"
        )
        pictures.append(Picture(f"roc_{unit}", caption, finish(figure, "False-positive rate", "True-positive rate")))
    return pictures


def time_picture(tables: StudyTables, quantity: Quantity, styles: Styles) -> Picture:
    """What each method's power costs."""
    power = tables.verdicts.at_first_level(quantity.name).groupby("method", sort=False)[["estimate", "mcse"]].mean()
    seconds = tables.results.seconds.groupby("method").seconds.median()
    figure, (axes,) = panels([""])
    for label, (estimate, error) in power.iterrows():
        axes.errorbar(
            1000 * seconds[label], estimate, Z * error, **{**styles[label], "linestyle": ""}, markersize=6, label=label
        )
    axes.set(xscale="log", ylim=_limits(power), xlim=(500 * seconds.min() / 3, 2000 * seconds.max() * 3))
    axes.xaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    words = capitalised(quantity.words)
    caption = f"{words}, averaged over scenarios, against run time. A bar is the mean of the scenarios' 95% intervals."
    return Picture("power_against_time", caption, finish(figure, "Median milliseconds a fit, on one core", words))
