"""The keys of a plan, beside those of a study."""

from simstudy.settings import Probability, Settings

SAMPLE_SIZE, EFFECT_SIZE = "sample.n", "effect.size"


class PlanSettings(Settings):
    vary: str = SAMPLE_SIZE  # power must rise with it
    target: Probability = 0.8
    measure: str | None = None  # by default power by the method's own p-values, or else size-adjusted power
