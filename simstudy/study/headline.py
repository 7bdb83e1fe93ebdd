"""The check of the key `headline`, which may name a figure that only a fit reveals."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from simstudy.measures.catalogue import QUANTITIES
from simstudy.measures.families.metrics import Metric
from simstudy.settings import InputError, suggestion
from simstudy.study.cell import Cell
from simstudy.study.replicate import draw, fit
from simstudy.study.request import request
from simstudy.study.scenario import ACHIEVED_HEADLINE, Study

_TRIALS = 3  # replicates in which a method may show a figure of its own


def check_headline(study: Study, out: Path) -> None:
    """Raise InputError unless it names a bundled measure, a user's, or a figure that one of the methods gives."""
    headline, known = study.settings.headline, [*QUANTITIES, *study.settings.measures, ACHIEVED_HEADLINE]
    if headline is None or headline in known:
        return
    offered = [name for name, quantity in QUANTITIES.items() if quantity.unit is None] + [*study.settings.measures]
    for name in _metrics(study, out):
        offered.append(Metric(name, known).name)
        if offered[-1] == headline:
            return
    raise InputError(f"headline: no measure is named {headline}{suggestion(headline, dict.fromkeys(offered))}")


def _metrics(study: Study, out: Path) -> Iterator[str]:
    """Those that are stored, then those of a few fits in each method's first and last scenario."""
    last = {label: scenario for scenario in study.scenarios for label in scenario.methods}
    first = {label: scenario for scenario in reversed(study.scenarios) for label in scenario.methods}
    ends = {(label, scenario.id): scenario for label, scenario in [*last.items(), *first.items()]}
    requests = [(label, *request(each, each.settings.replicates)) for (label, _), each in ends.items()]
    for label, _, located in requests:
        yield from Cell(out, located, label).metric_names()
    for replicate in range(_TRIALS):
        for label, (series, *_), located in requests:
            names = []
            with threadpool_limits(1), suppress(Exception):  # the run stores it as a failure row
                names = list(fit(series, located.series.methods[label], draw(series, replicate)[0], replicate).metrics)
            yield from names
