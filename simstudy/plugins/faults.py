"""How users' code fails. Its own faults become failure rows, and those of the machine stop the run."""

import errno
import pickle
import signal
import traceback
from contextlib import suppress
from typing import NamedTuple, Self

_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
_SHELL_SIGNAL = 128  # a shell exits with this plus the signal that ended its command
_SHARED_MODULES = ("builtins", "numpy.linalg", "simstudy.settings")


def describe_exit(name: str, status: int) -> str:
    """Words for the status with which a process ended. Raise InterruptedError if it was stopped from outside."""
    number = -status if status < 0 else status - _SHELL_SIGNAL
    if number == signal.SIGKILL:
        raise InterruptedError(errno.EINTR, f"{name} was killed, perhaps for want of memory; try fewer workers")
    if number in _STOPS:
        raise InterruptedError(errno.EINTR, f"{name} was told to stop")
    if -status in _CRASHES:
        return f"crashed with {signal.Signals(-status).name}"
    return f"exit status {status}"


def describe_timeout(seconds: float) -> str:
    return f"no answer within {seconds:g} s"


class UserTraceback(Exception):
    """The traceback from the process that ran a user's code, as the cause of the error raised in this one."""


class Raised(NamedTuple):
    """An exception, in a form that a process without the user's classes can raise."""

    name: str
    message: str
    base: type[BaseException]  # its nearest class that every process has
    pickled: bytes  # empty unless that is its own class
    errno: int | None
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        kind = type(error)
        base = next(
            each for each in kind.__mro__ if each.__module__ in _SHARED_MODULES and issubclass(each, BaseException)
        )
        pickled = b""
        if base is kind:
            with suppress(Exception):  # its arguments may be anything
                pickled = pickle.dumps(error)
        number = error.errno if isinstance(error, OSError) else None
        return cls(kind.__name__, str(error), base, pickled, number, "".join(traceback.format_exception(error)))

    def exception(self) -> BaseException:
        """The exception itself, or else one with its name, message and nearest shared class."""
        try:
            error: BaseException = pickle.loads(self.pickled)
        except Exception:
            base = Exception if issubclass(self.base, BaseExceptionGroup | UnicodeError) else self.base
            error = type(self.name, (base,), {"__str__": BaseException.__str__, "errno": self.errno})(self.message)
        error.__cause__ = UserTraceback(f"\n{self.traceback}")
        return error
