"""provenance.json: what a study asked for, and where the store keeps it. A report needs nothing else."""

import json
import os
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from simstudy.cache import checksum, digest, write_atomically
from simstudy.io.provenance import FORMAT_VERSION, versions
from simstudy.methods import adapters
from simstudy.methods.method import Method
from simstudy.settings import InputError, Settings
from simstudy.study.replicate import draw
from simstudy.study.scenario import Scenario, Study
from simstudy.study.series import Series, class_name, series_of

Manifest = dict[str, Any]
Entry = dict[str, Any]  # one scenario of a manifest


def request(scenario: Scenario, replicates: int) -> tuple[list[Series], Entry]:
    """The series behind `replicates` of a scenario, and the part of its entry that locates them."""
    settings = scenario.settings
    many, entry = [], {}
    counts = {"series": replicates, "twin": max(replicates, settings.null_replicates or 0)}
    for role in ("series", "twin") if settings.adjusted else ("series",):
        series = series_of(scenario, twin=role == "twin")
        keys = {label: series.add(method, counts[role]) for label, method in scenario.methods.items()}
        entry[role] = {"key": series.key, "replicates": counts[role], "levels": series.levels, "methods": keys}
        many.append(series)
    return many, {
        "id": scenario.id,
        "values": dict(scenario.values),
        "null": scenario.design.is_null,
        "alpha": settings.alpha,
        "false_positives": settings.false_positives,
        "twin": None,
        **entry,
    }


def inspect(scenario: Scenario) -> dict[str, str]:
    """Draw one replicate, so that what cannot work is refused now. Returns what each method is given."""
    with threadpool_limits(1):
        try:
            sample, _ = draw(series_of(scenario), 0)
        except InputError:
            raise
        except Exception:  # the run stores it as a failure row
            return {}
        for label, method in scenario.methods.items():
            try:
                adapters.check(method, sample)
            except InputError as error:
                raise InputError(f"method {label}: {error}") from error
        return {label: adapters.describe(method, sample) for label, method in scenario.methods.items()}


def describe(study: Study) -> Manifest:
    """Check every scenario, and record all that determines its results."""
    entries, populations = [], {}
    for scenario in study.scenarios:
        given, design = inspect(scenario), scenario.design
        population = design.population(scenario.settings.seed)
        populations[key := digest(population)] = population
        entries.append(
            request(scenario, scenario.settings.replicates)[1]
            | {
                "seed": scenario.settings.seed,
                "design": _record(design),
                "text": design.describe(),
                "requested": design.requested(),
                "population": key,
                "methods": {
                    label: _method(method) | {"given": given.get(label, ""), **study.about[label]}
                    for label, method in scenario.methods.items()
                },
            }
        )
    files = sorted({path for scenario in study.scenarios for path in scenario.design.files()})
    return {
        "format_version": FORMAT_VERSION,
        "name": study.name,
        "seed": study.settings.seed,
        "versions": versions(),
        "inputs": [{"file": path.name, "sha256": checksum(path)} for path in files],
        "settings": study.settings.model_dump(exclude={"out", "workers", "jobs"}),
        "scenarios": entries,
        "populations": populations,
    }


def _record(settings: Settings) -> dict[str, Any]:
    return {"class": class_name(settings), "settings": settings.model_dump(by_alias=True)}


def _method(method: Method) -> dict[str, Any]:
    options = method.model_dump(by_alias=True, exclude_defaults=True, exclude={"target", "command", "depends_on"})
    return _record(method) | {"unit": method.unit, "options": options}


def save(manifest: Manifest, out: Path) -> None:
    """Paths are stored relative to `out`, so that the file names no machine."""

    def encode(value: object) -> object:
        return {"relative_path": os.path.relpath(value, out)} if isinstance(value, Path) else str(value)

    write_atomically(out / "provenance.json", json.dumps(manifest, default=encode, indent=1) + "\n")


def load(out: Path) -> Manifest:
    """The manifest of the study in `out`."""
    path = out / "provenance.json"

    def decode(value: dict[str, Any]) -> object:
        return os.path.abspath(out / value["relative_path"]) if list(value) == ["relative_path"] else value  # noqa: PTH100

    try:
        manifest = json.loads(path.read_bytes(), object_hook=decode)
    except OSError as error:
        raise InputError(f"{out} holds no study: cannot read {path.name} ({error.strerror})") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); repeat the `run` command to write it again") from error
    if not isinstance(manifest, dict) or not manifest.keys() >= {"format_version", "scenarios"}:
        raise InputError(f"{out} was not written by `simstudy run`")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} has format version {manifest['format_version']}; upgrade simstudy to open it")
    return manifest
