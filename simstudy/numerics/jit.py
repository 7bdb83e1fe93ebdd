"""The project's numba options, set once, and its cache of compiled code."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from simstudy.source import code_key

Compiled = TypeVar("Compiled", bound=Callable[..., Any])


def jit(function: Compiled) -> Compiled:
    """Compile with strict IEEE arithmetic."""
    return _compile(function)


def jit_simd(function: Compiled) -> Compiled:
    """Compile with sums free to be reordered, so that they vectorise. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Compiled, **options: Any) -> Compiled:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher._cache = _KeyedCache(function)  # as `cache=True` does, with numba's own class
    return cast(Compiled, dispatcher)


class _KeyedCache(FunctionCache):
    """numba's key covers one file, but the compiled code also holds the functions and constants that it imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._code_key = code_key(function.__module__)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self._code_key

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # another user's file, a damaged one, or one that names a class which has since moved
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that could be neither read nor replaced
            super().save_overload(sig, data)
