"""A function in a user's Python file, named as file.py:function."""

import ast
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from simstudy.cache import checksum, digest
from simstudy.settings import locate

_LOCAL: set[str] = set()  # the files of every module that a user's function has imported from beside it


class Function(NamedTuple):
    file: Path
    name: str

    def load(self) -> Callable[..., Any]:
        """The function as its file stands now. Modules beside the file can be imported."""
        return getattr(_module(self.file, (checksum(self.file), *self._imported())), self.name)

    def check(self, leading: int, options: Mapping[str, Any]) -> None:
        """Raise ValueError unless the function exists, and takes `leading` arguments and then these options."""
        try:
            function = self.load()
        except Exception as error:
            raise ValueError(f"cannot load {self.name} from {self.file}: {type(error).__name__}: {error}") from error
        try:
            inspect.signature(function).bind(*[None] * leading, **options)
        except TypeError as error:
            raise ValueError(f"{self.name}() in {self.file.name}: {error}") from error

    def fingerprint(self) -> str:
        """A key for the code that the function can reach: editing another function of its file leaves it alone."""
        tree = ast.parse(self.file.read_bytes())
        unreached = [node for node in tree.body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
        names = {self.name}
        reached = fresh = [node for node in tree.body if node not in unreached]
        while True:
            names |= {child.id for node in fresh for child in ast.walk(node) if isinstance(child, ast.Name)}
            fresh = [node for node in unreached if node.name in names and node not in reached]
            if not fresh:
                break
            reached = reached + fresh
        code = [ast.unparse(node) for node in tree.body if node in reached]
        return digest([code, self._imported()])

    def _imported(self) -> list[str]:
        return [checksum(file) for file in _local_modules(self.file, checksum(self.file))]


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


@cache
def _module(file: Path, versions: tuple[str, ...]) -> Any:
    _LOCAL.update(map(str, _local_modules(file, versions[0])))
    for name in [
        name for name, module in sys.modules.items() if getattr(module, "__dict__", {}).get("__file__") in _LOCAL
    ]:
        del sys.modules[name]  # a notebook or a worker may hold an older version, or another folder's
    specification = importlib.util.spec_from_file_location(f"simstudy_user_{digest(versions)}", file)
    assert specification is not None
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    rivals = {str(Path(local).parent) for local in _LOCAL} - {folder := str(file.parent)}
    first = min((place for place, entry in enumerate(sys.path) if entry in rivals), default=len(sys.path))
    if folder not in sys.path[:first]:
        sys.path.insert(first, folder)  # after the installed packages, but before other studies' folders
    exec(compile(file.read_bytes(), file, "exec"), vars(module))  # never from stale bytecode
    return module


@cache
def _local_modules(file: Path, version: str) -> list[Path]:
    return sorted(_siblings(file, file.parent, set()))


def _siblings(file: Path, folder: Path, found: set[Path]) -> set[Path]:
    """The modules and packages in `folder` that `file` imports, directly or not."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else names:
            top = folder / name.partition(".")[0]
            for module in [top.with_suffix(".py"), *top.rglob("*.py")] if top.name != "simstudy" else ():
                if module.is_file() and module not in found:
                    found.add(module)
                    _siblings(module, folder, found)
    return found
