"""The bundled measures, found in `families/`."""

import pkgutil
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import NamedTuple, get_args

from simstudy.data import Unit
from simstudy.measures import families
from simstudy.measures.estimate import Estimate
from simstudy.measures.measure import Measure, Quantity, View
from simstudy.measures.replicates import Replicates

_MODULES = [import_module(f"{families.__name__}.{found.name}") for found in pkgutil.iter_modules(families.__path__)]
FAMILIES: list[Sequence[Measure]] = [module.MEASURES for module in sorted(_MODULES, key=lambda module: module.PLACE)]
MEASURES = [measure for family in FAMILIES for measure in family]
RECORDS = list(dict.fromkeys(record for measure in MEASURES for record in measure.keeps))

_ALL = [Quantity(measure, unit) for measure in MEASURES if measure.name for unit in (None, *get_args(Unit))]
QUANTITIES = {quantity.name: quantity for quantity in _ALL}


class Measured(NamedTuple):
    quantity: Quantity
    alpha: float | None
    estimate: Estimate
    source: Replicates


def measured(view: View, unit: Unit | None, taken: set[str], *, each_unit: bool) -> Iterator[Measured]:
    """The measures that apply to a view, family by family and level by level. Those of `each_unit`, or the rest."""
    for family in FAMILIES:
        chosen = [measure for measure in family if measure.each_unit == each_unit]
        measures = [each for measure in chosen for each in measure.instances(view, taken)]
        for alpha in dict.fromkeys(level for measure in measures for level in measure.levels(view)):
            for measure in measures:
                source = alpha in measure.levels(view) and measure.source(view)
                if source and (estimate := measure.estimate(view, alpha)):
                    yield Measured(Quantity(measure, unit), alpha, estimate, source)
