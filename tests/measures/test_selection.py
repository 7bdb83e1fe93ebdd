"""A method that only selects has the measures of discoveries, and none of scores."""

import numpy as np

from tests.study.cheap_study import run, write

CODE = """
from simstudy.data import Findings

def coin(sample, rng):
    return Findings(selected=rng.random(3) < [0.7, 0.2, 0.2])
"""


def test_its_power_and_error_rates_are_those_of_its_selection(tmp_path):
    (tmp_path / "coin.py").write_text(CODE)
    study = write(tmp_path, methods=["coin"], method={"coin": {"target": "coin.py:coin"}}, replicates=1000)
    table = run(study, tmp_path / "out").summary.set_index("measure")
    fdr = 0.32 * (0.7 / 2 + 0.3) + 0.04 * (0.7 * 2 / 3 + 0.3)  # with one and with two false discoveries
    expected = {"power": 0.7, "fdr": fdr, "type1": 1.1 / 3, "fwer": 1 - 0.3 * 0.64, "gene_power": 1 - 0.3 * 0.64}
    found = table.loc[list(expected)]
    assert (np.abs(found.estimate - list(expected.values())) < 4 * found.mcse).all()
    assert not {"auc", "adjusted_power", "inflation"} & set(table.index)
