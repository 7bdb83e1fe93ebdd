"""A study file and its overrides as scenarios, each checked before any work starts."""

import json
import re
from collections.abc import Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from simstudy.cache import digest
from simstudy.config.components import About, build_design, build_methods
from simstudy.config.overrides import Choices, dotted, looked_up, parse, updated
from simstudy.config.study_file import StudyFile
from simstudy.settings import InputError, checked, suggestion
from simstudy.study.scenario import RunSettings, Scenario, Study

_MOST_SCENARIOS = 10_000
_WHOLE_STUDY = ("out", "workers", "jobs", "title", "aim", "notes", "headline", "published", "alpha", "false_positives")
_NO_COLUMN = ("replicates", "null_replicates", "max_replicates", "mcse", "methods")  # they name no scenario


class Grid:
    """The study's sweep, crossed with its list of paired settings. An override replaces either for its key."""

    def __init__(self, study: str | Path | None, choices: Choices) -> None:
        self.file = StudyFile(study)
        self._context = {"folder": self.file.folder, "typed": json.dumps(choices, ensure_ascii=False)}
        self._hydra = {key: values[0] for key, values in choices.items() if key.startswith(("hydra.", "hydra/"))}
        choices = {key: values for key, values in choices.items() if key not in self._hydra}
        self._fixed = {key: values[0] for key, values in choices.items() if len(values) == 1}
        self._plain: dict[int, dict[str, Any]] = {}
        params = parse(f"{key}={value}" for key, value in dotted(self.composed().hydra.sweeper.params or {}).items())
        sweep = params | choices
        self._paired = self._fixed.pop("scenarios", self._config({}).get("scenarios")) or [{}]
        if not isinstance(self._paired, list) or not all(isinstance(cell, dict) for cell in self._paired):
            raise InputError("scenarios: give a list of dictionaries, such as [{sample.n: 200, effect.size: 0.1}]")
        self._paired = [dotted(cell) for cell in self._paired]
        named = [key for cell in self._paired for key in cell]
        for key in sorted({*named} & {*params} - {*choices}):
            raise InputError(f"{key}: is set both in `scenarios` and in hydra.sweeper.params; keep one")
        named += params
        self._swept = {key: values for key, values in sweep.items() if key not in self._fixed and key != "scenarios"}
        self._columns = [key for key in dict.fromkeys([*named, *self._swept]) if key not in _NO_COLUMN]
        for key in {*self._columns} & {*_WHOLE_STUDY} | {*self._swept} & {*_NO_COLUMN}:
            raise InputError(f"{key}: cannot be swept; write a list as [a,b]")
        if (count := len(self._paired) * prod(map(len, self._swept.values()))) > _MOST_SCENARIOS:
            raise InputError(f"the grid has {count:,} scenarios, and the limit is {_MOST_SCENARIOS:,}")

    def composed(self, values: Mapping[str, Any] | None = None) -> DictConfig:
        """Hydra's configuration, with the groups that the overrides and `values` choose."""
        chosen = {**(values or {}), **self._fixed}
        return self.file.compose(
            {key: value for key, value in chosen.items() if self.file.is_group(key, value)} | self._hydra
        )

    def study(self, planned: str | None = None) -> Study:
        """Every scenario. The key `planned` is a column that is not swept, and has its first value other than 0."""
        swept = {
            key: sorted(values, key=lambda value: not value)[:1] if key == planned else values
            for key, values in self._swept.items()
        }
        columns = list(dict.fromkeys([*self._columns, *filter(None, [planned])]))
        scenarios, about = dict[str, Scenario](), About()
        for cell, values in product(self._paired, product(*swept.values())):
            scenario, described = self._scenario(
                {**cell, **dict(zip(swept, values, strict=True)), **self._fixed}, columns
            )
            first = scenarios.setdefault(scenario.id, scenario)
            if (first.design, first.methods) != (scenario.design, scenario.methods):
                raise InputError(f"scenarios: two entries give {scenario.name}; join their `methods` in one")
            about |= described
        return Study(self.file.name, list(scenarios.values()), about)

    def varied(self, scenario: Scenario, key: str, value: Any) -> Scenario:
        """A scenario with another value for one key."""
        return self._scenario({**scenario.overrides, key: value}, list(scenario.values))[0]

    def _config(self, values: Mapping[str, Any]) -> dict[str, Any]:
        composed = self.composed(values)
        if id(composed) not in self._plain:
            keys = [str(key) for key in composed if key != "hydra"]
            self._plain[id(composed)] = OmegaConf.to_container(OmegaConf.masked_copy(composed, keys))  # type: ignore[assignment]
        config = updated({}, self._plain[id(composed)])
        return updated(config, {key: value for key, value in values.items() if not self.file.is_group(key, value)})

    def _scenario(self, values: dict[str, Any], columns: list[str]) -> tuple[Scenario, About]:
        config = self.file.resolve(self._config(values))
        config.pop("scenarios", None)
        labels, options = config.pop("methods", None), config.pop("method", None)
        of_the_run = {key: config.pop(key) for key in RunSettings.model_fields if key in config}
        settings = checked(RunSettings, of_the_run, context=self._context)
        try:
            design = build_design(config, self._context)
        except InputError as error:
            key, cause = [*str(error).split(": ", 1), ""][:2]
            close = suggestion(key, [*RunSettings.model_fields, "methods", "method", "scenarios"])
            if key in config and cause.startswith("no such key") and "did you mean" in close:
                raise InputError(f"{key}: no such key{close}") from error
            if re.match(r"should be a valid (number|integer).*, not (\[|'.*,)", cause):
                raise InputError(f"{error}; to sweep, put `{key}: a, b` under hydra.sweeper.params") from error
            raise
        methods, about = build_methods(labels, options, self._context)
        changed = {key.split(".")[0] for key in self._fixed if key not in columns}
        if changed & {"method", "design", *type(design).model_fields}:  # no longer the paper's study
            settings = settings.model_copy(update={"published": None})
        whole = resolved(settings, design, methods)
        named = {key: _cell(whole, values, key, self.file.is_group(key, values.get(key))) for key in columns}
        return Scenario("s" + digest(named)[:10], named, settings, design, methods, values), about


def resolved(settings: Any, design: Any, methods: Mapping[str, Any]) -> dict[str, Any]:
    """Every key of a scenario, with its value."""
    options = {label: method.model_dump(mode="json", by_alias=True) for label, method in methods.items()}
    data = design.model_dump(mode="json", by_alias=True)
    return {**settings.model_dump(mode="json"), **data, "methods": list(methods), "method": options}


def _cell(whole: Mapping[str, Any], given: Mapping[str, Any], key: str, is_group: bool) -> Any:
    """A swept key's value as a table shows it: a number as it was checked, and anything else as it was typed."""
    try:
        value = looked_up(whole, key)
    except KeyError:
        value = None
    if key in given and (is_group or not isinstance(value, int | float)):
        value = given[key]
    if isinstance(value, str | int | float):
        return value
    return "default" if isinstance(value, dict) and key not in given else json.dumps(value)
