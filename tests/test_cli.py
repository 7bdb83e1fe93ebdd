import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from simstudy import api
from simstudy.cli import main
from simstudy.config import catalogue

QUICK = ["methods=[mulm]", "workers=1"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_version_is_that_of_the_project(capsys):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"simstudy {project['version']}\n"


def test_a_plan_fails_only_if_no_method_reaches_the_target(capsys):
    words = ["plan", "quickstart", *QUICK, "replicates=10", "effect.size=0.2", "vary=traits.visits.slope_sd"]
    assert main([*words, "sample.n=20", "target=0.99", "evolution.size=1000"]) == 1
    assert "no method reaches the target" in capsys.readouterr().err


def test_list_names_every_study_and_method(capsys):
    assert main(["list"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    methods = (
        "mulm srrr scca gscca tgscca lasso lasso_naive rf rfdm unadjusted status_adjusted ipw spreg mostest skat mdmr"
    )
    assert listed >= {"quickstart", "head_to_head", *methods.split()}


@pytest.mark.parametrize("study", catalogue.studies())
def test_every_bundled_study_has_valid_settings(study, capsys):
    assert main(["run", study, "--cfg", "job"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["scenarios"]


@pytest.mark.parametrize(
    "choice",
    [
        f"{path.parent.name}={path.stem}"
        for group in ("traits", "effect", "sample", "disease", "evolution")
        for path in sorted((catalogue.CONF / group).glob("*.yaml"))
    ],
)
def test_every_group_file_changes_the_settings(choice):
    group, name = choice.split("=")
    assert api.settings(None, [choice])[group] != api.settings(None)[group]
    wanted = yaml.safe_load((catalogue.CONF / group / f"{name}.yaml").read_text())
    found = api.settings("quickstart", [choice])[group]
    assert all(found[key] == value for key, value in wanted.items() if isinstance(value, int | float))


@pytest.mark.parametrize("founders", [None, "founders/hm3r2_chr19_first385.hap.gz", "scan/hm3_chr2_11pop_993.vcf.gz"])
def test_mulm_holds_its_level_and_gains_power(founders, request, capsys):
    path = [f"founders.path={request.getfixturevalue('shared') / 'data' / founders}"] if founders else []
    assert main(["run", "quickstart", *QUICK, *path]) == 0
    assert "Report: runs/quickstart/report.html" in capsys.readouterr().out
    summary = pd.read_csv("runs/quickstart/summary.csv")
    assert list(summary) == [
        "scenario",
        "effect.size",
        "method",
        "measure",
        "alpha",
        "estimate",
        "mcse",
        "replicates",
        "failed",
    ]
    level = summary[summary.measure == "type1"]
    assert (abs(level.estimate - 0.05) < 4 * level.mcse).all()
    power = summary[summary.measure == "power"].estimate
    assert len(power) >= 3 and (np.diff(power) > 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quickstrat", "did you mean quickstart?"),
        ("run absent.yaml", "absent.yaml: no such file"),
        ("run quickstart sample.nn=3", "sample.nn: no such key; did you mean n?"),
        ("run quickstart +efect.size=0.1", "efect: no such key; did you mean effect?"),
        ("run quickstart replicate=10", "did you mean replicates?"),
        ("run quickstart effect.size=0.1,1.5", "effect.size: should be less than 1, not 1.5"),
        ("run quickstart replicates=0", "replicates: should be greater than or equal to 1"),
        ("run quickstart methods=[mulm,laso]", "did you mean lasso?"),
        ("run quickstart methods=mulm,srrr", "write a list as [a,b]"),
        ("run quickstart method.mulm.permutation=9", "did you mean permutations?"),
        ("run quickstart method.mlum.permutations=9", "did you mean mulm?"),
        ("run quickstart traits=voxel", "did you mean voxels?"),
        ("run quickstart founders.path=absent.vcf", "absent.vcf"),
        ("run quickstart sample.n", "expected key=value"),
        ("run quickstart sample.n=[1", "cannot read"),
        ("run quickstart hydra/launcher=ray", "ray"),
        ("run quickstart seed.x=1", "seed"),
        ("run secondary_power founders.snps=9", "founders: no such key"),
        ("report absent", "holds no study"),
        ("plan quickstart target=2", "target: should be less than 1"),
        ("plan quickstart vary=sample.size", "sample.size"),
        ("simulate sample.n=100,200", "takes one value"),
        ("analyze phenotypes=absent.csv", "genotypes"),
        ("fetch hapmap3 chromosome=40", "chromosome"),
        ("report absent run=last", "run: should be a valid integer"),
        ("runs absent", "holds no study"),
        ("clean absent kep=[1]", "did you mean keep?"),
        ("clean absent keep=1,2", "write a list as [a,b]"),
        ("run quickstart genome_wide=5e-8,1e-5", "genome_wide: cannot be swept"),
        ("run quickstart genome_wide=5e-8 tail_replicates=8,16", "tail_replicates: cannot be swept"),
        ("run quickstart retry=true,false", "retry: cannot be swept"),
        ("run quickstart measures.a.cut=1,2", "measures.a.cut: cannot be swept"),
        ("fetch hapmap3 chromosom=4", "did you mean chromosome?"),
        ("replay absent replicat=1", "did you mean replicate?"),
        ("replay absent replicate=first", "replicate: should be a valid integer"),
        ("run quickstart hydra/launcher=joblib hydra.launcher.n_jobs=1,2", "n_jobs: cannot be swept"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(arguments, message, capsys, tmp_path):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "sample: {n: 50}\nalpha: 1e-2\n",
        "\ufeffsample.n: 50\r\nalpha: [0.01]\r\n",
        "defaults: [quickstart]\nalpha: 0.01\nreplicates: 50\nsample:\n  n: ${replicates}\n",
    ],
)
def test_study_files_as_users_type_them(text, tmp_path):
    (tmp_path / "my study.yml").write_bytes(text.encode())
    settings = api.settings("my study.yml")
    assert (settings["sample"]["n"], settings["alpha"]) == (50, [0.01])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("quickstart.yaml", "replicates: 3", "rename your file"),
        ("a.yaml", "sample:\n\tn: 3", "a.yaml: .*line 2"),
        ("a.yaml", "seed: 1\nseed: 2", "duplicate key"),
        ("a.yaml", "", "must hold"),
        ("a.yaml", "just words", "just words"),
        ("a.yaml", "defaults: [nothing]", "nothing"),
        ("a.yaml", "seed: ${nothing}", "nothing"),
        ("a.yaml", "hydra: {sweeper: {parms: {seed: '1,2'}}}", "parms"),
    ],
)
def test_bad_study_files(name, text, message, tmp_path):
    from simstudy.settings import InputError

    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        api.settings(name)


def test_overrides_replace_the_sweep_and_cross_with_paired_settings(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "defaults: [quickstart]\nscenarios: [{sample.n: 100}, {sample.n: 200, traits.rois: 30}]"
    )
    scenarios = api.settings("a.yaml", ["effect.size=0.1", "seed=range(1,3)"])["scenarios"]
    assert [tuple(each.values()) for each in scenarios] == [
        (100, 20, 0.1, 1),
        (100, 20, 0.1, 2),
        (200, 30, 0.1, 1),
        (200, 30, 0.1, 2),
    ]


def test_plink_reads_what_simulate_writes(program):
    sample, truth, out = api.simulate(None, ["traits.rois=5", "sample=case_control"])
    command = [program("plink2"), "--bfile", out / "genotypes", "--freq", "--pheno", out / "phenotypes.tsv", "--1"]
    options = [
        "--pheno-name",
        "roi1",
        "--covar",
        out / "covariates.tsv",
        "--glm",
        "hide-covar",
        "omit-ref",
        "--out",
        "plink",
    ]
    subprocess.run([*command, *options], check=True, capture_output=True)
    frequencies, fits = (pd.read_csv(f"plink.{ending}", sep="\t") for ending in ("afreq", "roi1.glm.linear"))
    assert list(frequencies.ALT) == list(sample.genotypes.snps.effect_allele)
    assert frequencies.ALT_FREQS.to_numpy() == pytest.approx(sample.genotypes.read().mean(axis=0) / 2)
    tests = api.fit("mulm", sample, keep_below=1).tests
    assert fits.BETA.to_numpy() == pytest.approx(tests.estimate[tests.trait == 0], rel=1e-4)
    roles = pd.read_csv(out / "truth.tsv", sep="\t")
    assert set(roles.name[roles.role == "causal"]) == set(truth.causal.name)


def test_simulate_writes_networks_and_voxels_and_leaves_nothing_stale():
    import nibabel

    sample, _, out = api.simulate(None, ["traits=networks", "traits.rois=8", "sample.n=20"])
    with np.load(out / "networks.npz") as arrays:
        assert np.array_equal(arrays["covariance"], sample.traits.values) and arrays["graph"].any()
    sample, truth, out = api.simulate(None, ["traits=voxels", "sample.n=20"])
    assert not (out / "networks.npz").exists()
    assert (
        pytest.approx(sample.traits.values, rel=1e-6)
        == nibabel.load(out / "voxels.nii.gz").get_fdata().reshape(-1, 20).T
    )
    assert nibabel.load(out / "signal.nii.gz").get_fdata().sum() == truth.traits.sum()


def test_a_group_on_the_command_line_wins_over_the_file(tmp_path):
    (tmp_path / "a.yaml").write_text("defaults: [base, traits: visits, _self_]\ntraits: {kind: visits, affected: 3}")
    traits = api.settings("a.yaml", ["traits=voxels"])["traits"]
    assert (traits["kind"], traits["affected"]) == ("voxels", 3)


def test_an_earlier_run_is_listed_reported_and_replayed_until_it_is_cleaned(capsys):
    for n in (100, 120):
        api.run("secondary_type1", [*QUICK, "replicates=4", f"sample.n={n}", "setup=1", "out=out"], page=False)
    scenario = api.load_store("out").scenario[0]
    assert [len(api.replay("out", scenario, methods="mulm", run=run).sample) for run in (1, 2, None)] == [100, 120, 120]
    assert not api.load_store("out", run=1).max_score.equals(api.load_store("out").max_score)
    last = Path("out/summary.csv").read_bytes()
    assert main(["report", "out", "run=1"]) == main(["replay", "out", f"scenario={scenario}", "run=1"]) == 0
    assert Path("out/summary.csv").read_bytes() != last
    capsys.readouterr()
    assert main(["runs", "out"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["run", "1", "2"]
    assert main(["clean", "out", "keep=[2]"]) == 0
    assert (main(["report", "out", "run=1"]), api.runs("out").run.tolist()) == (2, [2])
