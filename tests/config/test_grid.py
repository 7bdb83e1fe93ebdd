import re
from pathlib import Path

import pytest

from simstudy import api
from simstudy.config.grid import Grid
from simstudy.settings import InputError


@pytest.fixture
def settings(tmp_path):
    def read(text, *overrides):
        (tmp_path / "own.yaml").write_text(text)
        return api.settings(tmp_path / "own.yaml", overrides)

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenarios: [{methods: [mulm]}, {methods: [mostest]}]", "join their `methods`"),
        ("scenarios: [{effect.size: 0.3}]\nhydra: {sweeper: {params: {effect.size: '0,0.1'}}}", "set both in"),
        ("hydra: {sweeper: {params: {effect.size: [0, 0.1]}}}", "`effect.size: a, b` under hydra.sweeper.params"),
        ("sample.n: 100, 200", "`sample.n: a, b` under hydra.sweeper.params"),
        ("traits: visits", "defaults: [base, traits: visits, _self_]"),
        ("design: secondary", "defaults: [base, override design: secondary, _self_]"),
        ("traits: {kind: networks, ancestry_shift: 1}", "do not apply to networks"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(settings, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        settings(text)


@pytest.mark.parametrize(
    "text",
    [
        "scenarios: [{sample: {n: 100}}, {sample: {n: 200}}]",
        "hydra: {sweeper: {params: {sample: {n: '100, 200'}}}}",
    ],
)
def test_nested_keys_sweep_as_dotted_ones_do(settings, text):
    assert settings(text)["scenarios"] == [{"sample.n": 100}, {"sample.n": 200}]
    assert settings(text, "sample.n=300")["scenarios"] == [{"sample.n": 300}]


def test_methods_need_no_brackets_in_a_file(settings):
    assert settings("methods: mulm, mostest")["methods"] == ["mulm", "mostest"]


def test_a_plan_starts_from_the_first_effect_of_a_sweep():
    study = Grid("quickstart", {"effect.size": [0, 0.1, 0.2]}).study(planned="effect.size")
    assert [scenario.values for scenario in study.scenarios] == [{"effect.size": 0.1}]


def test_a_nested_override_replaces_a_sweep_as_a_dotted_one_does():
    assert api.settings("rfdm_networks", ["effect={model:epistatic}"])["scenarios"] == [{"effect.model": "epistatic"}]


@pytest.mark.parametrize("key", ["replicates: 9", "mcse: 0.1", "null_replicates: 900"])
def test_two_scenarios_may_not_differ_only_in_their_precision(settings, key):
    text = f"scenarios: [{{sample.n: 100, effect.size: 0.1}}, {{sample.n: 100, effect.size: 0.1, {key}}}]"
    for overrides in ([], ["effect.size=0.2"]):
        with pytest.raises(InputError, match=f"differ only in `{key.split(':')[0]}`"):
            settings(text, *overrides)


def test_an_override_may_make_two_scenarios_one():
    assert len(api.settings("lasso_calibration", ["genes.size=5"])["scenarios"]) == 3


@pytest.fixture
def two_folders(tmp_path, monkeypatch):
    """A study's folder and the working folder, which hold files of the same names."""
    beside, working = tmp_path / "study", tmp_path / "working"
    for folder in (beside, working):
        folder.mkdir()
        (folder / "genes").touch()
        (folder / "own.py").write_text("def score(sample, rng): ...")
    monkeypatch.chdir(working)
    (beside / "own.yaml").write_text(
        "genes: {path: genes}\nmethods: [a, b]\n"
        "method: {a: {target: 'own.py:score', depends_on: [genes]}, b: {target: 'own.py:score'}}"
    )
    return beside, working


@pytest.mark.parametrize("override", ["out=runs/by_genes", "out=genes", "title=genes", "founders.path=genes"])
def test_a_path_in_a_study_file_lies_beside_it_whatever_else_is_typed(two_folders, override):
    beside, _ = two_folders
    assert api.settings(beside / "own.yaml", [override])["genes"]["path"] == str(beside / "genes")


@pytest.mark.parametrize(
    "overrides",
    [
        ["founders.path=genes"],
        ["founders.path=./genes"],
        ["founders={path:[genes]}", "title=${genes.path}"],
        ["scenarios=[{founders.path:genes}]"],
        ["founders.path=genes,own.py"],
        {"founders": {"path": Path("genes")}},
    ],
)
def test_a_path_in_an_override_lies_in_the_working_folder(two_folders, overrides):
    beside, working = two_folders
    found = api.settings(beside / "own.yaml", overrides)
    assert (found["founders"]["path"], found["genes"]["path"]) == ([str(working / "genes")], str(beside / "genes"))


def test_two_methods_may_name_one_file_in_two_folders(two_folders):
    beside, working = two_folders
    methods = Grid(beside / "own.yaml", {"method.a.target": ["own.py:score"]}).study().scenarios[0].methods
    assert (methods["a"].target.file.parent, methods["b"].target.file.parent) == (working, beside)
    assert methods["a"].depends_on == (beside / "genes",)
