"""The simulated data against what was requested, and against the founders."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.report.page import Block, Picture
from simstudy.report.study.tables import StudyTables
from simstudy.report.style import GREY, finish, method_styles, panels
from simstudy.report.text import Entry, Table, spelled, with_error

_WIDEST = 5  # quantities in a table
_QUANTILE = "quantile_"  # starts the name of a quantile of the traits, whose request is the reference's
_TOLERANCE, _ERRORS = 0.1, 3  # a miss is beyond this share of the request, plus so many Monte Carlo standard errors
_MOST_PANELS = 6


def realism_blocks(tables: StudyTables) -> list[Block]:
    blocks: list[Block] = [*_achieved(tables), *_quantiles(tables)]
    populations = tables.results.manifest.populations
    first = next((entry for entry in tables.scenarios.values() if populations[entry.population].realism), None)
    if first:
        population = populations[first.population]
        which = f" This is the population of scenario {tables.where(first.id)}." if len(populations) > 1 else ""
        blocks += [_population(population.achieved, which), _picture(population.realism, which)]
    return blocks


def misses(tables: StudyTables) -> list[str]:
    """A sentence for each quantity that is further from its request than the tolerance, about its worst scenario."""
    rows = _figures(tables)
    excess = (rows.achieved - rows.requested).abs() - _TOLERANCE * rows.requested.abs() - _ERRORS * rows.mcse
    missed = rows.loc[excess[excess > 1e-9].sort_values(ascending=False, kind="stable").index]
    sentences = []
    for name, own in missed.groupby("quantity", sort=False):
        worst = own.iloc[0]
        where = tables.where(worst.scenario)
        place = f" at {where}" if where else ""
        count = f" ({len(own)} scenarios miss it)" if len(own) > 1 else ""
        sentences.append(
            f"The data miss a request by over {_TOLERANCE:.0%}: {str(name).replace('_', ' ')} is {worst.achieved:.3g}, "
            f"not {worst.requested:.3g}{place}{count}."
        )
    return sentences


def _figures(tables: StudyTables) -> pd.DataFrame:
    """All that was achieved but the quantiles, which effects and sampling are meant to move."""
    achieved = tables.results.achieved
    return achieved[~achieved.quantity.str.startswith(_QUANTILE).astype(bool)]


def _quantiles(tables: StudyTables) -> list[Block]:
    """The quantiles of plasmode traits beside the reference's."""
    rows = tables.results.achieved.drop(_figures(tables).index)
    if rows.empty:
        return []
    rows = rows.assign(level=rows.quantity.str.removeprefix(_QUANTILE).astype(float)).sort_values("level")
    scenarios = {each: rows[rows.scenario == each] for each in tables.scenarios if (rows.scenario == each).any()}
    lines = []
    for scenario, own in scenarios.items():
        lines.append([*tables.keys(scenario), "reference", *(f"{value:.2f}" for value in own.requested)])
        lines.append([*tables.keys(scenario), "simulated", *(f"{value:.2f}" for value in own.achieved)])
    swept = tables.results.swept
    header = [*swept, "traits", *(f"{100 * level:g}%" for level in rows.level.unique())]
    caption = (
        "Quantiles of the simulated traits, as the mean over replicates, and of the reference cohort. The ROIs are "
        "pooled, each in the reference's SDs from its mean. Effects and sites are included, and outliers are not."
    )
    shown = list(scenarios)[:_MOST_PANELS]
    figure, axes = panels([tables.where(scenario) for scenario in shown])
    for scenario, panel in zip(shown, axes, strict=True):
        own = scenarios[scenario]
        normal = ndtri(own.level.to_numpy())
        panel.plot(normal, own.requested, color=GREY, label="reference")
        panel.plot(normal, own.achieved, "o", color="#0072B2", markersize=3, label="simulated")
    picture = Picture("quantiles", caption, finish(figure, "normal quantile", "SDs from the mean"))
    return [Table("quantiles", caption, header, lines, len(swept) + 1), picture]


def _achieved(tables: StudyTables) -> list[Table]:
    achieved, swept = _figures(tables), tables.results.swept
    cells = {}
    for row in achieved.to_dict("records"):
        value, error = with_error(row["achieved"], row["mcse"])
        asked = "" if np.isnan(row["requested"]) else f"asked {spelled(row['requested'])}"
        cells[row["scenario"], row["quantity"]] = Entry(value, "; ".join(filter(None, [error, asked])))
    quantities, result = list(achieved.quantity.unique()), []
    for start in range(0, len(quantities), _WIDEST):
        names = quantities[start : start + _WIDEST]
        rows = [
            [*tables.keys(each), *(cells.get((each, name), "-") for name in names)]
            for each in achieved.scenario.unique()
        ]
        caption = (
            "Achieved, as the mean over replicates, with the Monte Carlo standard error and the request in brackets."
        )
        header = [*swept, *(name.replace("_", " ") for name in names)]
        result.append(Table(f"achieved{start // _WIDEST + 1 if start else ''}", caption, header, rows, len(swept)))
    return result


def _population(achieved: dict[str, float], which: str) -> Table:
    def figure(name: str) -> str:
        return f"{achieved[name]:.3g}" if name in achieved else "-"

    rows = [
        [name.replace("_", " "), figure(f"{name}_founders"), figure(name)]
        for name in achieved
        if not name.endswith("_founders")
    ]
    caption = (
        "The population against its founders. Heterozygosity is relative to theirs, drift is the mean squared "
        "change in "
        f"allele frequency, and r2 is the mean LD at a distance.{which}"
    )
    return Table("population", caption, ["quantity", "founders", "population"], rows)


def _picture(curves: dict[str, Any], which: str) -> Picture:
    figure, (maf, ld, *components) = panels(
        ["Minor allele frequency", "LD decay", "Founders' components", "Population on the same"]
    )
    maf.plot(curves["maf_founders"], curves["maf_evolved"], ".", color="#0072B2", markersize=2)
    maf.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
    maf.set(xlabel="founders", ylabel="population")
    styles = method_styles(["founders", "evolved"])
    groups = method_styles(list(dict.fromkeys(curves["pc_founders_group"])))
    for name, panel in zip(styles, components, strict=True):
        ld.plot(curves["ld_distance_kb"], np.array(curves[f"ld_{name}"], float), label=name, **styles[name])
        x, y, group = (np.array(curves[f"pc_{name}_{part}"]) for part in ("x", "y", "group"))
        for label, style in groups.items():
            panel.plot(x[group == label], y[group == label], **{**style, "linestyle": ""}, markersize=2, alpha=0.7)
        panel.set(xlabel="first", ylabel="second")
    components[1].sharex(components[0])
    components[1].sharey(components[0])
    ld.set(xlabel="kb", ylabel="mean r²")
    caption = f"The population against its founders. The components are coloured by subpopulation.{which}"
    return Picture("population", caption, finish(figure, "", ""))
