"""A Sample and its Truth as files that PLINK and `simstudy analyze` read as they are."""

from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.data import NULL, SIGNAL, UNSCORED, Array, Sample, Truth
from simstudy.io.tables.writer import write_table

# All that `simstudy simulate` may write, so that no file of an earlier data set is left beside a new one.
FILES = (
    *("genotypes.bed", "genotypes.bim", "genotypes.fam", "genotypes.tsv", "snps.tsv", "genes.tsv", "truth.tsv"),
    *("phenotypes.tsv", "covariates.tsv", "networks.npz", "voxels.nii.gz", "atlas.nii.gz", "signal.nii.gz"),
)


def subject_ids(sample: Sample) -> list[str]:
    return [f"sub{number:0{len(str(len(sample)))}}" for number in range(1, len(sample) + 1)]


def write_plink(sample: Sample, folder: Path) -> None:
    """genotypes.bed, .bim and .fam, with the effect allele as A1."""
    from bed_reader import to_bed

    snps, ids, calls = sample.genotypes.snps, subject_ids(sample), sample.genotypes.read()
    properties = {
        "fid": ids,
        "iid": ids,
        "pheno": np.full(len(ids), "-9") if sample.status is None else (sample.status + 1).astype(str),
        "sid": snps.name,
        "chromosome": snps.chromosome,
        "bp_position": snps.position,
        "allele_1": snps.effect_allele,
        "allele_2": snps.other_allele,
    }
    to_bed(folder / "genotypes.bed", np.where(calls < 0, np.int8(-127), calls), properties)


def write_counts(sample: Sample, folder: Path) -> None:
    """genotypes.tsv, a row per subject and a column per SNP, and snps.tsv with each SNP's place and genes."""
    snps, calls = sample.genotypes.snps, sample.genotypes.read()
    table = pd.DataFrame(calls, columns=snps.name)
    if calls.dtype.kind == "i" and calls.min() < 0:
        table = table.astype("Int8").mask(table < 0)
    write_table(_with_ids(table, subject_ids(sample)), folder / "genotypes.tsv")
    genes: list[list[str]] = [[] for _ in snps.name]
    for name, members in zip(sample.genes.name, sample.genes.members, strict=True) if sample.genes else ():
        for snp in members:
            genes[snp].append(name)
    write_table(
        pd.DataFrame({**vars(snps), "genes": [",".join(names) or None for names in genes]}), folder / "snps.tsv"
    )


def write_traits(sample: Sample, folder: Path, graphs: Array | None = None) -> None:
    """phenotypes.tsv, covariates.tsv and genes.tsv, with networks.npz or NIfTI images for those kinds of trait."""
    traits, ids = sample.traits, np.array(subject_ids(sample))
    rows, table = np.arange(len(ids)), pd.DataFrame(index=range(len(ids)))
    if traits.kind == "vectors":
        table = pd.DataFrame(traits.values, columns=traits.names)
    elif traits.kind == "visits":
        assert traits.times is not None
        rows, visits = np.nonzero(~np.isnan(traits.values[:, :, 0]))
        table = pd.DataFrame(np.c_[traits.times[visits], traits.values[rows, visits]], columns=["time", *traits.names])
    elif traits.kind == "networks":
        arrays = {"id": ids, "roi": np.array(traits.names), "covariance": traits.values}
        np.savez(folder / "networks.npz", allow_pickle=False, **arrays, **({} if graphs is None else {"graph": graphs}))
    else:
        assert traits.grid is not None
        _write_image(traits.values.T.astype(np.float32), sample, folder / "voxels.nii.gz")
        roi = np.zeros(len(traits.names)) if traits.grid.roi is None else traits.grid.roi
        _write_image((roi + 1).astype(np.int32), sample, folder / "atlas.nii.gz")
    if sample.status is not None:
        table = pd.concat([table, pd.DataFrame({"status": sample.status[rows]})], axis=1)
    write_table(_with_ids(table, ids[rows]), folder / "phenotypes.tsv")
    write_table(
        _with_ids(pd.DataFrame(sample.covariates, columns=sample.covariate_names), ids), folder / "covariates.tsv"
    )
    if sample.genes:
        snps = sample.genotypes.snps
        first, last = (np.array([members[end] for members in sample.genes.members]) for end in (0, -1))
        ranges = {"chromosome": snps.chromosome[first], "start": snps.position[first], "end": snps.position[last]}
        write_table(pd.DataFrame({**ranges, "name": sample.genes.name}), folder / "genes.tsv")


def write_truth(sample: Sample, truth: Truth, folder: Path) -> None:
    """truth.tsv: the role of each SNP, causal pair and trait. Affected voxels go into signal.nii.gz."""
    names = sample.genotypes.snps.name
    causal = [names[signal[0]] for signal in truth.signals] if truth.causal is None else list(truth.causal.name)
    roles = pd.Series(truth.labels).map({SIGNAL: "tag", NULL: "null_region", UNSCORED: "unscored"})
    effects = np.nan if truth.effects is None else truth.effects
    snps = pd.DataFrame(
        {"unit": "snp", "name": names, "role": roles.mask(np.isin(names, causal), "causal"), "effect": effects}
    )
    rows = [("snp", name, "causal_untyped") for name in causal if name not in names]
    rows += [("pair", f"{causal[first]}:{causal[second]}", "paired") for first, second in truth.pairs]
    if truth.traits is not None and sample.traits.kind == "voxels":
        _write_image(truth.traits.astype(np.uint8), sample, folder / "signal.nii.gz")
    elif truth.traits is not None:
        rows += [("trait", sample.traits.names[index], "affected") for index in np.flatnonzero(truth.traits).tolist()]
    others = pd.DataFrame(rows, columns=["unit", "name", "role"])
    write_table(pd.concat([snps, others]) if rows else snps, folder / "truth.tsv")


def _with_ids(table: pd.DataFrame, ids: Array | list[str]) -> pd.DataFrame:
    return pd.concat([pd.DataFrame({"FID": ids, "IID": ids}), table], axis=1)


def _write_image(values: Array, sample: Sample, path: Path) -> None:
    """`values` (q,) or (q, n) as a NIfTI image that is 0 outside the mask."""
    import nibabel

    grid = sample.traits.grid
    assert grid is not None
    image = np.zeros((*grid.mask.shape, *values.shape[1:]), values.dtype)
    image[grid.mask] = values
    nibabel.Nifti1Image(image, grid.affine).to_filename(path)
