"""A user's data generator. Its `twin` gives the parameters at which no SNP acts on any trait."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from simstudy.data import NULL, SIGNAL, Array, Genes, Genotypes, Sample, Snps, Traits, Truth
from simstudy.io.genes import window_genes
from simstudy.plugins import program
from simstudy.plugins.function import NamedFunction
from simstudy.plugins.messages import rewound, stream_of
from simstudy.plugins.read_ahead import generate
from simstudy.settings import InputError, InputPath, suggestion
from simstudy.simulate.designs.design import Design, Draw

_GENE_SIZE = 10
_REQUIRED = ("genotypes", "traits", "causal")
_OPTIONAL = ("covariates", "status", "prevalence")


class UserDesign(Design):
    parameters: dict[str, Any] = Field(default_factory=dict)
    null_parameters: dict[str, Any] = Field(alias="twin", min_length=1)
    depends_on: tuple[InputPath, ...] = ()  # other files whose change calls for new results
    timeout: PositiveFloat = program.TIME_LIMIT  # seconds for one call

    def twin(self) -> Self:
        return self.model_copy(update={"parameters": self.parameters | self.null_parameters})

    def files(self) -> list[Path]:
        return list(self.depends_on)

    def describe(self) -> str:
        if not self.parameters:
            return "The data came from a user's generator."
        listed = ", ".join(f"{name} = {value}" for name, value in self.parameters.items())
        return f"The data came from a user's generator, with {listed}."

    def prepare(self, seed: int) -> Draw:
        is_null = self.is_null

        def draw(rng: np.random.Generator) -> tuple[Sample, Truth]:
            sample, truth = self._generate(rng)
            if len(truth.labels) != len(sample.genotypes.snps) or len(sample) != sample.genotypes.shape[0]:
                raise InputError("generator: the genotypes, the covariates and the truth's labels differ in size")
            if is_null:
                truth = Truth(np.full_like(truth.labels, NULL), effects=truth.effects, null_snps=truth.null_snps)
            return sample, truth

        return draw

    def _generate(self, rng: np.random.Generator) -> tuple[Sample, Truth]:
        raise NotImplementedError


class FunctionDesign(UserDesign):
    """`generator` is called with a random generator and the parameters."""

    generator: NamedFunction

    @model_validator(mode="after")
    def _callable(self) -> Self:
        self.generator.check(1, self.parameters, self.depends_on)
        self.generator.check(1, self.parameters | self.null_parameters)
        return self

    def fingerprint(self) -> object:
        return self.generator.fingerprint(self.depends_on)

    def _generate(self, rng: np.random.Generator) -> tuple[Sample, Truth]:
        unused = stream_of(rng)
        sample, truth = _data_set(generate(self.generator, rng, self.parameters, self.timeout))
        if sample.cohort is None:
            return sample, truth

        @cache
        def cohort() -> Sample:
            """The function that gives it stayed in the generator's process, so the replicate is drawn again."""
            return self.generator.ask("cohort", [rewound(rng, unused)], self.parameters, self.timeout)

        return replace(sample, cohort=cohort), truth


class ProgramDesign(UserDesign):
    """`generator` runs in a folder that holds the parameters as options.json, and writes the data there."""

    generator: program.Command

    @model_validator(mode="after")
    def _no_seed(self) -> Self:
        program.check_options(self.parameters)
        return self

    def fingerprint(self) -> object:
        return program.fingerprint(self.generator)

    def _generate(self, rng: np.random.Generator) -> tuple[Sample, Truth]:
        with program.scratch_folder(self.parameters, rng) as folder:
            program.run_program(self.generator, folder, self.timeout)
            genotypes, traits = (program.read_output(folder / f"{name}.tsv") for name in ("genotypes", "traits"))
            causal = program.read_output(folder / "causal.tsv", ["snp"])["snp"]
            covariates = None
            if (folder / "covariates.tsv").exists():
                covariates = program.read_output(folder / "covariates.tsv")
        unknown = causal[~causal.isin(genotypes.columns)]
        if len(unknown):
            raise InputError(f"generator: causal.tsv names {unknown.iloc[0]!r}, which is no column of genotypes.tsv")
        return _from_arrays(
            genotypes,
            traits.drop(columns="status", errors="ignore"),
            genotypes.columns.get_indexer(causal),
            covariates,
            traits.get("status"),
            self.parameters.get("prevalence"),
        )


def _data_set(answer: Any) -> tuple[Sample, Truth]:
    if isinstance(answer, tuple | list) and [type(part) for part in answer] == [Sample, Truth]:
        return answer[0], answer[1]
    if not isinstance(answer, Mapping):
        raise InputError("generator: return a dictionary of genotypes, traits and causal; or a Sample and a Truth")
    for key in answer:
        if key not in _REQUIRED + _OPTIONAL:
            raise InputError(f"generator: its dictionary has {key!r}{suggestion(str(key), _REQUIRED + _OPTIONAL)}")
    for key in _REQUIRED:
        if key not in answer:
            raise InputError(f"generator: its dictionary lacks {key!r}")
    return _from_arrays(**answer)


def _from_arrays(
    genotypes: Any,
    traits: Any,
    causal: Any,
    covariates: Any = None,
    status: Any = None,
    prevalence: float | None = None,
) -> tuple[Sample, Truth]:
    """The short form of a generator's answer. Every SNP that is not `causal` counts as null, so none may be in LD."""
    calls = _calls(genotypes)
    n, p = calls.shape
    values = np.asarray(traits, float)
    columns = np.empty((n, 0)) if covariates is None else np.asarray(covariates, float)
    if len(values) != n or len(columns) != n:
        raise InputError(
            f"generator: the genotypes have {n} rows, the traits {len(values)} and the covariates {len(columns)}"
        )
    if values.ndim > 2:
        raise InputError(
            "generator: traits must be (n,) or (n, q); for visits or networks, return a Sample and a Truth"
        )
    if np.isinf(values).any() or not np.isfinite(columns).all():
        raise InputError("generator: a trait is infinite, or a covariate is missing or infinite")
    if np.isnan(values).all():
        raise InputError("generator: every trait value is missing")
    if status is not None and (np.shape(status) != (n,) or not np.isin(status, (0, 1)).all()):
        raise InputError(f"generator: status must be 0 (control) or 1 (case) for each of the {n} subjects")
    values = values.reshape(n, -1)
    columns = columns.reshape(n, columns.size // n)
    snps, genes = _numbered(p)
    labels = np.full(p, NULL, np.int8)
    labels[_causal(causal, p)] = SIGNAL
    sample = Sample(
        Genotypes(calls, snps),
        Traits(values, [f"trait{number + 1}" for number in range(values.shape[1])]),
        columns,
        [f"covariate{number + 1}" for number in range(columns.shape[1])],
        None if status is None else np.asarray(status, np.int8),
        prevalence,
        genes,
    )
    return sample, Truth(labels, [np.array([snp]) for snp in np.flatnonzero(labels)])


@lru_cache(maxsize=4)
def _numbered(count: int) -> tuple[Snps, Genes]:
    """Replicates share them, so they cannot be written to."""
    snps = Snps.numbered(count)
    genes = window_genes(snps, _GENE_SIZE)
    for array in (*vars(snps).values(), genes.name, *genes.members):
        array.flags.writeable = False
    return snps, genes


def _calls(genotypes: Any) -> Array:
    """Allele counts as int8, where NaN or -1 is a missing call; any other values as floats."""
    calls = np.asarray(genotypes)
    if calls.ndim != 2:
        raise InputError(f"generator: genotypes must be (subjects, SNPs), not of shape {calls.shape}")
    if calls.dtype.kind in "iu" and calls.min(initial=0) >= -1 and calls.max(initial=0) <= 2:
        return calls.astype(np.int8)
    calls = np.asarray(genotypes, float)
    counts = np.where(np.isnan(calls), -1, calls)
    if (counts == counts.clip(-1, 2).round()).all():
        return counts.astype(np.int8)
    if not np.isfinite(calls).all():
        raise InputError("generator: genotypes that are not counts of 0, 1 or 2 must have no missing values")
    return calls


def _causal(causal: Any, snps: int) -> Array:
    """Indices, from indices or from a mask."""
    given = np.atleast_1d(causal)
    if given.dtype == bool and given.shape == (snps,):
        return np.flatnonzero(given)
    indices = set(given.tolist()) if given.ndim == 1 and given.dtype.kind in "iuf" else set()
    if len(indices) < given.size or not all(0 <= index < snps and index % 1 == 0 for index in indices):
        raise InputError(f"generator: causal must hold distinct indices from 0 to {snps - 1}, or {snps} booleans")
    return given.astype(int)
