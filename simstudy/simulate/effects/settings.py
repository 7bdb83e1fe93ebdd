"""The settings of the genetic effect. "Published" values are those of Sim et al. (2013)."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from simstudy.settings import Settings, Share
from simstudy.simulate.setting_types import LogOdds, NameList

_MODELS = {
    "additive": "additively",
    "epistatic": "in pairs, by their products",
    "pure_epistatic": "in pairs, with no marginal effect",
}


class EffectSettings(Settings):
    size: Share = 0.05  # of an affected ROI's variance, explained by the causal SNPs together
    model: Literal["additive", "epistatic", "pure_epistatic"] = "additive"
    snps: Annotated[int, Field(ge=1, le=1000)] | NameList = 4  # the causal SNPs; published: up to 16
    maf: Annotated[float, Field(gt=0, le=0.5)] = 0.2  # published
    maf_tolerance: PositiveFloat = 0.1
    typed: bool = True  # if not, the causal SNPs are left out of the sample
    acts_on: Literal["both", "level", "slope"] = "both"  # with visits
    spurious: NonNegativeInt = 0  # SNPs that act as strongly on as many other ROIs, and not on disease
    target: Literal["any", "disease"] = "any"  # whether finding a spurious SNP is a true discovery
    direct: LogOdds = 0.0  # of disease, per allele of the first causal SNP

    @property
    def causal_count(self) -> int:
        return self.snps if isinstance(self.snps, int) else len(self.snps)

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if self.model != "additive" and (self.causal_count % 2 or self.spurious % 2):
            raise ValueError(f"model={self.model} pairs the SNPs, so `snps` and `spurious` must be even")
        if not isinstance(self.snps, int) and len(set(self.snps)) < len(self.snps):
            raise ValueError("`snps` names a SNP twice")
        return self

    def twin(self) -> "EffectSettings":
        """No effect on any trait.

        Which SNPs would have been causal matters only if they act on disease, are left out or give an estimand.
        """
        kept = ("snps", "maf", "maf_tolerance", "typed", "direct")
        return EffectSettings(size=0, **{key: getattr(self, key) for key in kept})

    def idle_keys(self) -> dict[str, str]:
        if self.spurious:
            return {}
        idle = {"effect.target": "effect.spurious above 0"}
        if isinstance(self.snps, tuple):
            idle |= dict.fromkeys(["effect.maf", "effect.maf_tolerance"], "effect.snps as a number, not names")
        return idle

    def describe(self) -> str:
        chosen = f"drawn afresh in each replicate at a MAF near {self.maf:g}" if isinstance(self.snps, int) else "named"
        untyped = "" if self.typed else ", and left untyped"
        return (
            f"The causal SNPs ({self.causal_count}, {chosen}{untyped}) acted {_MODELS[self.model]}, and explained "
            f"{100 * self.size:g}% of the variance of each affected trait."
        )

    def describe_spurious(self) -> str:
        if not self.spurious:
            return ""
        verdict = "true" if self.target == "any" else "false"
        return f"Another {self.spurious} SNPs acted on other ROIs, and finding them counted as {verdict}."

    def describe_direct(self) -> str:
        if not self.direct:
            return ""
        return f"One SNP also acted on disease directly, with a log odds ratio of {self.direct:g}."
