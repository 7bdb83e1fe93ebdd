"""A small study around a user's file."""

import json
import textwrap

from simstudy import api

GENERATOR = """
def generate(rng, slope):
    x = rng.binomial(2, 0.4, (40, 12))
    return {"genotypes": x, "traits": slope * x[:, 0] + rng.normal(size=40), "causal": [0]}
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def study(folder, source, own=None, **keys):
    """`source` becomes own.py, whose function `f` is the method `mine`, with the options `own`."""
    write(folder / "own.py", source)
    write(folder / "data" / "generator.py", GENERATOR)
    settings = {"generator": "data/generator.py:generate", "parameters": {"slope": 1}, "twin": {"slope": 0}}
    settings |= {"replicates": 4, "workers": 1, "adjusted": False, "methods": ["mine"]}
    settings["method"] = {"mine": {"target": "own.py:f"} if own is None else own}
    return write(folder / "own.yaml", json.dumps(settings | keys))


def run(path, **overrides):
    return api.run(path, {"out": path.parent / "out", **overrides}, page=False)


def stored(path, method="mine"):
    """The method's own row of each replicate."""
    rows = api.load_store(path.parent / "out")
    return rows[rows.own & (rows.method == method)].sort_values("replicate")
