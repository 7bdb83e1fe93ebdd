"""A dictionary of overrides means what the same words mean on the command line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy import InputError, Sweep, api
from simstudy.config.dictionary import read_overrides
from simstudy.config.grid import Grid
from simstudy.config.study_file import StudyFile

GENERATOR = Path(__file__).parents[2] / "examples" / "my_generator.yaml"


def scenarios(study, overrides):
    file = StudyFile(study)
    found = Grid(file, read_overrides(overrides, file)).study().scenarios
    return [(each.id, each.values, each.settings, each.design, each.methods) for each in found]


@pytest.mark.parametrize(
    ("dictionary", "words"),
    [
        ({"sample.n": np.int64(300), "adjusted": np.False_}, "sample.n=300 adjusted=false"),
        ({"sample.n": np.array(300), "out": Path("a/b")}, "sample.n=300 out=a/b"),
        ({"sample.n": [200, 400]}, "sample.n=200,400"),
        ({"sample.n": [300]}, "sample.n=300"),
        ({"sample.n": pd.Series([200, 400]), "seed": range(1, 3)}, "sample.n=200,400 seed=range(1,3)"),
        ({"effect.size": np.array([0, 0.1], np.float32)}, "effect.size=0,0.1"),
        ({"sample": {"n": (np.int32(200), 400), "cases": np.int8(50)}}, "sample.cases=50 sample.n=200,400"),
        ({"effect": {"model": np.array(["additive", "epistatic"])}}, "effect.model=additive,epistatic"),
        ({"traits": ["visits", "networks"]}, "traits=visits,networks"),
        ({"methods": ("mulm", "skat"), "alpha": np.array([0.05, 0.01])}, "methods=[mulm,skat] alpha=[0.05,0.01]"),
        ({"effect.snps": np.array(["rs1", "rs2"])}, "effect.snps=[rs1,rs2]"),
        ({"effect.snps": [1, 4]}, "effect.snps=1,4"),
        ({"effect.snps": [["rs1"], ["rs2", "rs3"]]}, "effect.snps=[rs1],[rs2,rs3]"),
        ({"founders.snps": [100, None]}, "founders.snps=100,null"),
        ({"founders.region": [19, 20]}, "founders.region=[19,20]"),
        ({"founders.region": Sweep([19, 20])}, "founders.region=19,20"),
        ({"traits.visits.times": np.arange(3)}, "traits.visits.times=[0,1,2]"),
        ({"traits.visits.times": np.array([[0, 1], [0, 2]])}, "traits.visits.times=[0,1],[0,2]"),
        ({"method.srrr.snps": [5, 10]}, "method.srrr.snps=[5,10]"),
        ({"method.srrr.snps": [[5], [10]]}, "method.srrr.snps=[5],[10]"),
        ({"method": {"rfdm": {"trees": [10, 20]}}}, "method.rfdm.trees=10,20"),
        (
            {"methods": ["a"], "method.a.base": ["rf", "rfdm"], "method.a.trees": [10, 20]},
            "methods=[a] method.a.base=rf,rfdm method.a.trees=10,20",
        ),
        ({"scenarios": [{"sample.n": np.int64(50)}, {"sample.n": 60}]}, "scenarios=[{sample.n:50},{sample.n:60}]"),
    ],
)
def test_it_gives_the_scenarios_of_the_command_line(dictionary, words):
    assert scenarios("quickstart", dictionary) == scenarios("quickstart", words.split())


@pytest.mark.parametrize(
    ("study", "dictionary", "words"),
    [
        (None, {"design": "secondary", "phi": [0, 1]}, "design=secondary phi=0,1"),
        (None, {"design": ["imaging", "latent"]}, "design=imaging,latent"),
        ("tgscca_simulation", {"traits.visits": [2, 3]}, "traits.visits=2,3"),
        (GENERATOR, {"parameters.n": [50, 60]}, "parameters.n=[50,60]"),
        (GENERATOR, {"parameters.n": np.eye(2, dtype=int)}, "parameters.n=[[1,0],[0,1]]"),
        (GENERATOR, {"parameters": {"n": Sweep(np.array([50, 60]))}}, "parameters.n=50,60"),
    ],
)
def test_the_design_says_what_a_key_takes(study, dictionary, words):
    assert scenarios(study, dictionary) == scenarios(study, words.split())


def test_the_summary_is_that_of_the_command_line(tmp_path):
    overrides = {"parameters.slope": Sweep(np.array([0, 0.5])), "seed": range(1, 3), "replicates": np.int64(20)}
    api.run(GENERATOR, overrides | {"workers": 1, "out": tmp_path / "a"}, page=False)
    words = ["parameters.slope=0.0,0.5", "seed=1,2", "replicates=20", "workers=1", f"out={tmp_path / 'b'}"]
    assert api.run(GENERATOR, words, page=False).summary.scenario.nunique() == 4
    assert (tmp_path / "a" / "summary.csv").read_bytes() == (tmp_path / "b" / "summary.csv").read_bytes()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sample.n": []}, "sample.n: a sweep takes"),
        ({"sample.n": Sweep(200)}, "sample.n: a sweep takes"),
        ({"sample.n": range(10**20)}, "sample.n: a range may hold"),
        ({"sample": {"n": {100, 200}}}, "sample.n: takes numbers"),
        ({"sample.n": [100, 5]}, "sample.n: should be greater"),
        ({"sample.n": np.ma.array([100, 200], mask=[0, 1])}, "sample.n: should be a valid integer, not None"),
        ({"sample.n": np.nan}, "sample.n: should be a finite number"),
        ({"sample.nn": [100, 200]}, "did you mean n?"),
        ({"replicates": [10, 20]}, "replicates: cannot be swept"),
        ({"scenarios": [{"sample.n": Sweep([50, 60])}]}, "a list cannot hold a Sweep"),
        ({1: 2}, "overrides: a key is text"),
    ],
)
def test_a_mistake_is_named(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        api.settings("quickstart", overrides)
