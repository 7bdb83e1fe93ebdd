"""What replicates share is read-only, so that no method can change the data of another."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, NoReturn, TypeVar

import numpy as np

Value = TypeVar("Value")


class ReadOnlyList(list):
    """Unlike a tuple, it equals a list, adds to one, and selects the columns of a data frame."""

    def _refuse(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise TypeError("this list is read-only, since replicates share it; change a copy")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __delitem__ = __iadd__ = __imul__ = __setitem__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is an ordinary list."""
        return list, (list(self),)


def read_only(value: Value) -> Value:
    """An array, a list or a dataclass of those, which can no longer be changed. Arrays are locked in place."""
    locked: Any = value
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, list):
        locked = ReadOnlyList(map(read_only, value))
    elif is_dataclass(value) and not isinstance(value, type):
        locked = replace(value, **{field.name: read_only(getattr(value, field.name)) for field in fields(value)})
    return locked
