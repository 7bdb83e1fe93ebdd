"""An independent normal effect on every ROI."""

from simstudy.simulate.effects.pattern import DrawEffects, Pattern
from simstudy.simulate.traits.anatomy import Anatomy


class Dense(Pattern):
    name = "dense"

    def prepare(self, anatomy: Anatomy, affected: int, snps: int) -> DrawEffects:
        return lambda free, snp, rng: rng.standard_normal(len(anatomy.roi_names))

    def describe(self) -> str:
        return "all ROIs, with independent normal effects"
