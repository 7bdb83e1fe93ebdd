"""Kim and Pan's (2015) design: one SNP, one trait and five covariates in a case-control sample."""

from dataclasses import replace
from itertools import count
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit, roots_hermitenorm

from simstudy.data import NULL, SIGNAL, Genotypes, NullSnps, Sample, Snps, Traits, Truth
from simstudy.settings import InputError, Probability, Settings
from simstudy.simulate.designs.design import Design, Draw
from simstudy.simulate.observe.sampling import People, fill_quotas
from simstudy.simulate.read_only import read_only


class Setup(NamedTuple):
    snp: str
    maf: float
    snp_on_trait: float  # mm³ per allele, at phi = 1
    snp_on_disease: float  # log odds per allele
    trait_on_disease: float  # log odds per mm³
    residual_sd: float
    intercepts: dict[float, float]  # of the disease model, by the paper's label for the prevalence


# The paper's Table 3, with the sign of set-up 2's SNP on disease reversed. The last two fields are calibrated.
SETUPS = {
    1: Setup("rs429358", 0.27, -270, 1.76, -4.6e-4, 625, {0.23: -2.68, 0.10: -3.51}),
    2: Setup("rs6463843", 0.45, -106, -0.61, -3.3e-4, 590, {0.23: -0.73, 0.10: -1.08}),
}

# Assumed, and independent. Those with no SD are binary.
COVARIATES = ("sex", "handedness", "education", "age", "icv")
MEANS = np.array([0.55, 0.93, 15.5, 75.7, 1570])
SDS = np.array([3, 6.5, 165])
EFFECTS = np.array([100, 0, 10, -30, 1.2])
BINARY = len(MEANS) - len(SDS)

PAPER_N, PAPER_CASES = 324, 144
MAX_COHORT = 5_000_000


class Quotas(Settings):
    n: Annotated[int, Field(ge=2)] = PAPER_N
    cases: Annotated[int, Field(ge=1)] | None = None  # by default 144 of 324, and half of any other number

    @model_validator(mode="after")
    def _leaves_controls(self) -> Self:
        if self.cases is not None and self.cases >= self.n:
            raise ValueError(f"{self.cases} cases leave no controls among {self.n} subjects")
        return self

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of cases and controls."""
        cases = self.cases or (PAPER_CASES if self.n == PAPER_N else self.n // 2)
        return cases, self.n - cases


class Secondary(Design):
    """The SNP and the trait both act on disease, so sampling by status distorts the trait's slope on the SNP."""

    setup: Literal[1, 2] = 1
    prevalence: Probability = 0.23
    phi: Annotated[float, Field(ge=-100, le=100)] = 1.0  # scales the SNP's effect on the trait
    calibrated: bool = True  # at prevalences 0.23 and 0.10, use the intercepts that match the paper's tables
    sample: Quotas = Quotas()

    @property
    def slope(self) -> float:
        """The population slope of the trait on the SNP."""
        return self.phi * SETUPS[self.setup].snp_on_trait

    def risk(self, intercept: float) -> float:
        """The population's prevalence, given the disease model's intercept."""
        setup = SETUPS[self.setup]
        z, weights = roots_hermitenorm(24)
        values = z * np.hypot(setup.residual_sd, np.linalg.norm(SDS * EFFECTS[BINARY:]))
        shares = weights / weights.sum()
        for mean, effect in zip(MEANS[:BINARY], EFFECTS[:BINARY], strict=True):
            values = np.add.outer(effect * (np.arange(2) - mean), values).ravel()
            shares = np.outer([1 - mean, mean], shares).ravel()
        snp = np.arange(3)[:, None]
        risks = expit(intercept + setup.snp_on_disease * snp + setup.trait_on_disease * (self.slope * snp + values))
        return float(np.array([(1 - setup.maf) ** 2, 2 * setup.maf * (1 - setup.maf), setup.maf**2]) @ risks @ shares)

    def intercept(self) -> float:
        """The disease model's intercept: calibrated to the paper's tables, or else solved for the prevalence."""
        if self.calibrated and self.prevalence in SETUPS[self.setup].intercepts:
            return SETUPS[self.setup].intercepts[self.prevalence]
        from scipy.optimize import brentq

        return float(brentq(lambda intercept: self.risk(intercept) - self.prevalence, -800, 800))

    def prepare(self, seed: int) -> Draw:
        intercept = self.intercept()
        risk = self.risk(intercept)
        cases, controls = self.sample.counts
        needed = max(cases / risk, controls / (1 - risk))
        if needed > MAX_COHORT:
            raise InputError(
                f"prevalence: {cases} cases and {controls} controls at a prevalence of {risk:.3g} need a cohort of "
                f"{needed:.3g} people, and the limit is {MAX_COHORT:,}"
            )
        batch = int(needed * (1 + 2 / min(cases, controls) ** 0.5))  # one batch is nearly always enough
        snps = read_only(replace(Snps.numbered(1), name=np.array([SETUPS[self.setup].snp])))
        affected = self.phi != 0
        truth = Truth(
            labels=np.array([SIGNAL if affected else NULL], np.int8),
            signals=[np.array([0])] if affected else (),
            traits=np.array([affected]),
            effects=np.array([self.slope]),
            causal=snps if affected else None,
        )
        truth = read_only(truth)

        def draw(rng: np.random.Generator) -> tuple[Sample, Truth]:
            people, rows = fill_quotas((self._people(batch, intercept, rng) for _ in count()), cases, controls)
            prevalence = np.count_nonzero(people["status"]) / len(people["status"])
            genotypes = Genotypes(people["snp"][:, None], snps)
            traits = Traits(people["trait"][:, None], ("hippocampus",))
            cohort = Sample(genotypes, traits, people["covariates"], COVARIATES, people["status"], prevalence)
            sample = replace(cohort.take(rows), cohort=lambda: cohort)
            null_snps = None if affected else self._null_snps(sample, intercept)
            return sample, replace(truth, achieved={"prevalence": prevalence}, exhibits={}, null_snps=null_snps)

        return draw

    def _null_snps(self, sample: Sample, intercept: float) -> NullSnps:
        setup, status = SETUPS[self.setup], sample.status
        assert status is not None
        by_genotype = intercept + setup.snp_on_disease * np.arange(3) + setup.trait_on_disease * sample.traits.values
        risk = expit(by_genotype) @ [(1 - setup.maf) ** 2, 2 * setup.maf * (1 - setup.maf), setup.maf**2]
        bounds = np.column_stack([np.where(status, risk, 1), np.where(status, 0, risk)])
        return NullSnps(np.array([[setup.maf]]), None, setup.snp_on_disease, bounds)

    def _people(self, size: int, intercept: float, rng: np.random.Generator) -> People:
        setup = SETUPS[self.setup]
        snp = (rng.random((2, size)) < setup.maf).sum(axis=0, dtype=np.int8)
        binary = rng.random((BINARY, size)) < MEANS[:BINARY, None]
        normal = MEANS[BINARY:, None] + SDS[:, None] * rng.standard_normal((len(SDS), size))
        covariates = np.concatenate([binary, normal]).T
        trait = self.slope * snp + covariates @ EFFECTS + rng.normal(-MEANS @ EFFECTS, setup.residual_sd, size)
        risk = expit(intercept + setup.snp_on_disease * snp + setup.trait_on_disease * trait)
        status = (rng.random(size) < risk).view(np.int8)
        return {"snp": snp, "covariates": covariates, "trait": trait, "status": status}

    def twin(self) -> Self:
        return self.model_copy(update={"phi": 0.0})

    def requested(self) -> dict[str, float]:
        return {"prevalence": self.prevalence}

    def idle_keys(self) -> dict[str, str]:
        if self.prevalence in SETUPS[self.setup].intercepts:
            return {}
        return {"calibrated": "prevalence=0.23 or prevalence=0.1"}

    def describe(self) -> str:
        setup, intercept = SETUPS[self.setup], self.intercept()
        cases, controls = self.sample.counts
        return (
            f"Data followed set-up {self.setup} of [@kim2015]. A SNP with minor allele frequency {setup.maf} changed a "
            f"normal trait by {self.slope or 0:g} per allele, beside five independent covariates and a residual SD of "
            f"{setup.residual_sd:g}. Disease followed a logistic model with intercept {intercept:.2f} and log odds of "
            f"{setup.snp_on_disease} per allele and {setup.trait_on_disease} per unit of the trait, which gave a "
            f"prevalence of {self.risk(intercept):.3g}. People were drawn until there were {cases} cases and "
            f"{controls} controls. Everyone drawn formed the cohort, whose share of cases was the assumed prevalence."
        )
