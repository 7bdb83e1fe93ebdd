"""From a user's files to the Sample that the methods receive."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.cohort.imaging import image_traits, network_traits
from simstudy.cohort.ledger import Ledger, Roster
from simstudy.cohort.phenotypes import Tables
from simstudy.cohort.quality import control_quality
from simstudy.cohort.settings import AnalysisSettings, QualitySettings
from simstudy.cohort.strata import find_strata, site_columns
from simstudy.data import Array, Genes, Genotypes, Sample, Snps, Traits
from simstudy.io.genes import read_genes, window_genes
from simstudy.io.genotypes import open_genotypes
from simstudy.io.genotypes.calls import GenotypeFile
from simstudy.io.genotypes.region import Region
from simstudy.io.tables import listing, with_indicators
from simstudy.layouts import layout_of
from simstudy.settings import InputError

HELD_CALLS = 2**26  # up to this many calls are read once and held, a byte each
_OUTLIER_SDS = 8


@dataclass(frozen=True)
class Matched:
    """The files, matched by subject ID, before any genotype is examined."""

    file: GenotypeFile
    marker_file: GenotypeFile | None
    roster: Roster
    snps: Ledger
    trait_ledger: Ledger
    traits: Traits  # of the subjects in use
    covariates: pd.DataFrame  # of the whole roster
    status: Array | None  # of the whole roster
    notes: list[str]
    paths: list[Path]  # every file that was read


@dataclass(frozen=True)
class Cohort:
    """A Sample, with the account of how it came from the files."""

    sample: Sample
    subjects: pd.DataFrame  # every ID in any file: id, excluded (the reason, or ""), and the ancestry components
    snps: pd.DataFrame  # every biallelic SNP: its place, alleles, statistics and `excluded`
    relatives: pd.DataFrame
    steps: dict[str, dict[str, int]]  # for subjects, SNPs and traits: how many were excluded for each reason
    notes: list[str]
    warnings: list[str]  # of what could not be adjusted for; they are said first


def match_files(settings: AnalysisSettings) -> Matched:
    """Read the files, and keep the subjects who have the covariates, the status and enough traits."""
    file = open_genotypes(settings.genotypes)
    roster = Roster("subjects", file.ids)
    notes = [f"{count:,} SNPs {change}." for change, count in file.renamed.items() if count]
    snps = Ledger("SNPs", file.snps.name)
    if settings.region:
        inside = Region.parse(settings.region).holds(file.snps.chromosome, file.snps.position)
        snps.exclude(~inside, f"outside region {settings.region}")
    if settings.genes:  # a bad file is refused before the long work
        read_genes(settings.genes, file.snps, settings.gene_flank)

    marker_file = open_genotypes(settings.markers) if settings.markers else None
    if marker_file:
        roster.match(dict.fromkeys(marker_file.ids), marker_file.paths[0], is_table=False)

    tables = Tables(settings, roster, notes)
    status, covariates = tables.status(), tables.covariates()
    site_columns(covariates, settings.strata)  # a bad name is refused before the long work
    if status is not None:
        roster.exclude(np.isnan(status), "neither a case nor a control")
    for name in covariates.columns[covariates[roster.in_use].isna().any()]:
        roster.exclude(covariates[name].isna().to_numpy(), f"covariate {name!r} is missing")
    if settings.images:
        traits, paths = image_traits(settings, roster, tables.phenotypes[0].sheet.ids if tables.phenotypes else None)
    elif settings.networks:
        traits, paths = network_traits(settings, roster)
    else:
        traits, paths = tables.traits(), []
    paths += [*file.paths, *(marker_file.paths if marker_file else ()), *settings.phenotypes]
    paths += filter(None, [settings.covariates, settings.genes, settings.mask, settings.atlas])
    trait_ledger = Ledger("traits", np.array(traits.names))
    if layout_of(traits).screened:
        traits = _complete(traits, roster, trait_ledger, settings.qc, notes)
    return Matched(file, marker_file, roster, snps, trait_ledger, traits, covariates, status, notes, paths)


def build_cohort(matched: Matched, settings: AnalysisSettings, needs_genes: bool) -> Cohort:
    """Apply quality control, and assemble the Sample."""
    roster, ledger, notes = matched.roster, matched.snps, matched.notes
    before, qc = roster.in_use, settings.qc.in_effect()
    if qc.components is None and any(re.fullmatch(r"pc_?0?1", name.lower()) for name in matched.covariates):
        qc = qc.model_copy(update={"components": 0})
        notes.append("No ancestry components are added, as the covariates already have some.")
    region = Region.parse(settings.region) if settings.region else None
    quality = control_quality(matched.file, matched.marker_file, roster, ledger, matched.status, region, qc, notes)
    kept, file = roster.in_use, quality.file.of_snps(ledger.in_use)
    status = None if matched.status is None else matched.status[kept].astype(np.int8)
    if status is not None and status.min() == status.max():
        raise InputError(
            f"status: all {len(status):,} subjects who are left are {'cases' if status[0] else 'controls'}"
        )

    covariates = with_indicators(matched.covariates[kept], settings.covariates or settings.genotypes)
    names = [f"ancestry{number + 1}" for number in range(quality.components.shape[1])]
    ancestry = pd.DataFrame(quality.components, index=covariates.index, columns=names)
    covariates = pd.concat([covariates, ancestry], axis=1)
    if len(covariates) < covariates.shape[1] + 3:
        raise InputError(f"{len(covariates):,} subjects are left, too few for {covariates.shape[1]} covariates")
    genotypes = file.genotypes
    if len(file.ids) * len(file.snps) <= HELD_CALLS:
        genotypes = Genotypes(genotypes.read(), file.snps)
    values = matched.traits.values if kept[before].all() else matched.traits.values[kept[before]]
    sample = Sample(
        genotypes,
        replace(matched.traits, values=values.astype(float, copy=False)),
        covariates.to_numpy(float),
        list(covariates.columns),
        status,
        settings.prevalence,
        _genes(file.snps, settings, needs_genes, notes),
        strata=find_strata(matched.covariates[kept], settings.strata, quality.components, notes),
    )

    absent = dict.fromkeys(roster.not_genotyped, f"not in {settings.genotypes.name}")
    reasons = dict(zip(roster.names, roster.reasons, strict=True)) | absent
    subjects = pd.DataFrame({"id": list(reasons), "excluded": list(reasons.values())}).join(ancestry, on="id")
    snps = pd.DataFrame(vars(quality.file.snps)).join(quality.snps).assign(excluded=ledger.reasons)
    steps = {
        "subjects": {f"not in {settings.genotypes.name}": len(absent), **roster.steps},
        "SNPs": {**matched.file.set_aside, **ledger.steps},
        "traits": matched.trait_ledger.steps,
    }
    return Cohort(sample, subjects, snps, quality.relatives, steps, notes, quality.warnings)


def _complete(traits: Traits, roster: Roster, ledger: Ledger, qc: QualitySettings, notes: list[str]) -> Traits:
    """Without the traits that are often missing or constant, then without the visits or subjects that lack too much."""
    values = traits.values.reshape(len(traits.values), -1, len(traits.names))  # (n, t, q)
    present = np.isfinite(values)
    layout = layout_of(traits)
    least_rate = layout.least_call_rate(qc.trait_call_rate)
    rate = present.sum(axis=(0, 1)) / max(present.any(axis=2).sum(), 1)
    ledger.exclude((rate < least_rate) | (rate == 0), f"present in under {100 * least_rate:g}% of subjects")
    least_share = qc.subject_trait_rate if layout.gaps else 1
    share = (present & ledger.in_use).sum(axis=2) / ledger.in_use.sum()
    whole = (share >= least_share) & (share > 0)
    failing = np.zeros(len(roster.names), bool)
    failing[roster.in_use] = ~whole.any(axis=1)
    roster.exclude(failing, _lack_of_traits(least_share))
    seen = values[whole]
    seen[np.isinf(seen)] = np.nan
    ledger.exclude(~(np.fmin.reduce(seen) < np.fmax.reduce(seen)), "the same in every subject")

    keep = ledger.in_use
    if layout.named:
        if not keep.all():
            notes.append(f"Traits left out: {listing(ledger.names[~keep], 10)}.")
        _note_outliers(seen[:, keep], ledger.names[keep], notes)
    del seen  # a copy of every value
    return layout.completed(whole, keep, notes)


def _lack_of_traits(least_share: float) -> str:
    if least_share == 0:
        return "every trait is missing"
    return "a trait is missing" if least_share == 1 else f"under {100 * least_share:g}% of the traits are present"


def _note_outliers(values: Array, names: Array, notes: list[str]) -> None:
    lower, middle, upper = np.nanquantile(values, [0.16, 0.5, 0.84], axis=0)
    far = np.nanmax(np.abs(values - middle), axis=0) > _OUTLIER_SDS * (upper - lower) / 2
    if far.any():
        notes.append(
            f"Traits with a value over {_OUTLIER_SDS} robust SDs from the median, which may be an error or a code for "
            f"missing: {listing(names[far], 10)}."
        )


def _genes(snps: Snps, settings: AnalysisSettings, needed: bool, notes: list[str]) -> Genes | None:
    if settings.genes:
        genes = read_genes(settings.genes, snps, settings.gene_flank)
        inside = len(np.unique(np.concatenate(genes.members)))
        notes.append(f"{len(genes):,} genes of {settings.genes.name} hold {inside:,} of the {len(snps):,} SNPs.")
        return genes
    if not needed:
        return None
    notes.append(f"There is no gene file, so windows of {settings.window} consecutive SNPs stand for genes.")
    windows = window_genes(snps, settings.window)
    names = [f"{snps.name[members[0]]}..{snps.name[members[-1]]}" for members in windows.members]
    return replace(windows, name=np.array(names))
