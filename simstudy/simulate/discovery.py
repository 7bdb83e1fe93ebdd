"""Choices that are one file each, such as the kinds of trait and the patterns of effect."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Base = TypeVar("Base")


def subclasses_in(folder: ModuleType, base: type[Base]) -> list[type[Base]]:
    """The subclasses of `base` that the modules of a package hold."""
    modules = [import_module(found.name) for found in pkgutil.iter_modules(folder.__path__, f"{folder.__name__}.")]
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    return [each for each in classes if issubclass(each, base) and each is not base]
