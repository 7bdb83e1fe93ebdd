import hashlib

from simstudy import api
from simstudy.study.data_set import DataSetProvenance


def test_a_data_set_records_what_it_came_from(inputs, tmp_path):
    genes = inputs["@genes.tsv"]
    keys = [f"genes.path={genes}", "traits.rois=3", "evolution.size=600", "seed=7", "replicate=2", f"out={tmp_path}"]
    sample, truth, _ = api.simulate(None, keys)
    provenance = DataSetProvenance.model_validate_json((tmp_path / "provenance.json").read_text())
    assert (provenance.seed, provenance.replicate, provenance.settings["traits"]["rois"]) == (7, 2, 3)
    assert (provenance.prevalence, provenance.achieved) == (sample.prevalence, truth.achieved)
    checksums = {each.file: each.sha256 for each in provenance.inputs}
    assert checksums["genes.tsv"] == hashlib.sha256(genes.read_bytes()).hexdigest()
