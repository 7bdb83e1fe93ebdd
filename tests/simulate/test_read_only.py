"""What is done to one replicate changes no other."""

import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from simstudy.simulate.read_only import read_only
from tests.simulate.small_designs import DESIGNS, build, parts, values


def spoil(drawn):
    """Overwrite or empty whatever allows it."""
    for _, part in list(parts(drawn)):
        with suppress(ValueError, TypeError):
            if isinstance(part, np.ndarray):
                part[...] = np.ones_like(part)
            elif isinstance(part, list | dict):
                part.clear()


@pytest.mark.parametrize("name", DESIGNS)
def test_a_spoiled_replicate_leaves_the_next_whole(name, inputs):
    draw = build(*DESIGNS[name], inputs).prepare(1)
    first = draw(np.random.default_rng(0))
    expected = values(first)
    spoil(first)
    np.testing.assert_equal(values(draw(np.random.default_rng(0))), expected)


@pytest.mark.parametrize("name", ["visits", "everything", "latent"])
def test_the_methods_of_a_replicate_cannot_change_its_labels(name, inputs):
    sample, _ = build(*DESIGNS[name], inputs).prepare(1)(np.random.default_rng(0))
    labels = (sample.genotypes.snps, sample.genes, sample.traits.names, sample.traits.times)
    expected = values(labels)
    spoil(labels)
    np.testing.assert_equal(values(labels), expected)


def test_read_only_names_serve_as_a_list():
    names = read_only(["b", "a"])
    assert names == ["b", "a"]
    assert pd.DataFrame({"a": [1], "b": [2], "c": [3]})[names].to_numpy().tolist() == [[2, 1]]
    assert pickle.loads(pickle.dumps(names)) == names
    with pytest.raises(TypeError, match="read-only"):
        names.sort()
