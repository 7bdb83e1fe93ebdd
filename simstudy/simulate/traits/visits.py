"""Repeated visits: each ROI of each subject follows its own line."""

import numpy as np

from simstudy.data import Array
from simstudy.simulate.imaging_settings import VisitSettings


def draw_visits(level: Array, slope: Array, sd: Array, settings: VisitSettings, rng: np.random.Generator) -> Array:
    """(n, t, q) from `level` at the first visit and `slope`, both (n, q). A missed visit is NaN."""
    elapsed = np.subtract(settings.times, settings.times[0])
    values = rng.standard_normal((len(level), len(elapsed), len(sd))) * (settings.noise * sd)
    values += level[:, None] + slope[:, None] * elapsed[:, None]
    values[(rng.random(values.shape[:2]) < settings.missed) & (elapsed > 0)] = np.nan
    return values
