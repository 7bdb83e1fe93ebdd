"""A polygenic background from given genotypes, beside tstrait: draw the effects, and sum them for every person."""

from collections.abc import Iterator

import msprime
import numpy as np
import pandas as pd
import tstrait

from benchmarks.timing import Row, timed
from simstudy.data import Array, Snps
from simstudy.simulate.background_loci import BackgroundLoci
from simstudy.simulate.effects.polygenic import Background, PolygenicSettings, draw_effects
from simstudy.simulate.packed import pack
from simstudy.simulate.traits.rois import Rois

PEOPLE, LOCI, TRAITS = 20_000, 1000, 68
CORRELATION = 0.3 + 0.7 * np.eye(TRAITS)


def run() -> Iterator[Row]:
    trees = msprime.sim_ancestry(
        PEOPLE, sequence_length=500_000, recombination_rate=1e-8, population_size=10_000, random_seed=1
    )
    trees = msprime.sim_mutations(trees, rate=1e-8, discrete_genome=False, random_seed=1)
    model = tstrait.trait_model("multi_normal", mean=np.zeros(TRAITS), cov=CORRELATION)

    def theirs() -> tuple[pd.DataFrame, pd.DataFrame]:
        effects = tstrait.sim_trait(trees, model, num_causal=LOCI, random_seed=1)
        return effects, tstrait.genetic_value(trees, effects)

    small = trees.simplify(range(4))
    tstrait.genetic_value(small, tstrait.sim_trait(small, model, num_causal=1, random_seed=1))  # compiles
    peer = timed(theirs, repeats=0)
    effects = peer.answer[0].pivot(index="site_id", columns="trait_id", values="effect_size")
    values = peer.answer[1].pivot(index="individual_id", columns="trait_id", values="genetic_value").to_numpy()

    alleles = np.array([variant.genotypes > 0 for variant in trees.variants() if variant.site.id in effects.index])
    loci = BackgroundLoci(Snps.numbered(LOCI), pack(alleles.T), np.zeros(LOCI), np.ones(LOCI))
    rois, everyone = (
        Rois([f"roi{number}" for number in range(TRAITS)], np.zeros(TRAITS), CORRELATION),
        np.arange(PEOPLE),
    )

    def background() -> Array:
        drawn = draw_effects(PolygenicSettings(loci=LOCI), rois, np.random.default_rng(1))
        return Background(loci, drawn).on_traits(everyone)

    ours = timed(background)
    error = np.abs(Background(loci, effects.to_numpy()).on_traits(everyone) - values).max() / values.std()
    assert error < 1e-4, error
    yield Row(
        f"Polygenic background: {PEOPLE:,} people, {LOCI:,} causal SNPs, {TRAITS} traits",
        ours.seconds,
        "tstrait",
        peer.seconds,
        5,
        ours.first_call_seconds,
        f"Given its effects, the values differ by at most {error:.0e} SD",
    )
