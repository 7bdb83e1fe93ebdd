"""A kind of trait with values of a new shape: each ROI in the left and in the right hemisphere."""

from dataclasses import replace

import numpy as np

from simstudy.data import Traits
from simstudy.layouts import Layout, TraitFiles
from simstudy.simulate.traits.model import TraitModel


class Toy(TraitModel):
    kind = "toy"

    asymmetry: float = 1.0

    def values_per_subject(self, anatomy):
        return 2 * len(anatomy.names)

    def measure(self, brains, rows, weights, rng):
        both, achieved = super().measure(brains, rows, weights, rng)
        return np.stack([both + self.asymmetry / 2, both - self.asymmetry / 2], axis=1), achieved

    def describe(self, shared):
        return f"{super().describe(shared)}, in two hemispheres"


class ToyLayout(Layout):
    kind = "toy"
    flat = False
    files = ("hemispheres.npz",)

    def convert(self, sample, form, whole):
        means = Traits(self.traits.values.mean(axis=1), self.traits.names)
        return replace(sample, traits=means), ["the mean of the hemispheres"]

    def exported(self):
        values = self.traits.values
        return TraitFiles(np.arange(len(values)), archives={"hemispheres.npz": {"values": values}})
