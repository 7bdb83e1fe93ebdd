"""Age, sex, scanner site and ancestry: what they do to the traits, and what the analyst sees of them."""

import numpy as np
from scipy.linalg import eigh

from simstudy.data import Array
from simstudy.simulate.observe.recruitment import SampleSettings
from simstudy.simulate.population import Population
from simstudy.simulate.traits.anatomy import Anatomy
from simstudy.simulate.traits.settings import SharedSettings

_AGE_MEAN, _AGE_SD = 75.7, 6.5  # as in ADNI
_MARKERS = 2000  # unlinked SNPs behind the ancestry components


class Covariates:
    """One replicate's covariates for everyone in the population."""

    def __init__(
        self, population: Population, anatomy: Anatomy, settings: SharedSettings, rng: np.random.Generator
    ) -> None:
        size, self._population = len(population), population
        if reference := anatomy.covariates:
            self._own = reference.values[rng.integers(len(reference.values), size=size)]
            self._names = list(reference.names)
            centre, effects = reference.values.mean(axis=0), reference.effects
        else:
            self._own = np.column_stack([rng.normal(_AGE_MEAN, _AGE_SD, size), rng.integers(2, size=size)])
            self._names, centre = ["age", "sex"], np.array([_AGE_MEAN, 0.5])
            effects = np.outer([settings.age_effect / _AGE_SD, settings.sex_effect], anatomy.sd)
        along_chain = population.subpopulation / max(len(population.subpopulation_names) - 1, 1)
        self._causes = np.column_stack([self._own - centre, along_chain - along_chain.mean()])
        self._effects = np.vstack([effects, settings.ancestry_shift * anatomy.sd])
        self._site = rng.integers(settings.sites, size=size)
        site_sd = settings.site_sd if settings.sites > 1 else 0
        self._site_shift = rng.normal(0, site_sd, (settings.sites, len(anatomy.sd))) * anatomy.sd

    def on_sum(self, weights: Array) -> Array:
        """Everyone's effect on a weighted sum of the true traits. A scanner changes only the measurement."""
        return self._causes @ (self._effects @ weights)

    def on_traits(self, rows: Array) -> Array:
        """The effect on the measured traits of some people, (n, q)."""
        return self._causes[rows] @ self._effects + self._site_shift[self._site[rows]]

    def subpopulations(self, rows: Array) -> Array:
        """Indicators (n, k) of the subpopulations that some people come from."""
        group = self._population.subpopulation[rows]
        return (group[:, None] == np.unique(group)).astype(float)

    def observed(self, rows: Array, settings: SampleSettings, rng: np.random.Generator) -> tuple[Array, list[str]]:
        """The analyst's covariates (n, c) and their names."""
        sites = np.arange(1, len(self._site_shift))
        columns = [self._own[rows], self._site[rows, None] == sites]
        names = self._names + [f"site{site + 1}" for site in sites]
        group, labels = self._population.subpopulation[rows], self._population.subpopulation_names
        if settings.ancestry == "labels":
            columns.append(group[:, None] == np.arange(1, len(labels)))
            names += [f"ancestry_{label}" for label in labels[1:]]
        elif settings.ancestry == "components":
            columns.append(_components(self._population.subpopulation_frequency, group, settings.components, rng))
            names += [f"PC{number}" for number in range(1, settings.components + 1)]
        return np.hstack(columns, dtype=float), names


def idle_effects(settings: SharedSettings) -> dict[str, str]:
    """The effects of covariates that these settings leave idle, as in `Design.idle_keys`."""
    idle: dict[str, str] = {}
    if settings.covariates:
        idle |= dict.fromkeys(["traits.age_effect", "traits.sex_effect"], "traits.covariates=null")
    if settings.sites == 1:
        idle["traits.site_sd"] = "traits.sites above 1"
    return idle


def describe_ancestry_shift(settings: SharedSettings) -> str:
    if not settings.ancestry_shift:
        return ""
    return f"Ancestry shifted every trait by up to {settings.ancestry_shift:g} SD."


def describe_covariates(settings: SharedSettings, sample: SampleSettings) -> str:
    covariates = [f"those of {settings.covariates.name}" if settings.covariates else "age, sex"]
    if settings.sites > 1:
        covariates.append("site")
    if sample.ancestry == "labels":
        covariates.append("subpopulation (where there were several)")
    elif sample.ancestry == "components":
        covariates.append("ancestry components")
    return f"The covariates were {', '.join(covariates)}."


def _components(frequency: Array, group: Array, count: int, rng: np.random.Generator) -> Array:
    """Principal components (n, count) of unlinked markers that differ between subpopulations as the region's SNPs do.

    They stand for genome-wide components. Those of the region itself would absorb its LD, and the signal with it.
    """
    chance = frequency[:, rng.integers(frequency.shape[1], size=_MARKERS)].astype(np.float32)[group]
    markers = (rng.random((2, *chance.shape), np.float32) < chance).sum(axis=0, dtype=np.float32)
    markers -= markers.mean(axis=0)
    markers /= np.maximum(markers.std(axis=0), 1e-6)
    wide = len(group) <= _MARKERS
    gram = markers @ markers.T if wide else markers.T @ markers
    vectors = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])[1][:, ::-1]
    return vectors if wide else markers @ vectors
