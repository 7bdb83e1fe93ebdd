"""Quality control of genotypes: call rates, relatives, Hardy-Weinberg proportions, MAF and ancestry."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.cohort.hardy_weinberg import genotype_counts, hardy_weinberg_p
from simstudy.cohort.kinship import DUPLICATE, to_remove
from simstudy.cohort.ledger import Ledger, Roster
from simstudy.cohort.markers import MARKER_MAF, Markers, read_markers
from simstudy.cohort.settings import QualitySettings
from simstudy.cohort.structure import find_ancestry, find_relatives, unadjusted_warning
from simstudy.data import Array
from simstudy.io.genotypes.calls import SEX_CHROMOSOMES, UNKNOWN_ALLELE, GenotypeFile
from simstudy.io.genotypes.region import Region

_LEAST_SNPS_FOR_CALL_RATE = 100
_ROUNDING = 1e-12  # a rate that equals its threshold passes


@dataclass(frozen=True)
class Quality:
    """The outcome of quality control."""

    file: GenotypeFile  # the subjects in use and every SNP, counting minor alleles
    snps: pd.DataFrame  # frequency, call_rate and hwe_p of every SNP
    relatives: pd.DataFrame  # first, second and kinship of each close pair
    components: Array  # (n, k) ancestry components
    warnings: list[str]  # of what could not be adjusted for


def control_quality(
    file: GenotypeFile,
    marker_file: GenotypeFile | None,
    roster: Roster,
    ledger: Ledger,
    status: Array | None,
    region: Region | None,
    qc: QualitySettings,
    notes: list[str],
) -> Quality:
    """Filter the subjects of `roster` and the SNPs of `ledger`, which are those of `file`, in PLINK's order.

    Relatives and ancestry come from `marker_file`, if there is one.
    """
    sexed = np.isin(file.snps.chromosome, SEX_CHROMOSOMES)
    if not qc.sex_chromosomes:
        ledger.exclude(sexed, "on X, Y, XY or MT")
    elif sexed.any():
        notes.append(f"{sexed.sum():,} SNPs on X, Y, XY or MT are tested as coded in the file; adjust for sex.")
    counts, missing = _tally(file, roster.in_use, ~sexed)

    def exclude_subjects(failing: Array, reason: str) -> None:
        leaving = failing & roster.in_use
        roster.exclude(failing, reason)
        counts[:] -= _tally(file, leaving, ~sexed)[0]

    autosomal = int((~sexed).sum())
    if qc.subject_call_rate and autosomal >= _LEAST_SNPS_FOR_CALL_RATE:
        low = 1 - missing / autosomal < qc.subject_call_rate - _ROUNDING
        exclude_subjects(low, f"call rate below {qc.subject_call_rate:g}")
    elif qc.subject_call_rate:
        notes.append(
            f"Subjects are not filtered by call rate, as there are fewer than {_LEAST_SNPS_FOR_CALL_RATE} SNPs."
        )

    rows = np.flatnonzero(roster.in_use)  # the subjects of the markers
    if marker_file:
        markers, call_rates = _markers_of_other_file(marker_file, roster.names[rows], qc)
        low = np.zeros(len(roster.names), bool)
        low[rows] = call_rates < qc.subject_call_rate - _ROUNDING
        exclude_subjects(low, f"call rate below {qc.subject_call_rate:g} in {marker_file.paths[0].name}")
        markers, rows = markers.of_subjects(~low[rows]), np.flatnonzero(roster.in_use)
    else:
        markers = _markers(file, roster.in_use, counts, qc)

    relatives = pd.DataFrame({"first": [], "second": [], "kinship": []})
    paths = [*file.paths, *(marker_file.paths if marker_file else ())]
    found = find_relatives(markers, roster.names[rows], paths, qc.kinship, notes) if qc.kinship else None
    if found:
        pairs, kinship = found
        first, second = roster.names[rows[pairs.T]]
        relatives = pd.DataFrame({"first": first, "second": second, "kinship": kinship})
        duplicates = to_remove(rows[pairs[kinship > DUPLICATE]], missing)
        exclude_subjects(duplicates, "duplicate or identical twin of another subject")
        pairs = rows[pairs]
        pairs = pairs[~duplicates[pairs].any(axis=1)]
        exclude_subjects(to_remove(pairs, missing), f"related to another subject (kinship above {qc.kinship:g})")
        markers = markers.of_subjects(roster.in_use[rows])

    n = int(roster.in_use.sum())
    call_rate = counts.sum(axis=1) / n
    if qc.snp_call_rate:
        ledger.exclude(call_rate < qc.snp_call_rate - _ROUNDING, f"call rate below {qc.snp_call_rate:g}")
    hwe_p = np.full(len(counts), np.nan)
    if qc.hwe:
        tested = counts if status is None else counts - _tally(file, roster.in_use & (status == 1), ~sexed)[0]
        hwe_p[~sexed] = hardy_weinberg_p(tested[~sexed])
        _exclude_disequilibrium(ledger, hwe_p < qc.hwe, tested, "" if status is None else " in controls", qc, notes)
    if qc.maf:
        ledger.exclude(_maf(counts) < qc.maf - _ROUNDING, f"MAF below {qc.maf:g}")
    ledger.exclude(np.count_nonzero(counts, axis=1) < 2, "the same in every subject")

    oriented = _counting_minor(file, counts)
    frequency = _frequency(np.where(oriented.calls.flipped[:, None], counts[:, ::-1], counts))  # type: ignore[index]
    statistics = pd.DataFrame({"frequency": frequency, "call_rate": call_rate, "hwe_p": hwe_p})
    components = np.empty((n, 0)) if qc.components == 0 else find_ancestry(markers, qc.components, region, notes)
    gaps = bool(qc.kinship) and found is None, components is None
    warnings = [unadjusted_warning(markers.coverage, *gaps)] if any(gaps) else []
    components = np.empty((n, 0)) if components is None else components
    return Quality(oriented.of_subjects(roster.in_use), statistics, relatives, components, warnings)


def _tally(file: GenotypeFile, subjects: Array, autosomal: Array) -> tuple[Array, Array]:
    """Genotype counts (p, 3) among `subjects` (n,) bool, and their missing calls (n,) at `autosomal` SNPs."""
    counts, missing = np.zeros((len(file.snps), 3), np.int64), np.zeros(len(subjects), np.int64)
    if subjects.any():
        for columns, calls in file.of_subjects(subjects).genotypes.blocks(2**20 * subjects.sum() // len(subjects)):
            counts[columns], absent = genotype_counts(calls)
            missing[subjects] += absent - (calls[:, ~autosomal[columns]] < 0).sum(axis=1)
    return counts, missing


def _frequency(counts: Array) -> Array:
    return (counts[:, 1] + 2 * counts[:, 2]) / np.maximum(2 * counts.sum(axis=1), 1)


def _maf(counts: Array) -> Array:
    return np.minimum(_frequency(counts), _frequency(counts[:, ::-1]))


def _counting_minor(file: GenotypeFile, counts: Array) -> GenotypeFile:
    """Counts the rarer allele (of equally common ones, the first in the alphabet) if the file names it."""
    effect, other = file.snps.effect_allele, file.snps.other_allele
    commoner = (counts[:, 2] > counts[:, 0]) | ((counts[:, 2] == counts[:, 0]) & (effect > other))
    return file.counting_other(commoner & (other != UNKNOWN_ALLELE))


def _markers(file: GenotypeFile, subjects: Array, counts: Array, qc: QualitySettings) -> Markers:
    """Of `subjects` (n,) bool, who have the genotype `counts` (p, 3). There are no SNPs if no step needs them."""
    if not qc.kinship and qc.components == 0:
        return Markers(np.empty((subjects.sum(), 0), np.int8), file.snps[:0])
    common = (_maf(counts) >= MARKER_MAF) & (counts.sum(axis=1) >= qc.snp_call_rate * subjects.sum())
    autosomal = ~np.isin(file.snps.chromosome, SEX_CHROMOSOMES)
    return read_markers(_counting_minor(file, counts).of_subjects(subjects), common & autosomal)


def _markers_of_other_file(file: GenotypeFile, ids: Array, qc: QualitySettings) -> tuple[Markers, Array]:
    """Of the subjects `ids`, in that order, and their autosomal call rates (n,) in the file."""
    subjects = np.isin(file.ids, ids)
    autosomal = ~np.isin(file.snps.chromosome, SEX_CHROMOSOMES)
    counts, missing = _tally(file, subjects, autosomal)
    order = pd.Index(file.ids[subjects]).get_indexer(pd.Index(ids))
    call_rates = 1 - missing[subjects][order] / max(autosomal.sum(), 1)
    return _markers(file, subjects, counts, qc).of_subjects(order), call_rates


def _exclude_disequilibrium(
    ledger: Ledger, failing: Array, counts: Array, among: str, qc: QualitySettings, notes: list[str]
) -> None:
    few = counts[:, 1] ** 2 < 4 * counts[:, 0] * counts[:, 2]  # fewer heterozygotes than expected
    if qc.keep_few_heterozygotes:
        failing, among = failing & ~few, among + ", with too many heterozygotes"
    elif (lacking := (failing & few & ledger.in_use).sum()) > 0.002 * ledger.in_use.sum():
        notes.append(
            f"{lacking:,} SNPs failed the Hardy-Weinberg test for having too few heterozygotes, which a mix of "
            "populations also causes. qc.keep_few_heterozygotes=true keeps them."
        )
    ledger.exclude(failing, f"Hardy-Weinberg p below {qc.hwe:g}{among}")
