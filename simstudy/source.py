"""Keys for simstudy's own source code, which change only if the code could behave differently."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from simstudy.cache import cache_folder, checksum, digest, write_atomically

NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn")
PACKAGE = Path(__file__).parent


@cache
def code_key(*modules: str) -> str:
    """A key for these modules of simstudy, all of simstudy that they import, and the numerical libraries.

    Comments, docstrings and layout do not count. The key is that of the first call in a process.
    """
    statements: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in statements and (file := _file(module)):
            statements[module], imported = _outline(file)
            waiting += imported
    return digest([statements, library_versions()])


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERICAL_LIBRARIES}


def without_docstrings(tree: ast.Module) -> str:
    """A module's statements as text. The tree loses its docstrings."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_bare_constant(statement)]
    return ast.unparse(tree)


def _is_bare_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _file(module: str) -> Path | None:
    """None for a name that is no module inside simstudy."""
    package, *parts = module.split(".")
    if package != "simstudy" or not parts:
        return None
    path = PACKAGE.joinpath(*parts)
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _outline(file: Path) -> tuple[str, list[str]]:
    """A digest of a file's statements, and the names that it imports. They are cached, as parsing is slow."""
    cached = cache_folder() / "source" / digest([checksum(file), checksum(Path(__file__))])
    with suppress(OSError, ValueError):
        statements, imported, check = json.loads(cached.read_bytes())
        if check == digest([statements, imported]):
            return statements, imported
    tree = ast.parse(file.read_bytes())
    statements, imported = digest(without_docstrings(tree)), sorted(set(_imports(tree)))
    with suppress(OSError):  # the cache may be read-only
        write_atomically(cached, json.dumps([statements, imported, digest([statements, imported])]))
    return statements, imported


def _imports(node: ast.AST) -> Iterator[str]:
    """Every name that may be an imported module. Ruff forbids relative imports."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)
