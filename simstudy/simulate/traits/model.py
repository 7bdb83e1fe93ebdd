"""What a kind of trait offers to the imaging design."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from simstudy.data import Array, Traits
from simstudy.settings import Settings
from simstudy.simulate.effects.settings import EffectSettings
from simstudy.simulate.observe.disease import DiseaseSettings
from simstudy.simulate.traits import rois
from simstudy.simulate.traits.anatomy import Anatomy
from simstudy.simulate.traits.brain import Brains
from simstudy.simulate.traits.settings import SharedSettings

Achieved = dict[str, float]


class TraitModel(Settings):
    """A kind of trait. Its fields are the keys under `traits.<kind>`, and each needs a default.

    The methods default to ROIs that are measured once. A new kind's file also defines a `simstudy.layouts.Layout`
    of the same `kind`, unless its `traits` have one of the existing layouts.
    """

    kind: ClassVar[str]  # the value of `traits.kind` that chooses it
    takes_familial: ClassVar[bool] = True  # whether a polygenic background and a family's environment reach its values
    own_keys: ClassVar[tuple[str, ...]] = ()  # keys outside its section that do nothing with other kinds

    def check(self, shared: SharedSettings) -> None:
        """Raise ValueError if the shared settings do not suit this kind."""

    def check_effect(self, effect: EffectSettings) -> None:
        """Raise ValueError if the effect cannot be given to this kind."""

    def anatomy(self, shared: SharedSettings, status: str | None, rng: np.random.Generator) -> Anatomy:
        """What the replicates share. `status` is the column of a reference table that tells cases from controls."""
        return rois.load_rois(shared, status, rng)

    def values_per_subject(self, anatomy: Anatomy) -> int:
        return len(anatomy.names)

    def acts_on_level(self, effect: EffectSettings) -> bool:
        """Whether the SNPs act on the traits that decide disease."""
        return True

    def measure(self, brains: Brains, rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Achieved]:
        """The values of some people, and what was achieved in them, under sampling `weights` (n,)."""
        drawn = brains.draw(rows, rng)
        return drawn.values, brains.achieved(rows, weights, drawn.genetic, drawn.noise, drawn.familial)

    def traits(self, values: Array, anatomy: Anatomy) -> Traits:
        """Measured `values` with their names and layout."""
        return Traits(values, anatomy.names, self.kind)

    def slopes(self, brains: Brains) -> Array | None:
        """The population slope on each causal SNP, if the sample holds one trait that is linear in them."""
        return None

    def extras(self, traits: Traits) -> dict[str, Array]:
        """Further arrays for the archive that `simulate` writes."""
        return {}

    def files(self) -> list[Path]:
        """The input files that its own settings name."""
        return []

    def idle_keys(self, shared: SharedSettings, effect: EffectSettings, disease: DiseaseSettings) -> dict[str, str]:
        """As in `Design.idle_keys`. The catalogue adds the keys of the other kinds."""
        return rois.idle_keys(shared)

    def describe(self, shared: SharedSettings) -> str:
        """The start of a sentence of the methods section, which goes on to the noise."""
        return rois.describe(shared)

    def describe_effect(self, effect: EffectSettings) -> str:
        """A sentence to follow the one on the causal SNPs, if one is needed."""
        return ""
