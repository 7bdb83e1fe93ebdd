"""A user's function can change, or keep, anything that it is given or returns."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from simstudy import api
from simstudy.data import Genes, Genotypes, Sample, Snps, Traits, VoxelGrid
from simstudy.plugins import process
from simstudy.plugins.function import Function
from simstudy.plugins.generators import FunctionDesign
from simstudy.plugins.methods import FunctionMethod
from tests.plugins.own_study import run, stored, study, write

VANDAL = """
import dataclasses
import numpy as np

def wreck(value):
    if isinstance(value, np.ndarray):
        value[...] = np.zeros((), value.dtype)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            wreck(item)
        value.clear()
    elif dataclasses.is_dataclass(value):
        for item in vars(value).values():
            wreck(item)

def f(sample, rng, weights):
    score = sample.genotypes.read().sum(axis=0) * weights["a"][0]
    wreck([sample.genotypes.read(), sample, weights])
    return score
"""


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    grid = VoxelGrid(np.ones((1, 1, 2), bool), np.eye(4), np.array([1, 0]), ["left", "right"])
    traits = Traits(rng.normal(size=(9, 2)), ["a", "b"], "voxels", np.array([1.0]), grid)
    genes = Genes(np.array(["g", "h"]), [np.array([0, 1]), np.array([1, 2, 3])])
    genotypes = Genotypes(rng.integers(3, size=(9, 4), dtype=np.int8), Snps.numbered(4))
    genotypes.snps.position.flags.writeable = False
    return Sample(genotypes, traits, rng.normal(size=(9, 1)), ["age"], np.ones(9, np.int8), 0.1, genes)


def test_a_method_can_wreck_everything_that_it_can_reach(tmp_path, sample):
    method = FunctionMethod(target=f"{write(tmp_path / 'own.py', VANDAL)}:f", weights={"a": [2]})
    before = pickle.dumps(sample)
    for _ in range(2):
        assert np.array_equal(method(sample, np.random.default_rng()).score, 2 * sample.genotypes.calls.sum(axis=0))
    assert pickle.dumps(sample) == before


def test_a_vandal_changes_no_stored_number_of_another_method(tmp_path):
    own = {"target": "own.py:f", "weights": {"a": [1]}}
    alone = study(tmp_path / "alone", VANDAL, own, methods=["skat"])
    both = study(tmp_path / "both", VANDAL, own, methods=["mine", "skat"])
    run(alone)
    assert run(both).failures.empty
    assert np.array_equal(np.stack(stored(both, "skat").score), np.stack(stored(alone, "skat").score))


def test_a_large_genome_is_fetched_as_it_is_read(tmp_path, sample, monkeypatch):
    class File:
        shape = (9, 4)

        def __getitem__(self, index):
            asked.append(index[1])
            return sample.genotypes.calls[index]

    asked, rows = [], np.array([7, 2, 3])
    source = """
        def f(sample):
            sample.genotypes.read(slice(1, 3))[:] = 0
            return sample.genotypes.read(slice(1, 3)), sample.genes.members
        def beyond(sample):
            return sample.genotypes.read([9])
    """
    file = write(tmp_path / "own.py", source)
    monkeypatch.setattr(process, "_COPIED_CALLS", 5)
    on_disk = replace(sample, genotypes=Genotypes(File(), sample.genotypes.snps)).take(rows)
    calls, members = Function(file, "f").call(on_disk)
    assert calls.any() and np.array_equal(calls, sample.genotypes.calls[rows, 1:3])
    assert asked == [slice(1, 3)] * 2
    assert [each.tolist() for each in members] == [[0, 1], [1, 2, 3]]
    with pytest.raises(IndexError):
        Function(file, "beyond").ask("call", [on_disk], {}, None)


def test_a_generator_may_change_its_parameters_and_reuse_its_arrays(tmp_path):
    source = """
        import numpy as np
        TRAIT, SCORE = np.zeros(9), np.zeros(1)
        def generate(rng, slope, sizes):
            TRAIT[:] = rng.normal(size=sizes.pop())
            return {"genotypes": rng.integers(3, size=(9, 1)), "traits": TRAIT, "causal": [0]}
        def f(sample, rng):
            SCORE[:] = sample.traits.values[0]
            return SCORE
    """
    path = study(tmp_path, source, generator="own.py:generate", parameters={"slope": 1, "sizes": [9]}, replicates=30)
    assert run(path).failures.empty
    scores = np.concatenate(stored(path).score.tolist())
    assert len(set(scores)) == 30
    for replicate in (0, 13, 29):  # drawn alone, and not in a batch
        assert scores[replicate] == pytest.approx(
            api.replay(tmp_path / "out", replicate=replicate).sample.traits.values[0, 0]
        )


def test_successive_calls_go_on_with_one_random_stream(tmp_path):
    function = Function(write(tmp_path / "own.py", "def f(rng):\n return rng.random(), rng.spawn(1)[0].random()"), "f")
    rng, twin = np.random.default_rng(5), np.random.default_rng(5)
    for _ in range(3):
        assert function.call(rng) == (twin.random(), twin.spawn(1)[0].random())


def test_a_generator_may_return_its_own_classes_and_a_cohort(tmp_path):
    source = """
        import numpy as np
        from simstudy.data import Genotypes, Sample, Snps, Traits, Truth
        class Ones:
            shape = (6, 2)
            def __getitem__(self, index):
                return np.ones(self.shape, np.int8)[index]
        def generate(rng, slope):
            cohort = Sample(Genotypes(Ones(), Snps.numbered(2)), Traits(rng.random((6, 1)), ["y"]), np.empty((6, 0)))
            drawn = Sample(**vars(cohort.take(np.array([4, 1]))) | {"cohort": lambda: cohort})
            return drawn, Truth(np.array([1, 0]))
    """
    file = write(tmp_path / "own.py", source)
    design = FunctionDesign(generator=f"{file}:generate", parameters={"slope": 1}, twin={"slope": 0})
    drawn, _ = design.prepare(1)(np.random.default_rng(3))
    assert drawn.genotypes.read().tolist() == [[1, 1], [1, 1]]
    assert np.array_equal(drawn.cohort().traits.values, np.random.default_rng(3).random((6, 1)))
