import dataclasses
import doctest
import re

import pytest

from simstudy import data


@pytest.mark.parametrize("kind", [data.Sample, data.Findings, data.Truth, data.Traits, data.Genotypes])
def test_help_explains_every_field(kind):
    explained = re.findall(r"^ *(\w+) : .+\n +\S", kind.__doc__, re.MULTILINE)
    assert explained == [field.name for field in dataclasses.fields(kind)]


def test_the_examples_hold():
    results = doctest.testmod(data)
    assert results.attempted > 10
    assert not results.failed
