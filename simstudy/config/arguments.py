"""The arguments of the API's calls, other than their overrides."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, NonNegativeInt

from simstudy.config.overrides import plain
from simstudy.settings import checked
from simstudy.study.replay import ReplaySettings
from simstudy.study.scenario import LISTED


class Arguments(ReplaySettings):
    """A name means the same in every call. Each call reads only those that it gave."""

    study: str | None = None
    out: Annotated[Path, AfterValidator(Path.expanduser)] = Path()
    keep: Annotated[tuple[int, ...], LISTED] | None = None
    method: str = ""
    seed: NonNegativeInt = 1
    chromosome: int = 19
    page: bool = True
    quiet: bool = True
    twins: bool = False
    write: bool = True


def arguments(**values: Any) -> Arguments:
    """The arguments of one call, or an InputError that names the first bad one."""
    return checked(Arguments, {name: plain(name, value) for name, value in values.items()})
