"""The simulated data against what was requested, and against the founders."""

from typing import Any

import numpy as np

from simstudy.report.page import Block, Picture
from simstudy.report.study.tables import StudyTables
from simstudy.report.style import GREY, finish, method_styles, panels
from simstudy.report.text import Entry, Table, spelled, with_error

_WIDEST = 5  # quantities in a table


def realism_blocks(tables: StudyTables) -> list[Block]:
    blocks: list[Block] = list(_achieved(tables))
    populations = tables.results.manifest.populations
    first = next((entry for entry in tables.scenarios.values() if populations[entry.population].realism), None)
    if first:
        population = populations[first.population]
        which = f" This is the population of scenario {tables.where(first.id)}." if len(populations) > 1 else ""
        blocks += [_population(population.achieved, which), _picture(population.realism, which)]
    return blocks


def _achieved(tables: StudyTables) -> list[Table]:
    achieved, swept = tables.results.achieved, tables.results.swept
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
