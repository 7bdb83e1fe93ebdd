"""A function in a user's Python file, named as file.py:function."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from simstudy.plugins.faults import UserTraceback
from simstudy.plugins.keys import file_key
from simstudy.plugins.messages import Action
from simstudy.plugins.process import LoadError, UserProcess, host_of
from simstudy.plugins.program import TIME_LIMIT
from simstudy.settings import FitError, InputError, locate

# Seconds for a call that has no limit of its own. A study sets it; one fit to a user's cohort may take any time.
default_timeout: ContextVar[float | None] = ContextVar("default_timeout", default=None)


class Function(NamedTuple):
    """It runs in another process, on copies of its arguments. Only a random generator is changed by a call."""

    file: Path
    name: str

    def call(self, *arguments: Any, timeout: float | None = TIME_LIMIT, **options: Any) -> Any:
        """The function's answer. Any failure of the user's code is a FitError, whose cause holds the traceback.

        A fault of the machine passes through, as MemoryError, ImportError or OSError.
        """
        try:
            return self.ask("call", arguments, options, timeout)
        except (FitError, MemoryError, ImportError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise
            if not isinstance(error.__cause__, UserTraceback):
                raise
            raise FitError(f"{type(error).__name__}: {error}") from error

    def ask(self, action: Action, arguments: Sequence[Any], options: Mapping[str, Any], timeout: float | None) -> Any:
        """As `call`, but an exception of the user's is raised as itself."""
        host = host_of(self.file)
        with host.lock:
            return host.running().ask(action, self.name, arguments, options, timeout)

    def load(self) -> Callable[..., Any]:
        """`call`, for the file as it stands now."""
        host = host_of(self.file)
        with host.lock:
            host.current(())
        return self.call

    def check(self, leading: int, options: Mapping[str, Any], declared: Collection[Path] = ()) -> None:
        """Raise ValueError unless the function exists, and takes `leading` arguments and then these options."""
        try:
            self.signature(declared).bind(*[None] * leading, **options)
        except TypeError as error:
            raise ValueError(f"{self.name}() in {self.file.name}: {error}") from error

    def signature(self, declared: Collection[Path] = ()) -> inspect.Signature:
        """Raise ValueError if there is no such function. A change of a `declared` file has the module loaded anew."""
        host = host_of(self.file)
        try:
            with host.lock:
                return _signature(host.current(declared), self.name)
        except LoadError as error:
            raise ValueError(str(error)) from error
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"{self.file} has no function {self.name}") from error

    def fingerprint(self, declared: Collection[Path] = ()) -> str:
        """A key for the code that the function loads, apart from the `declared` files. A call can change it."""
        host = host_of(self.file)
        try:
            with host.lock:
                return file_key(self.file, host.current(declared), declared)
        except LoadError as error:
            raise InputError(str(error)) from error


@lru_cache(maxsize=64)
def _signature(process: UserProcess, name: str) -> inspect.Signature:
    return process.ask("signature", name, (), {}, TIME_LIMIT)


def _parsed(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    file, _, name = value.rpartition(":")
    if not file.endswith(".py"):
        raise ValueError(f"name a function as file.py:function, not {value!r}")
    path = locate(Path(file), info)
    if not path.is_file():
        raise ValueError(f"no such file: {path}")
    return Function(path, name)


NamedFunction = Annotated[Function, BeforeValidator(_parsed)]
