import shutil
from pathlib import Path

import pytest

from simstudy import api
from simstudy.io.folder import claim_folder
from simstudy.settings import InputError
from tests.study.cheap_study import run, write

VERBS = ("run", "plan", "simulate", "analyze")


def visible_copy(source, target):
    """What `cp -r source/* target` makes."""
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*"))


def accepting(source, tmp_path):
    """The verbs that accept a copy of the folder."""
    verbs = []
    for verb in VERBS:
        try:
            claim_folder(visible_copy(source, tmp_path / verb), verb)
            verbs.append(verb)
        except InputError as error:
            assert "did not write" in str(error)
    return verbs


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    study, data = write(folder, replicates=10, methods=["mulm"]), folder / "simulate"
    run(study, folder / "run")
    api.plan(study, ["vary=parameters.n", f"out={folder / 'plan'}"])
    api.simulate(study, [f"out={data}"])
    inputs = [f"genotypes={data / 'genotypes.bed'}", f"phenotypes={data / 'phenotypes.tsv'}"]
    api.analyze([*inputs, f"out={folder / 'analyze'}"])
    return folder


@pytest.mark.parametrize("verb", VERBS)
def test_a_copy_without_hidden_files_is_accepted_by_its_own_verb_alone(written, tmp_path, verb):
    assert accepting(written / verb, tmp_path) == [verb]


def test_a_copy_of_a_folder_in_the_first_format_is_accepted(tmp_path):
    assert accepting(Path(__file__).parents[1] / "fixtures/format_1", tmp_path) == ["run"]


def test_a_copy_of_a_run_that_was_killed_before_its_report_is_accepted(written, tmp_path):
    runs = tmp_path / "killed/store/runs"
    runs.mkdir(parents=True)
    shutil.copy(written / "run/provenance.json", runs / "1.json")
    assert accepting(tmp_path / "killed", tmp_path) == ["run"]


@pytest.mark.parametrize("name", ["summary.csv", "provenance.json", "store/runs/1.json", "store/a/b/c.parquet"])
@pytest.mark.parametrize("text", ["", "[1]", '{"versions": {"other": 1}, "scenarios": [], "replicate": 0}'])
def test_a_foreign_folder_is_refused(tmp_path, name, text):
    (tmp_path / "foreign" / name).parent.mkdir(parents=True)
    (tmp_path / "foreign" / name).write_text(text)
    assert accepting(tmp_path / "foreign", tmp_path) == []
