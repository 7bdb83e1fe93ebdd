"""Find the value of one setting at which a method reaches a target power."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.io.folder import claim_folder
from simstudy.measures.catalogue import QUANTITIES
from simstudy.measures.estimate import Estimate, Z
from simstudy.measures.families.power import ADJUSTED_POWER, POWER
from simstudy.plugins.keys import repeated_on_discovery
from simstudy.settings import InputError, Probability, Settings
from simstudy.study.cell import Cell
from simstudy.study.request import inspect, request
from simstudy.study.retry import forget_failures
from simstudy.study.runner import fill_store
from simstudy.study.scenario import Scenario, Study
from simstudy.study.series import merge

_STEPS = 8  # grid points in a doubling
_DOUBLINGS = 10  # how far the search goes from the study's own value


class PlanSettings(Settings):
    vary: str = "sample.n"  # power must rise with it
    target: Probability = 0.8
    measure: str | None = None  # by default `power`, or `adjusted_power` for a method without p-values


@repeated_on_discovery
def plan(
    study: Study, settings: PlanSettings, varied: Callable[[Scenario, float], Scenario], out: Path, quiet: bool = True
) -> pd.DataFrame:
    """A row for each scenario that has an effect, and each method. `varied` sets the key to another value."""
    scenarios = [scenario for scenario in study.scenarios if not scenario.design.is_null]
    if not scenarios:
        raise InputError("a plan needs a scenario with an effect, and this study has only null ones")
    for scenario in scenarios:
        start = scenario.values[settings.vary]
        if isinstance(start, bool) or not isinstance(start, int | float) or start <= 0:
            raise InputError(
                f"vary: the study has no positive number at {settings.vary} to start from; check the key, or set it"
            )
        inspect(scenario)
    claim_folder(out, "plan")
    rows = []
    for scenario in scenarios:
        for label in scenario.methods:
            curve = _Curve(scenario, label, settings, varied, out, quiet)
            others = {key: value for key, value in scenario.values.items() if key != settings.vary}
            rows.append({**others, "method": label, **curve.solve()})
    return pd.DataFrame(rows)


class _Curve:
    """One method's power on a geometric grid, computed where the search asks for it."""

    def __init__(
        self,
        scenario: Scenario,
        label: str,
        settings: PlanSettings,
        varied: Callable[[Scenario, float], Scenario],
        out: Path,
        quiet: bool,
    ) -> None:
        self._scenario, self._label, self._settings, self._varied = scenario, label, settings, varied
        self._out, self._quiet, self._measure = out, quiet, settings.measure or POWER.name
        self._start = scenario.values[settings.vary]
        self._points: dict[float, Estimate] = {}
        self._limit = ""

    def solve(self) -> dict[str, Any]:
        """The value at which power crosses the target, and those at which its 95% limits do."""
        self._power(0)
        crossings = [self._crossing(shift) for shift in (0, Z, -Z)]
        if isinstance(self._start, int):
            crossings = [np.ceil(value) for value in crossings]
        found = dict(zip((self._settings.vary, "lower", "upper"), crossings, strict=True))
        note = f"out of reach: {self._limit}" if np.isnan(crossings).any() else ""
        return {"measure": self._measure, "target": self._settings.target, **found, "note": note}

    def _crossing(self, shift: float) -> float:
        """Bracket the crossing of power + shift * mcse, bisect, and interpolate probits on the value's root."""
        target = self._settings.target

        def height(step: int) -> float:
            estimate = self._power(step)
            return estimate.value + shift * estimate.mcse

        near, stride = 0, _STEPS if height(0) < target else -_STEPS
        while True:
            try:
                if abs(near + stride) > _STEPS * _DOUBLINGS:
                    raise InputError(f"searched as far as {self._value(near):g}")
                if (height(near + stride) < target) != (stride > 0):
                    break
                near += stride
            except InputError as error:  # past what the design allows: creep up to its limit
                self._limit, stride = str(error), int(stride / 2)
                if not stride:
                    return np.nan
        low, high = sorted((near, near + stride))
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if height(middle) < target else (low, middle)
        probits = ndtri(np.clip([height(low), height(high)], 1e-4, 1 - 1e-4))
        return float(np.interp(ndtri(target), probits, np.sqrt([self._value(low), self._value(high)])) ** 2)

    def _value(self, step: int) -> float:
        value = self._start * 2 ** (step / _STEPS)
        return round(value) if isinstance(self._start, int) else float(f"{value:.4g}")

    def _power(self, step: int) -> Estimate:
        value = self._value(step)
        if value not in self._points:
            self._points[value] = self._simulate(self._varied(self._scenario, value))
        return self._points[value]

    def _simulate(self, scenario: Scenario) -> Estimate:
        needs_twin = self._measure in QUANTITIES and QUANTITIES[self._measure].measure.needs_twin
        own = {name: measure for name, measure in scenario.settings.measures.items() if name == self._measure}
        settings = scenario.settings.model_copy(update={"adjusted": needs_twin, "measures": own})
        scenario = replace(scenario, settings=settings, methods={self._label: scenario.methods[self._label]})
        inspect(scenario)
        many, located = request(scenario, settings.replicates)
        forget_failures(self._out, many, every=settings.retry)
        fill_store(self._out.absolute(), merge(many), settings.workers, None, 1, self._quiet)
        cell = Cell(self._out, located, self._label)
        at_level = [each for each in cell.measures() if each.alpha in (None, settings.alpha[0])]
        found = {each.quantity.name: each.estimate for each in at_level}
        if cell.own.failed.all():
            raise InputError(f"{self._label} failed in every replicate: {cell.causes().most_common(1)[0][0]}")
        if self._measure not in found and self._settings.measure is None and self._measure == POWER.name:
            self._measure = ADJUSTED_POWER.name
            return self._simulate(scenario)
        if self._measure not in found:
            raise InputError(f"measure: {self._label} has no {self._measure} in this study, only {', '.join(found)}")
        return found[self._measure]
