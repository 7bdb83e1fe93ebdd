"""Quality control of genotypes: call rates, relatives, Hardy-Weinberg proportions, MAF and ancestry."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.cohort.ancestry import principal_components, prune
from simstudy.cohort.hardy_weinberg import genotype_counts, hardy_weinberg_p
from simstudy.cohort.kinship import DUPLICATE, related_pairs, to_remove
from simstudy.cohort.ledger import Ledger, Roster
from simstudy.cohort.settings import QualitySettings
from simstudy.data import Array
from simstudy.io.genotypes.calls import SEX_CHROMOSOMES, UNKNOWN_ALLELE, UNPLACED, GenotypeFile
from simstudy.settings import InputError

MOST_MARKERS = 20_000
_LEAST_MARKERS, _LEAST_MEGABASES = 5_000, 500
_LEAST_SNPS_FOR_CALL_RATE = 100
_MARKER_MAF = 0.05
_ROUNDING = 1e-12  # a rate that equals its threshold passes


@dataclass(frozen=True)
class Quality:
    """The outcome of quality control."""

    file: GenotypeFile  # the subjects in use and every SNP, counting minor alleles
    snps: pd.DataFrame  # frequency, call_rate and hwe_p of every SNP
    relatives: pd.DataFrame  # first, second and kinship of each close pair
    components: Array  # (n, k) ancestry components


def control_quality(
    file: GenotypeFile, roster: Roster, ledger: Ledger, status: Array | None, qc: QualitySettings, notes: list[str]
) -> Quality:
    """Filter the subjects of `roster` and the SNPs of `ledger`, which are those of `file`, in PLINK's order."""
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

    markers, enough = np.empty((roster.in_use.sum(), 0), np.int8), False
    if qc.kinship or qc.components != 0:
        markers, enough = _markers(_counting_minor(file, counts).of_subjects(roster.in_use), counts, sexed, qc, notes)
    relatives = pd.DataFrame({"first": [], "second": [], "kinship": []})
    if qc.kinship and enough:
        rows = np.flatnonzero(roster.in_use)
        pairs, kinship = related_pairs(markers, qc.kinship)
        first, second = roster.names[rows[pairs.T]]
        relatives = pd.DataFrame({"first": first, "second": second, "kinship": kinship})
        duplicates = to_remove(rows[pairs[kinship > DUPLICATE]], missing)
        exclude_subjects(duplicates, "duplicate or identical twin of another subject")
        pairs = rows[pairs]
        pairs = pairs[~duplicates[pairs].any(axis=1)]
        exclude_subjects(to_remove(pairs, missing), f"related to another subject (kinship above {qc.kinship:g})")
        markers = markers.T[:, roster.in_use[rows]].T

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
    return Quality(oriented.of_subjects(roster.in_use), statistics, relatives, _ancestry(markers, enough, qc, notes))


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


def _markers(
    file: GenotypeFile, counts: Array, sexed: Array, qc: QualitySettings, notes: list[str]
) -> tuple[Array, bool]:
    """Calls (n, m) at common autosomal SNPs in little LD, and whether they can tell ancestry and kinship."""
    n = len(file.ids)
    usable = np.flatnonzero(~sexed & (_maf(counts) >= _MARKER_MAF) & (counts.sum(axis=1) >= qc.snp_call_rate * n))
    if len(usable) > MOST_MARKERS:
        usable = usable[np.arange(MOST_MARKERS) * len(usable) // MOST_MARKERS]
    candidates = file.of_snps(usable)
    calls = candidates.genotypes.read() if len(usable) else np.empty((n, 0), np.int8)
    keep = prune(calls, max(0.2, 12 / n))  # in a small sample, chance alone gives r² near 1 / n
    snps = candidates.snps[keep]
    megabases = len(set(zip(snps.chromosome, snps.position // 10**6, strict=True)))
    placed = (snps.chromosome != UNPLACED).any()
    enough = len(snps) >= _LEAST_MARKERS and (megabases >= _LEAST_MEGABASES or not placed)
    if not enough:
        span = f" on {megabases:,} Mb" if placed else ""
        notes.append(
            f"{_cost_of_few_markers(qc)}: there are {len(snps):,} common SNPs in little LD{span}, fewer than the "
            f"{_LEAST_MARKERS:,} on {_LEAST_MEGABASES} Mb that are needed."
        )
    return calls.T[keep].T, enough


def _cost_of_few_markers(qc: QualitySettings) -> str:
    if qc.kinship and qc.components is None:
        return "Relatives are not looked for and ancestry is not adjusted for"
    if qc.kinship:
        return "Relatives are not looked for"
    if qc.components is None:
        return "Ancestry is not adjusted for"
    return "The ancestry components may absorb real effects"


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


def _ancestry(markers: Array, enough: bool, qc: QualitySettings, notes: list[str]) -> Array:
    n, m = markers.shape
    count = qc.components
    if count is None:
        count = min(10, n // 20) if enough else 0
    if not count:
        return np.empty((n, 0))
    if count > min(n - 3, m):
        raise InputError(f"qc.components: {count} is too many for {n:,} subjects and {m:,} common SNPs in little LD")
    notes.append(f"{count} ancestry components, from {m:,} common SNPs in little LD, are added to the covariates.")
    return principal_components(markers, count)[0]
