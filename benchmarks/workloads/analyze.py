"""`simstudy analyze` against plink2, from file to file, on small scans. See also analyze_genome."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import ONE_THREAD, Row

SUBJECTS, TRAITS = 2000, 100
_PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
_PEAK += "use = resource.getrusage(resource.RUSAGE_CHILDREN); print(use.ru_utime + use.ru_stime, use.ru_maxrss)"


def run() -> Iterator[Row]:
    yield compare(50_000)
    yield compare(10_000, missing=0.005)


def compare(snps: int, missing: float = 0.0, target: float | None = None) -> Row:
    """Both read a .bed file, filter on call rate, MAF and Hardy-Weinberg, and list every test with p <= 1e-4.

    simstudy also lists each SNP's best trait and draws its page. Its time includes starting Python, which weighs most
    in a small scan. Complete calls are plink2's fastest case. The default test is timed, and the t-test compared.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_cohort(folder, snps, missing)
        ours = [str(Path(sys.executable).with_name("simstudy")), "analyze", "genotypes=g.bed", "phenotypes=traits.tsv"]
        ours += ["covariates=covariates.tsv", "methods=[mulm]", "qc.kinship=0", "qc.components=0", "workers=1"]
        _measure([*ours, "region=1:1-5000000", "out=compile"], folder)
        seconds, peak = _measure([*ours, "out=default"], folder)
        t_seconds, _ = _measure([*ours, "method.mulm.test=t", "out=ours"], folder)
        peer = "plink2 --bfile g --pheno traits.tsv --covar covariates.tsv --mind 0.1 --geno 0.05 --maf 0.01 --hwe 1e-6"
        peer += " --glm hide-covar --pfilter 1e-4 --threads 1 --out peer"
        peer_seconds, _ = _measure(peer.split(), folder)

        tables = [
            pd.read_csv(path, sep="\t").assign(trait=path.name.split(".")[1]) for path in folder.glob("*.glm.linear")
        ]
        expected = pd.concat(table for table in tables if len(table)).set_index(["ID", "trait"])
        found = pd.read_csv(folder / "ours" / "results.csv").set_index(["unit", "trait"])
    assert (found["p_value"] <= 1e-4).sum() == len(expected)
    found = found.loc[expected.index]
    sign = np.where(found["effect_allele"] == expected["A1"], 1, -1)
    np.testing.assert_allclose(sign * found["estimate"], expected["BETA"], rtol=2e-5)
    np.testing.assert_allclose(found["p_value"], expected["P"], rtol=2e-5)
    assert peak < 2e9
    return Row(
        f"analyze with MULM, file to file, {SUBJECTS:,} subjects x {snps:,} SNPs x {TRAITS} traits"
        + f", {missing:.1%} of calls missing" * bool(missing),
        seconds,
        "plink2 --glm",
        peer_seconds,
        target,
        note=f"Peak memory {peak / 1e9:.2f} GB; {seconds / t_seconds:.2f} times as long as with the t-test, whose "
        f"{len(expected):,} tests with p <= 1e-4 agree to six digits",
    )


def _measure(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds and peak bytes. A small process starts the command, which would otherwise inherit this one's peak."""
    launch = [sys.executable, "-S", "-c", _PEAK, *command]
    seconds, kilobytes = subprocess.check_output(launch, cwd=folder, env=ONE_THREAD).split()
    return float(seconds), float(kilobytes) * (1 if os.uname().sysname == "Darwin" else 1024)


def _write_cohort(folder: Path, snps: int, missing: float) -> None:
    """Independent SNPs in Hardy-Weinberg proportions, noise traits and three covariates."""
    rng = np.random.default_rng(0)
    with (folder / "g.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, snps, 2000):
            frequency = rng.uniform(0.05, 0.5, (min(2000, snps - start), 1)).astype(np.float32)
            draw = rng.random((len(frequency), SUBJECTS), np.float32)
            codes = (draw >= frequency**2) * np.uint8(2) + (draw >= frequency * (2 - frequency))
            if missing:
                codes[rng.random(codes.shape, np.float32) < missing] = 1
            bed.write((codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).tobytes())
    each = -(-snps // 22)
    sites = (f"{at // each + 1}\trs{at}\t0\t{(at % each + 1) * (130_000_000 // each)}\tA\tG\n" for at in range(snps))
    (folder / "g.bim").write_text("".join(sites))
    ids = [f"s{subject}" for subject in range(SUBJECTS)]
    (folder / "g.fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in ids))
    index = pd.MultiIndex.from_arrays([ids, ids], names=["FID", "IID"])
    for name, count in ("traits", TRAITS), ("covariates", 3):
        table = pd.DataFrame(rng.standard_normal((SUBJECTS, count)), index).add_prefix(name[:-1])
        table.to_csv(folder / f"{name}.tsv", sep="\t", float_format="%.6f")
