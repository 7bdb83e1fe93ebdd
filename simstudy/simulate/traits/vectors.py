"""A value for each ROI of each subject."""

from simstudy.data import Array
from simstudy.simulate.traits.brain import Brains
from simstudy.simulate.traits.model import TraitModel


class Vectors(TraitModel):
    kind = "vectors"

    def slopes(self, brains: Brains) -> Array | None:
        if len(brains.anatomy.names) > 1:
            return None
        causal = brains.pathways[0]
        return brains.ratio * brains.anatomy.sd[0] * (causal.loadings[:, 0] @ causal.snps.slopes)
