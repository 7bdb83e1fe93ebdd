"""What every method declares, and the options that all methods share."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from simstudy.data import Findings, Sample, Unit
from simstudy.inference.trait_forms import TraitForms

Folds = Annotated[int, Field(ge=2, le=1000)]


class Method(TraitForms):
    """A callable from a Sample and a random generator to Findings. Its fields are its options.

    It receives traits of a kind that it `takes`, with no missed visits, and no missing values unless it
    `handles_missing_traits`. It adjusts for the covariates itself. `simstudy.methods.adapters.apply` does the rest.
    """

    unit: ClassVar[Unit] = "snp"
    needs: ClassVar[tuple[Literal["status", "prevalence"], ...]] = ()
    permutes: ClassVar[Literal["residuals", "genotypes"]] = "genotypes"
    marginal: ClassVar[bool] = False  # each SNP's score depends on no other SNP
    streams: ClassVar[bool] = False  # reads genotypes in blocks or by gene, never all at once

    subjects: Literal["sample", "cohort"] = "sample"
    prevalence_shift: Annotated[float, Field(gt=-1, lt=1)] = 0.0  # error added to the assumed prevalence
    correction: Literal["fwer", "fdr"] = "fwer"  # Bonferroni (the maximum statistic, with permutations) or BH
    permutations: Annotated[int, Field(ge=0, le=10**7)] = 0
    keep_below: Annotated[float, Field(ge=0, le=1)] = 0.05  # single tests with a larger p-value are not listed

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        raise NotImplementedError

    def check(self, sample: Sample) -> None:
        """Raise InputError, before any work, if the options cannot suit samples of this shape."""

    def scores_only(self) -> "Method":
        """This method without the work that leaves its scores unchanged, for use in permutations."""
        return self
