"""What a plan found, as objects, as tables and as provenance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.io.provenance import Provenance, Recorded, input_files
from simstudy.measures.measure import Quantity
from simstudy.simulate.designs.imaging import Imaging
from simstudy.study.plan.curve import Curve, Point
from simstudy.study.plan.settings import PlanSettings
from simstudy.study.plan.trials import Data, ErrorCheck
from simstudy.study.scenario import Scenario, Study

NOT_MEASURED = "not measured"


class AnswerRecord(Recorded):
    """The design and the method at an answer, or at the start where there is none."""

    values: dict[str, Any]
    seed: int
    level: float | None
    design: dict[str, Any]
    method: dict[str, dict[str, Any]]


class PlanProvenance(Provenance):
    name: str
    answers: list[AnswerRecord]


@dataclass(frozen=True)
class Answer:
    """One method in one scenario, at one level."""

    label: str
    others: Mapping[str, Any]  # the swept keys, without the planned one
    scenario: Scenario  # at the answer, or at the start where there is none
    quantity: Quantity
    level: float | None  # None for a measure that has no level
    points: Sequence[Point]
    curve: Curve | None = None  # None if the target is out of reach
    value: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    note: str = ""
    error: ErrorCheck | str = ""  # or why it was not measured
    data: Data | None = None

    @property
    def verdict(self) -> str:
        return self.error.verdict if isinstance(self.error, ErrorCheck) else NOT_MEASURED


@dataclass(frozen=True)
class Plan:
    study: Study
    settings: PlanSettings
    answers: Sequence[Answer]

    def table(self) -> pd.DataFrame:
        """A row for each answer."""
        rows = []
        for answer in self.answers:
            error, design = answer.error, answer.scenario.design
            row = self._names(answer) | {"target": self.settings.target, self.settings.vary: answer.value}
            row |= {"lower": answer.lower, "upper": answer.upper, "note": answer.note, "verdict": answer.verdict}
            rates = [np.nan] * 3
            if isinstance(error, ErrorCheck) and error.estimate.interval:
                rates = [error.estimate.value, *error.estimate.interval]
            row |= dict(zip(("error_rate", "error_lower", "error_upper"), rates, strict=True))
            if isinstance(design, Imaging):
                row["population"] = design.evolution.size if answer.curve else np.nan
            rows.append(row)
        return pd.DataFrame(rows)

    def points(self) -> pd.DataFrame:
        """A row for each simulated point."""
        rows = [
            self._names(answer)
            | {self.settings.vary: value, "estimate": power.value, "mcse": power.mcse, "replicates": replicates}
            for answer in self.answers
            for value, replicates, power in answer.points
        ]
        return pd.DataFrame(rows)

    def provenance(self) -> PlanProvenance:
        study, records = self.study, []
        for answer in self.answers:
            scenario = answer.scenario
            records.append(
                AnswerRecord(
                    values=dict(scenario.values),
                    seed=scenario.settings.seed,
                    level=answer.level,
                    design=scenario.design.model_dump(mode="json", by_alias=True),
                    method={answer.label: scenario.methods[answer.label].model_dump(mode="json", by_alias=True)},
                )
            )
        return PlanProvenance(
            name=study.name,
            seed=study.settings.seed,
            inputs=input_files(sorted({path for each in study.scenarios for path in each.design.files()})),
            settings=self.settings.model_dump() | study.settings.model_dump(mode="json", exclude={"out", "workers"}),
            answers=records,
        )

    @staticmethod
    def _names(answer: Answer) -> dict[str, Any]:
        level = np.nan if answer.level is None else answer.level
        return {**answer.others, "method": answer.label, "measure": answer.quantity.name, "alpha": level}
