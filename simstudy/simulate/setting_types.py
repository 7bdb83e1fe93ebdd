"""The types of value that several of the simulator's settings take."""

from typing import Annotated

from pydantic import Field

NameList = Annotated[tuple[str, ...], Field(min_length=1)]
LogOdds = Annotated[float, Field(ge=-10, le=10)]
