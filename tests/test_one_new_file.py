"""A measure or a method is one new file, and a key covers only the code that its part imports."""

import json

import numpy as np
import pandas as pd

from simstudy import api
from tests.study.cheap_study import write

MEASURE = """
import numpy as np
import pyarrow as pa

from simstudy.measures.estimate import mean
from simstudy.measures.measure import Measure, Record


def keep(trial):
    return {"median_score": np.median(trial.evidence.scores.value)}


class MedianScore(Measure):
    name, words, meaning = "median_score", "typical score", "the median over the units"
    keeps = (Record(keep, {"median_score": pa.float64()}),)
    is_rate = False

    def estimate(self, view, alpha):
        return mean(view.rows.column("median_score"))


MEASURES, PLACE = [MedianScore()], 35
"""
METHOD = """
from simstudy.data import Findings
from simstudy.methods.method import Method


class Toy(Method):
    def __call__(self, sample, rng):
        return Findings(abs(sample.traits.values[:, 0] @ (sample.genotypes.imputed() - 0.8)))
"""
KEYS = """
import json
from simstudy.methods.mostest import Mostest
from simstudy.methods.mulm import Mulm
from simstudy.simulate.designs.imaging import Imaging
from simstudy.simulate.designs.secondary import Secondary
from simstudy.store.keys import data_key, method_key

keys = {kind.__name__: method_key(kind()) for kind in (Mostest, Mulm)}
print(json.dumps(keys | {kind.__name__: data_key(kind(), 1, False, [0.05]) for kind in (Imaging, Secondary)}))
"""


def test_a_toy_measure_and_a_toy_method_are_one_file_each(package_copy, tmp_path):
    package, python = package_copy
    (package / "measures" / "families" / "toy.py").write_text(MEASURE)
    (package / "methods" / "toy.py").write_text(METHOD)
    (package / "conf" / "method" / "toy.yaml").write_text("about: A toy\ntarget: simstudy.methods.toy:Toy\n")
    python("-m", "simstudy", "run", write(tmp_path, methods=["toy"]), "out=run")
    summary = pd.read_csv(tmp_path / "run" / "summary.csv").set_index("measure").estimate
    scores = np.stack(api.load_store(tmp_path / "run").query("own").score)
    np.testing.assert_allclose(summary["median_score"], np.median(scores, axis=1).mean())
    assert summary["auc"] > 0.7 and "gene_median_score" in summary
    assert "Typical score: the median over the units" in (tmp_path / "run" / "report.html").read_text()


def test_keys_change_only_with_the_code_that_a_part_imports(package_copy):
    package, python = package_copy

    def append(file, text):
        with (package / file).open("a") as opened:
            opened.write(text)

    def changed():
        nonlocal keys
        before, keys = keys, json.loads(python("-c", KEYS))
        return {name for name in keys if keys[name] != before.get(name)}

    keys = {}
    changed()
    append("io/fetch.py", "# a comment\n")
    append("methods/toy.py", METHOD)
    append("report/style.py", "UNUSED = 1\n")
    source = package / "numerics" / "least_squares.py"
    source.write_text(source.read_text().replace('"""', '"""Another docstring. ', 1))
    assert changed() == set()
    append("numerics/quadratic_forms.py", "UNUSED = 1\n")
    append("simulate/engines/steering.py", "UNUSED = 1\n")
    assert changed() == {"Mostest", "Imaging"}
    append("measures/families/ranking.py", "UNUSED = 1\n")
    assert changed() == {"Imaging", "Secondary"}
