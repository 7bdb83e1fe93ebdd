"""A look at a scenario's data, for their shape."""

from threadpoolctl import threadpool_limits

from simstudy.data import Sample
from simstudy.settings import InputError
from simstudy.study.replicate import draw
from simstudy.study.scenario import Scenario
from simstudy.study.series import series_of


def first_sample(scenario: Scenario) -> Sample | None:
    """None if that replicate fails for a cause other than the settings."""
    try:
        with threadpool_limits(1):
            return draw(series_of(scenario), 0)[0]
    except (InputError, MemoryError):
        raise
    except Exception:  # the store has it as a failure row
        return None
