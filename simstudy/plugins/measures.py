"""A user's measure: a function of one replicate's findings and truth. Other keys go to the function."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, PositiveFloat, model_validator

from simstudy.cache import checksum
from simstudy.data import Findings, Truth
from simstudy.plugins.function import NamedFunction
from simstudy.plugins.program import TIME_LIMIT
from simstudy.settings import FitError, InputPath, Settings

_FIELDS = frozenset(field.name for field in fields(Findings))


class FunctionMeasure(Settings):
    """`target` is called with the Findings, the Truth and its own options."""

    model_config = ConfigDict(extra="allow")

    target: NamedFunction
    about: str = ""
    larger_is_better: bool | None = None
    depends_on: tuple[InputPath, ...] = ()
    timeout: PositiveFloat = TIME_LIMIT

    @model_validator(mode="after")
    def _callable(self) -> Self:
        self.target.check(2, self.model_extra or {}, self.depends_on)
        return self

    def fingerprint(self) -> object:
        return [self.target.fingerprint(self.depends_on), [checksum(path) for path in self.depends_on]]

    def __call__(self, stored: Mapping[str, Any], whole: Callable[[], Findings], truth: Truth) -> float:
        """The value, or NaN where it does not apply. `whole` is called only if the `stored` fields are not enough."""
        with suppress(FitError):
            return self._value(StoredFindings.of(stored), truth)
        return self._value(whole(), truth)

    def _value(self, findings: Findings, truth: Truth) -> float:
        answer = self.target.call(findings, truth, timeout=self.timeout, **(self.model_extra or {}))
        if answer is None:
            return math.nan
        value = np.asarray(answer)
        if value.size != 1 or value.dtype.kind not in "biuf" or np.isinf(value).any():
            raise FitError(f"gave {answer!r:.60}, which is not one finite number")
        return float(value.item())


class NotStored(SystemExit):
    """A field is not in the store. As an exit, it ends the user's call even past an `except Exception`."""


class StoredFindings(Findings):
    """Findings with only some of their fields."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        findings = cls.__new__(cls)
        object.__getattribute__(findings, "__dict__").update(stored)
        return findings

    def __getattribute__(self, name: str) -> Any:
        stored = object.__getattribute__(self, "__dict__")
        if (name in _FIELDS and name not in stored) or (name == "__dict__" and stored.keys() < _FIELDS):
            raise NotStored(name)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFindings.of, (object.__getattribute__(self, "__dict__"),)
