"""A user's method. Keys that are not shared options go to the function or the program."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, model_validator

from simstudy.cache import checksum
from simstudy.data import Findings, Sample, TraitKind
from simstudy.io.export import write_counts, write_traits
from simstudy.methods.method import Method
from simstudy.plugins import program
from simstudy.plugins.findings import as_findings, table_fields
from simstudy.plugins.function import NamedFunction, default_timeout
from simstudy.settings import InputPath


class UserMethod(Method):
    """What a bundled method declares in its class, a user's declares in the study file."""

    model_config = ConfigDict(extra="allow")

    own_takes: TraitKind | Literal["trait"] = Field("vectors", alias="takes")  # "trait" is one at a time
    own_unit: Literal["snp", "gene", "pair"] = Field("snp", alias="unit")
    own_needs: tuple[Literal["status", "prevalence"], ...] = Field((), alias="needs")
    own_permutes: Literal["residuals", "genotypes"] = Field("genotypes", alias="permutes")
    own_marginal: bool = Field(False, alias="marginal")
    depends_on: tuple[InputPath, ...] = ()  # other files whose change calls for new results

    takes = property(lambda self: ("vectors" if self.one_trait else self.own_takes,))
    one_trait = property(lambda self: self.own_takes == "trait")
    unit = property(lambda self: self.own_unit)
    needs = property(lambda self: self.own_needs)
    marginal = property(lambda self: self.own_marginal)
    permutes = property(lambda self: self.own_permutes)

    @property
    def _extra(self) -> dict[str, Any]:
        return self.model_extra or {}

    def fingerprint(self) -> object:
        return [checksum(path) for path in self.depends_on]


class FunctionMethod(UserMethod):
    """`target` is called with a Sample, a random generator and its own options."""

    target: NamedFunction

    _owns_timeout: bool = False  # the function has an option of that name

    @model_validator(mode="after")
    def _callable(self) -> Self:
        if "timeout" in self._extra:
            parameters = self.target.signature(self.depends_on).parameters
            takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
            self._owns_timeout = takes_any or "timeout" in parameters
            if not self._owns_timeout and not _is_duration(self._extra["timeout"]):
                raise ValueError(f"timeout should be a positive number of seconds, not {self._extra['timeout']!r}")
        self.target.check(2, self._options(), self.depends_on)
        return self

    def fingerprint(self) -> object:
        return [super().fingerprint(), self.target.fingerprint(self.depends_on)]

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        timeout = None if self._owns_timeout else self._extra.get("timeout", default_timeout.get())
        answer = self.target.ask("call", [sample, rng], self._options(), timeout)
        return as_findings(answer, self.unit, sample)

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self._extra.items() if name != "timeout" or self._owns_timeout}


class ProgramMethod(UserMethod):
    """`command` runs in a folder that holds the sample as files, and writes findings.tsv there."""

    command: program.Command
    timeout: PositiveFloat = program.TIME_LIMIT  # seconds for one call
    own_unit: Literal["snp", "gene"] = Field("snp", alias="unit")

    @model_validator(mode="after")
    def _no_seed(self) -> Self:
        program.check_options(self._extra)
        return self

    def fingerprint(self) -> object:
        return [super().fingerprint(), program.fingerprint(self.command)]

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        with program.scratch_folder({"prevalence": sample.prevalence, **self._extra}, rng) as folder:
            write_counts(sample, folder)
            write_traits(sample, folder)
            program.run_program(self.command, folder, self.timeout)
            table = program.read_output(folder / "findings.tsv", ["unit"]).set_index("unit")
        return as_findings(table_fields(table, self.unit, sample), self.unit, sample)


def _is_duration(value: Any) -> bool:
    return type(value) in (int, float) and value > 0
