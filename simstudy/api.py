"""Every verb of the command line as a Python call. docs/python.md has examples.

Overrides are the command line's texts, or a dictionary of dotted keys and values. Bad input raises InputError.
Each call imports what it needs, so that the quick ones stay quick.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from simstudy.analysis.run import Analysis
    from simstudy.config.overrides import Choices
    from simstudy.data import Findings, Sample, Truth
    from simstudy.study.replay import Replay
    from simstudy.study.results import Results

Overrides = Iterable[str] | Mapping[str, Any]


def catalogue() -> dict[str, dict[str, str]]:
    """The bundled `studies` and `methods`, each with a line about it."""
    from simstudy.config import catalogue

    return {
        "studies": catalogue.studies(),
        "methods": {name: file["about"] for name, file in catalogue.methods().items()},
    }


def settings(study: str | Path | None, overrides: Overrides = ()) -> dict[str, Any]:
    """Every key of a study's first scenario with its value, and under `scenarios` the swept values of all."""
    from simstudy.config.grid import Grid, resolved

    scenarios = Grid(study, _choices(overrides)).study().scenarios
    first = scenarios[0]
    return resolved(first.settings, first.design, first.methods) | {
        "scenarios": [dict(each.values) for each in scenarios]
    }


def run(study: str | Path, overrides: Overrides = (), *, page: bool = True, quiet: bool = True) -> Results:
    """Run what is missing of a study, and write its summary; with `page`, its tables, figures and report too."""
    from simstudy.config.grid import Grid
    from simstudy.config.launcher import launcher_for
    from simstudy.report.study import check_report, write_report
    from simstudy.study.run import run_study

    grid = Grid(study, _choices(overrides))
    loaded = grid.study()
    check_report(loaded.settings)
    out = _out(loaded.settings.out, loaded.name)
    results = run_study(loaded, out, launcher_for(grid, out, loaded.settings.workers), quiet)
    write_report(results, page=page)
    return results


def report(out: str | Path) -> Results:
    """Write the summary, tables, figures and page of a stored study again, finished or not."""
    from simstudy.report.study import write_report
    from simstudy.study.results import load_results

    results = load_results(Path(out))
    write_report(results)
    return results


def load_store(out: str | Path, *, twins: bool = False) -> pd.DataFrame:
    """Every stored row of a study, or of its null twins. docs/store.md has the columns."""
    from simstudy.study.results import load_store

    return load_store(Path(out), twins=twins)


def replay(
    out: str | Path,
    scenario: str | None = None,
    replicate: int = 0,
    *,
    methods: Sequence[str] | None = None,
    twin: bool = False,
) -> Replay:
    """One replicate of a stored study alone, with exceptions raised."""
    from simstudy.study.replay import replay

    return replay(Path(out), scenario, replicate, methods, twin)


def plan(study: str | Path, overrides: Overrides = (), *, quiet: bool = True) -> pd.DataFrame:
    """The value of the key `vary` at which each method reaches the power `target`. Also written to plan.csv."""
    from simstudy.config.grid import Grid
    from simstudy.io.tables.writer import write_table
    from simstudy.settings import checked
    from simstudy.study.plan import PlanSettings, plan

    choices = _choices(overrides)
    wanted = checked(PlanSettings, _taken(choices, PlanSettings.model_fields, "plan"))
    grid = Grid(study, choices)
    loaded = grid.study(planned=wanted.vary)
    out = _out(loaded.settings.out, f"{loaded.name}_plan")
    table = plan(loaded, wanted, lambda scenario, value: grid.varied(scenario, wanted.vary, value), out, quiet)
    write_table(table, out / "plan.csv")
    table.attrs["path"] = out / "plan.csv"
    return table


def simulate(
    study: str | Path | None = None, overrides: Overrides = (), *, write: bool = True
) -> tuple[Sample, Truth, Path]:
    """One data set, its truth and its folder: the key `replicate` of the study's last scenario, or of the defaults."""
    from simstudy.config.grid import Grid
    from simstudy.config.overrides import single
    from simstudy.settings import checked
    from simstudy.study.data_set import DataSetSettings, draw_data_set, write_data_set

    choices = _choices(overrides)
    single(choices, "simulate")
    replicate = checked(DataSetSettings, _taken(choices, ["replicate"], "simulate")).replicate
    scenario = Grid(study, choices).study().scenarios[-1]
    sample, truth = draw_data_set(scenario, replicate)
    out = _out(scenario.settings.out, f"{Path(study).stem}_data" if study else "simulate")
    if write:
        write_data_set(scenario, replicate, sample, truth, out)
    return sample, truth, out


def analyze(overrides: Overrides) -> tuple[Analysis, Path]:
    """Run methods on a user's own files. Returns the analysis and the path of its page."""
    from simstudy.analysis.run import analyze
    from simstudy.cohort.settings import AnalysisSettings
    from simstudy.config.components import build_methods
    from simstudy.config.overrides import single, updated
    from simstudy.report.analysis import write_analysis_report
    from simstudy.settings import checked
    from simstudy.study.runner import available_cores
    from simstudy.study.scenario import CommonSettings

    values = updated({}, single(_choices(overrides), "analyze"))
    common = checked(CommonSettings, {key: values.pop(key) for key in CommonSettings.model_fields if key in values})
    shared = {key: values.pop(key) for key in ["permutations"] if key in values}
    methods, _ = build_methods(values.pop("methods", "mulm"), values.pop("method", None), shared=shared)
    out = _out(common.out, "analyze")
    analysis = analyze(
        checked(AnalysisSettings, values), methods, out, common.seed, common.workers or available_cores()
    )
    return analysis, write_analysis_report(analysis, out)


def fit(method: str, sample: Sample, *, seed: int = 1, **options: Any) -> Findings:
    """A bundled method's findings on one sample."""
    import numpy as np

    from simstudy.config.components import build_methods
    from simstudy.methods.adapters import apply, check

    built = build_methods(method, {method: options})[0][method]
    check(built, sample)
    return apply(built, sample, np.random.default_rng(seed))


def fetch_hapmap3(chromosome: int) -> Path:
    """Download and cache one chromosome of the phased HapMap 3 panel. Returns the folder, for `founders.path`."""
    from simstudy.io.fetch import fetch_hapmap3

    return fetch_hapmap3(chromosome)


def _choices(overrides: Overrides) -> Choices:
    from simstudy.config.overrides import parse

    if isinstance(overrides, Mapping):
        return {key: [str(value) if isinstance(value, Path) else value] for key, value in overrides.items()}
    return parse([overrides] if isinstance(overrides, str) else overrides)


def _taken(choices: Choices, keys: Iterable[str], verb: str) -> dict[str, Any]:
    """Remove a verb's own keys from `choices`, and return their values."""
    from simstudy.config.overrides import single

    return single({key: choices.pop(key) for key in keys if key in choices}, verb)


def _out(out: Path | None, name: str) -> Path:
    return out.expanduser() if out else Path("runs", name)
