"""Answers of a user's method or generator that could be misread."""

import sys

import numpy as np
import pytest

from simstudy import api
from simstudy.cli import main
from simstudy.measures.catalogue import QUANTITIES
from simstudy.settings import InputError

SOURCE = """
import numpy as np
import pandas as pd

def generate(rng, slope):
    x = rng.binomial(2, 0.3, (50, 4)).astype(float)
    y = slope * x[:, 3] + rng.normal(size=50)
    return {{"genotypes": x, "traits": y, "causal": [3], **{change}}}

def method(sample, rng):
    names = sample.genotypes.snps.name
    return {answer}
"""


@pytest.fixture
def study(tmp_path):
    def write(change="{}", answer="np.arange(4)"):
        (tmp_path / "own.py").write_text(SOURCE.format(change=change, answer=answer))
        (tmp_path / "own.yaml").write_text(
            "generator: own.py:generate\nparameters: {slope: 1}\ntwin: {slope: 0}\nreplicates: 2\nworkers: 1\n"
            f"methods: [mine]\nmethod: {{mine: {{target: 'own.py:method'}}}}\nout: {tmp_path / 'out'}\n"
        )
        return tmp_path / "own.yaml"

    return write


def test_a_mask_of_causal_snps_and_missing_calls(study):
    change = '{"causal": np.arange(4) == 3, "genotypes": np.where(np.eye(50, 4), np.nan, x)}'
    sample, truth, _ = api.simulate(study(change), write=False)
    assert truth.labels.tolist() == [0, 0, 0, 1]
    assert np.array_equal(sample.genotypes.read() < 0, np.eye(50, 4))


def test_a_generator_may_leave_traits_missing(study):
    sample, _, _ = api.simulate(study('{"traits": np.where(np.arange(50) < 5, np.nan, y)}'), write=False)
    assert np.flatnonzero(np.isnan(sample.traits.values)).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('{"causal": [4]}', "indices from 0 to 3"),
        ('{"causal": [0, 0, 0, 1]}', "distinct indices"),
        ('{"causal": ["snp4"]}', "indices from 0 to 3"),
        ('{"status": 1 + (y > 0)}', "status must be 0"),
        ('{"traits": np.where(y > 0, y, np.inf)}', "a trait is infinite"),
        ('{"traits": np.ones((50, 2, 3))}', "for visits or networks"),
        ('{"genotypes": x[:, 0]}', "subjects, SNPs"),
        ('{"genotypes": np.where(np.eye(50, 4), np.nan, x / 3)}', "no missing values"),
        ('{"covariate": y}', "has 'covariate'; did you mean covariates"),
    ],
)
def test_a_bad_data_set_is_refused(study, change, message):
    with pytest.raises(InputError, match=message):
        api.run(study(change), page=False)


@pytest.mark.parametrize("index", ["names", "None"])
def test_a_sorted_series_is_put_back_in_order(study, index):
    path = study(answer=f"pd.Series([1.0, 2, 0, 3], {index}).sort_values(ascending=False)")
    assert api.replay(api.run(path, page=False).out).findings["mine"].score.tolist() == [1, 2, 0, 3]


def test_a_misnamed_finding_is_explained(study):
    results = api.run(study(answer='{"pvalue": np.ones(4)}'), page=False)
    assert results.failures.cause[0].endswith("did you mean p_value?")


def test_a_metric_never_passes_for_a_measure(study):
    answer = f'{{"score": np.arange(4), "metrics": dict.fromkeys({list(QUANTITIES)}, 0.25)}}'
    summary = api.run(study(answer=answer), page=False).summary.set_index("measure").estimate
    assert summary["auc"] == 1
    assert set(summary.index[summary == 0.25]) == {f"own_{name}" for name in QUANTITIES}


@pytest.mark.parametrize(
    "overrides",
    [{"generator": [sys.executable], "parameters.seed": 1}, {"method.r": {"command": [sys.executable], "seed": 1}}],
)
def test_a_program_cannot_be_given_one_seed_for_all_replicates(study, overrides):
    with pytest.raises(InputError, match="a new `seed` for each replicate"):
        api.settings(study(), overrides)


def test_two_folders_with_a_module_of_one_name(tmp_path):
    sample = api.simulate(None, {"traits.rois": 2}, write=False)[0]
    for value in (1, 2, 1):
        (folder := tmp_path / str(value)).mkdir(exist_ok=True)
        (folder / "shared_name.py").write_text(f"VALUE = {value}\n")
        (folder / "own.py").write_text(
            "from shared_name import VALUE\ndef f(sample, rng):\n    return [VALUE] * len(sample.genotypes.snps)\n"
        )
        assert api.fit("mine", sample, target=f"{folder}/own.py:f").score[0] == value


def test_replay_names_the_scenarios_and_takes_one_method(study, capsys):
    out = api.run(study(), ["parameters.slope=1,2"], page=False).out
    with pytest.raises(InputError, match=r"(s\w+) parameters.slope=2") as refusal:
        api.replay(out)
    assert main(["replay", str(out), f"scenario={str(refusal.value).split()[-2]}", "methods=mine"]) == 0
    assert "snp4" in capsys.readouterr().out
