"""Methods that only select, or that fail on some traits."""

import numpy as np

from tests.study.cheap_study import run, write

CODE = """
from simstudy.data import Findings

def coin(sample, rng):
    return Findings(selected=rng.random(3) < [0.7, 0.2, 0.2])
"""


def test_a_selections_power_and_error_rates_are_those_of_its_discoveries(tmp_path):
    (tmp_path / "coin.py").write_text(CODE)
    study = write(tmp_path, methods=["coin"], method={"coin": {"target": "coin.py:coin"}}, replicates=1000)
    table = run(study, tmp_path / "out").summary.set_index("measure")
    fdr = 0.32 * (0.7 / 2 + 0.3) + 0.04 * (0.7 * 2 / 3 + 0.3)  # with one and with two false discoveries
    expected = {"power": 0.7, "fdr": fdr, "type1": 1.1 / 3, "fwer": 1 - 0.3 * 0.64, "gene_power": 1 - 0.3 * 0.64}
    found = table.loc[list(expected)]
    assert (np.abs(found.estimate - list(expected.values())) < 4 * found.mcse).all()
    assert not {"auc", "adjusted_power", "inflation"} & set(table.index)


FUSSY = """
from simstudy.settings import FitError

def generate(rng, n, slope):
    return {"genotypes": rng.binomial(2, 0.4, (n, 3)), "traits": rng.normal(size=(n, 4)), "causal": [0]}

def fussy(sample, rng, answer):
    if sample.traits.names[0] != "trait2":
        raise FitError("not this one")
    return {answer: rng.random(3)}
"""


def test_failed_fits_are_a_share_of_all_that_were_tried(tmp_path):
    (tmp_path / "fussy.py").write_text(FUSSY)
    method = {name: {"target": "fussy.py:fussy", "takes": "trait", "answer": name} for name in ("score", "p_value")}
    study = write(tmp_path, generator="fussy.py:generate", methods=list(method), method=method, replicates=3)
    table = run(study, tmp_path / "out").summary
    assert table[table.measure == "failed_fit_rate"].estimate.tolist() == [0.75, 0.75]


def test_a_scans_failed_fits_are_a_share_of_its_tests(tmp_path):
    code = "def scan(sample, rng):\n    return {'p_value': rng.random(3), 'tests_per_unit': 4, 'failed_fits': 3}\n"
    (tmp_path / "scan.py").write_text(code)
    study = write(tmp_path, methods=["scan"], method={"scan": {"target": "scan.py:scan"}}, replicates=3)
    assert run(study, tmp_path / "out").summary.set_index("measure").estimate["failed_fit_rate"] == 0.25
