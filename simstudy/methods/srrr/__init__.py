"""Sparse reduced-rank regression with stability selection (Vounou et al. 2012)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from simstudy.data import Array, Exhibit, Findings, Sample, TraitKind
from simstudy.methods.method import Method
from simstudy.methods.srrr.rank_one import compress, rank_one_paths
from simstudy.numerics.folds import half_samples
from simstudy.numerics.least_squares import covariate_basis, unit_residuals
from simstudy.settings import FitError, InputError

PositiveShare = Annotated[float, Field(gt=0, le=1)]
Subsamples = Annotated[int, Field(ge=2, le=10_000)]

BLOCK_CELLS = 2**20
MAX_CELLS = 2**32  # genotypes are held in memory, at four bytes each
MIN_SUBJECTS = 8
MAX_ORDER = 10_000  # of the subjects' Gram matrix, which stands in for more SNPs or traits than subjects
DEFLATED = 1e-8  # the sum of squares, out of one, below which deflation has left only rounding error


@dataclass(frozen=True)
class _Ranking:
    """Stability selection on one side of one rank."""

    path: Array  # (variables, steps) selection probabilities
    strength: Array  # (variables,) root mean square of the inner products with the other side's variates, below 1

    def score(self, subsamples: int) -> Array:
        """The largest selection probability, plus a tie-break of less than one subsample."""
        return self.path.max(axis=1) + self.strength / subsamples


class Srrr(Method):
    """Y = XBA + E, one rank at a time, with an L1 penalty on B. A SNP's score is its selection probability."""

    takes: ClassVar[tuple[TraitKind, ...]] = ("vectors", "voxels")

    snps: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=100)] = (2, 5, 10)  # the path
    traits: PositiveInt | None = None  # traits that each fit selects; None leaves them unpenalised
    ranks: Annotated[int, Field(ge=1, le=100)] = 1
    subsamples: Subsamples = 100
    threshold: PositiveShare = 0.5  # the selection probability from which a SNP is selected, and deflated

    def check(self, sample: Sample) -> None:
        n, p = sample.genotypes.shape
        if n < MIN_SUBJECTS:
            raise InputError(f"sample.n: sRRR needs at least {MIN_SUBJECTS} subjects, not {n}")
        if n * p > MAX_CELLS:
            raise InputError(f"genotypes: sRRR takes at most {MAX_CELLS:,} calls, not {n:,} subjects x {p:,} SNPs")
        if MAX_ORDER < n < max(p, len(sample.traits.names)):
            raise InputError(f"sample.n: sRRR takes {MAX_ORDER:,} subjects at most if SNPs or traits outnumber them")

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Findings:
        n, p = sample.genotypes.shape
        basis = covariate_basis(sample.covariates)
        x = _unit_rows(sample.genotypes.imputed, p, basis)
        y = _unit_rows(lambda columns: sample.traits.values[:, columns], len(sample.traits.names), basis)
        tested_snps, tested_traits = x.any(axis=1), y.any(axis=1)
        if not tested_snps.any() or not tested_traits.any():
            raise FitError(f"no {'trait' if tested_snps.any() else 'SNP'} varies, given the covariates")

        strata = np.zeros(n, np.int8) if sample.status is None else sample.status
        snp_scores, trait_scores, converged, exhibits = [], [], [], {}
        for rank in range(1, self.ranks + 1):
            snps, traits, share = self._stability(x, y, half_samples(strata, self.subsamples, rng), rng)
            snp_scores.append(snps.score(self.subsamples))
            trait_scores.append(traits.score(self.subsamples) if self.traits else traits.strength)
            converged.append(share)
            suffix = f"_rank_{rank}" if rank > 1 else ""
            exhibits["stability_path" + suffix] = Exhibit("path", snps.path, np.unique(self.snps))
            stable = snps.path.max(axis=1) >= self.threshold
            if not stable.any():  # with nothing to deflate, the next rank would repeat this one
                break
            b, a = refit(x, y, stable)
            exhibits["snp_weights" + suffix] = Exhibit("snp_weights", b)
            exhibits["trait_weights" + suffix] = Exhibit("trait_weights", a)
            if rank == self.ranks:
                break
            deflate(x, b)
            deflate(y, a)

        least = np.ceil(self.threshold * self.subsamples - 1e-9) / self.subsamples
        snp_score = np.where(tested_snps, np.max(snp_scores, axis=0), np.nan)
        trait_score = np.where(tested_traits, np.max(trait_scores, axis=0), np.nan)
        of_traits = Findings(trait_score, "trait")
        if self.traits:
            of_traits = Findings(trait_score, "trait", selected=trait_score >= least, saturation=1.0)
        return Findings(
            snp_score,
            selected=snp_score >= least,
            saturation=1.0,
            others=[of_traits],
            metrics={"converged_fits": float(np.mean(converged))},
            exhibits=exhibits,
        )

    def _stability(
        self, x: Array, y: Array, subsamples: Array, rng: np.random.Generator
    ) -> tuple[_Ranking, _Ranking, float]:
        """The rankings of the SNPs and of the traits, and the share of fits that converged."""
        sizes = sorted(set(self.snps), reverse=True)
        snp_counts, trait_counts = np.zeros((len(sizes), len(x))), np.zeros((len(sizes), len(y)))
        variates = np.zeros((2, len(subsamples), x.shape[1]), np.float32)  # of the least sparse fits
        converged = 0
        for k, path in enumerate(rank_one_paths(x, y, subsamples, sizes, self.traits, rng)):
            variates[:, k, subsamples[k]] = path[0].snp_variate, path[0].trait_variate
            for snp_count, trait_count, fit in zip(snp_counts, trait_counts, path, strict=True):
                snp_count[fit.snps] += 1
                trait_count[fit.traits] += 1
                converged += fit.converged
        return (
            _Ranking(snp_counts[::-1].T / len(subsamples), _strength(x, variates[1])),
            _Ranking(trait_counts[::-1].T / len(subsamples), _strength(y, variates[0])),
            converged / (len(subsamples) * len(sizes)),
        )


def _blocks(variables: int, subjects: int) -> list[slice]:
    width = max(1, BLOCK_CELLS // subjects)
    return [slice(start, start + width) for start in range(0, variables, width)]


def _unit_rows(read: Callable[[slice], Array], variables: int, basis: Array) -> Array:
    """Unit-norm residuals as float32 rows (variables, n), from a function that gives some columns."""
    rows = np.empty((variables, len(basis)), np.float32)
    for block in _blocks(*rows.shape):
        rows[block] = unit_residuals(read(block), basis).T
    return rows


def _strength(rows: Array, variates: Array) -> Array:
    root = compress(variates).T
    squares = [np.square(rows[block] @ root).sum(axis=1, dtype=np.float64) for block in _blocks(*rows.shape)]
    return np.sqrt(np.concatenate(squares) / len(variates))


def refit(x: Array, y: Array, selected: Array) -> tuple[Array, Array]:
    """Unit weights b (p,) and a (q,) of the unpenalised rank-one fit on the `selected` SNPs."""
    b = np.zeros(len(x), np.float32)
    leading = np.linalg.svd(x[selected] @ compress(y).T, full_matrices=False)[0][:, 0]
    b[selected] = np.copysign(1, leading.sum()) * leading
    a = y @ (b @ x)
    return b, a / np.linalg.norm(a)


def deflate(rows: Array, weights: Array) -> None:
    """Replace each variable of `rows` (k, n) by its residual on the variate that `weights` (k,) give."""
    variate = weights @ rows
    variate /= np.linalg.norm(variate)
    for block in _blocks(*rows.shape):
        part = rows[block]
        part -= np.outer(part @ variate, variate)
        part[np.einsum("ij,ij->i", part, part) < DEFLATED] = 0
