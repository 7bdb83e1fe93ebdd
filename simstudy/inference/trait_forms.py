"""From the traits that a sample has to those that a method takes."""

from dataclasses import replace
from itertools import combinations
from typing import ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from simstudy.data import Array, Sample, TraitKind, Traits
from simstudy.numerics.least_squares import covariate_basis, unit_residuals
from simstudy.numerics.principal_axes import leading_components
from simstudy.settings import InputError, Settings

_VISITS = {"slope": "each subject's slope over visits", "mean": "the mean over visits", "first": "the first visit"}
_NETWORKS = {"strength": "each ROI's mean absolute link", "links": "every link as a trait"}
_SUMMARIES = {"mean": "the mean of the standardised traits", "component": "the traits' first principal component"}


class TraitForms(Settings):
    """The kinds of trait that a method takes, and the options that say how the others become one of those."""

    takes: ClassVar[tuple[TraitKind, ...]] = ("vectors",)

    summary: Literal["none", "mean", "component"] = "none"  # one trait from many: their mean or first component
    visits: Literal["slope", "mean", "first"] = "slope"  # what stands for a series of visits
    voxels: Literal["voxels", "rois"] = "voxels"
    networks: Literal["strength", "links"] = "strength"  # what stands for a network: a sum per ROI, or every link


def convert(method: TraitForms, sample: Sample) -> tuple[Sample, list[str]]:
    """The sample with traits as the method takes them, and the steps taken, in words."""
    steps = []
    traits = sample.traits
    whole = traits.kind in method.takes and method.summary == "none"
    if traits.kind == "visits":
        sample, step = _complete_visits(sample) if whole else _reduce_visits(sample, method.visits)
        traits = sample.traits
        steps += step
    elif traits.kind == "voxels" and method.voxels == "rois":
        traits = _roi_means(traits)
        steps.append("ROI averages")
    elif traits.kind == "networks" and not whole:
        traits = _network_vectors(traits, method.networks)
        steps.append(_NETWORKS[method.networks])
    if method.summary != "none" and traits.values.shape[1] > 1:
        traits = Traits(_summarise(traits.values, sample.covariates, method.summary)[:, None], [method.summary])
        steps.append(_SUMMARIES[method.summary])
    if traits.kind not in method.takes:
        if "vectors" in method.takes:
            traits = Traits(traits.values, traits.names)
        elif "visits" in method.takes:
            traits = Traits(traits.values[:, None], traits.names, "visits", np.zeros(1))
            steps.append("as a single visit")
        else:
            raise InputError(f"takes {' or '.join(method.takes)}, but the traits are {traits.kind}")
    return (sample if traits is sample.traits else replace(sample, traits=traits)), steps


def _seen(traits: Traits) -> Array:
    """(n, t), true where a visit was made."""
    return ~np.isnan(traits.values[:, :, 0])


def _lines(traits: Traits) -> tuple[Array, Array, Array]:
    """Each subject's least-squares line: mean time (n,), mean (n, q) and slope (n, q), 0 with one visit."""
    assert traits.times is not None
    seen = _seen(traits)
    values, share = np.where(seen[:, :, None], traits.values, 0), seen / seen.sum(axis=1, keepdims=True)
    middle = share @ traits.times
    offset = seen * (traits.times - middle[:, None])
    spread = np.einsum("it,it->i", offset, offset)
    weights = np.stack([share, offset / np.where(spread > 0, spread, 1)[:, None]], axis=1)
    mean, slope = (weights @ values).transpose(1, 0, 2)
    return middle, mean, slope


def _keep(sample: Sample, usable: Array) -> Sample:
    if not usable.any():
        raise InputError("no subject has the visits that this method needs; see its option `visits`")
    return sample if usable.all() else sample.take(np.flatnonzero(usable))


def _complete_visits(sample: Sample) -> tuple[Sample, list[str]]:
    if _seen(sample.traits).all():
        return sample, []
    sample = _keep(sample, _seen(sample.traits).sum(axis=1) > 0)
    traits = sample.traits
    assert traits.times is not None
    middle, mean, slope = _lines(traits)
    subject, visit = np.nonzero(~_seen(traits))
    values = traits.values.copy()
    values[subject, visit] = mean[subject] + slope[subject] * (traits.times[visit] - middle[subject])[:, None]
    return replace(sample, traits=replace(traits, values=values)), ["missed visits filled from each subject's own line"]


def _reduce_visits(sample: Sample, how: str) -> tuple[Sample, list[str]]:
    seen = _seen(sample.traits)
    how = "first" if seen.shape[1] == 1 else how
    sample = _keep(sample, seen[:, 0] if how == "first" else seen.sum(axis=1) >= (2 if how == "slope" else 1))
    traits = sample.traits
    values = traits.values[:, 0] if how == "first" else _lines(traits)[2 if how == "slope" else 1]
    return replace(sample, traits=Traits(values, traits.names)), [_VISITS[how]]


def _roi_means(traits: Traits) -> Traits:
    grid = traits.grid
    if grid is None or grid.roi is None:
        raise InputError("ROI averages need an atlas")
    inside = np.flatnonzero(grid.roi >= 0)
    present, roi, sizes = np.unique(grid.roi[inside], return_inverse=True, return_counts=True)
    weights = csr_array((1 / sizes[roi], (inside, roi)), shape=(len(grid.roi), len(present)))
    return Traits(traits.values @ weights, [grid.roi_names[index] for index in present.tolist()])


def _network_vectors(traits: Traits, how: str) -> Traits:
    q = len(traits.names)
    if how == "strength":
        strength = np.array([np.abs(matrix).sum(axis=1) - np.abs(matrix.diagonal()) for matrix in traits.values])
        return Traits(strength / max(q - 1, 1), traits.names)
    first, second = np.triu_indices(q, 1)
    names = [f"{a}:{b}" for a, b in combinations(traits.names, 2)]
    return Traits(traits.values[:, first, second], names)


def _summarise(values: Array, covariates: Array, how: str) -> Array:
    """One trait (n,) from many, each first adjusted for the covariates and scaled to unit variance."""
    scaled = unit_residuals(values, covariate_basis(covariates)) * np.sqrt(len(values))
    mean = scaled.mean(axis=1)
    if how == "mean":
        return mean
    component = leading_components(scaled, 1)[:, 0]
    return component if component @ mean >= 0 else -component
