"""Equal effects on every ROI."""

from simstudy.simulate.effects.pattern import DrawEffects, Pattern, indicator
from simstudy.simulate.traits.anatomy import Anatomy


class AllRois(Pattern):
    name = "all"
    equal = True

    def prepare(self, anatomy: Anatomy, affected: int, snps: int) -> DrawEffects:
        return lambda free, snp, rng: indicator(free, anatomy)

    def describe(self) -> str:
        return "all ROIs"
