"""The parts of the traits that make relatives alike: the polygenic background, and the family's environment."""

import numpy as np

from simstudy.data import Array
from simstudy.simulate.effects.polygenic import Background, draw_effects
from simstudy.simulate.heredity import Heredity
from simstudy.simulate.traits.anatomy import Anatomy
from simstudy.simulate.traits.normal_noise import NormalNoise

Parts = dict[str, Array]  # each (n, q), by the name of its share in `Truth.achieved`


class Familial:
    """One replicate's parts for a population, each with its share of the anatomy's variance.

    `sums` (N,) holds everyone's weighted sum of them, and `variance` is its variance within subpopulations.
    """

    def __init__(self, heredity: Heredity, anatomy: Anatomy, weights: Array, rng: np.random.Generator) -> None:
        size, self._rng = len(heredity.population), rng
        self.sums, self.variance = np.zeros(size), 0.0
        self._background = self._environment = None
        if heredity.loci and heredity.polygenic.heritability:
            effects = draw_effects(heredity.polygenic, anatomy, rng)
            effects *= np.sqrt(heredity.polygenic.heritability) * anatomy.sd
            self._background = Background(heredity.loci, effects)
            self.sums += self._background.on_sum(weights)
            self.variance += np.sum((effects @ weights) ** 2)
        if heredity.families and heredity.shared_environment:
            first, second = heredity.families.pairs.T
            self._home = np.arange(size)  # an unrelated person has a family's environment too
            self._home[second] = first
            self._environment = NormalNoise(anatomy, weights, size, rng)
            self._environment_sd = np.sqrt(heredity.shared_environment)
            self.sums += self._environment_sd * self._environment.sums[self._home]
            self.variance += heredity.shared_environment * (weights @ anatomy.covariance_with(weights))

    def draw(self, rows: Array) -> Parts:
        """The parts of some people. Relatives must be drawn together."""
        parts = {}
        if self._background:
            parts["heritability"] = self._background.on_traits(rows)
        if self._environment:
            homes, home = np.unique(self._home[rows], return_inverse=True)
            parts["shared_environment"] = (self._environment_sd * self._environment.draw(homes, self._rng))[home]
        return parts
