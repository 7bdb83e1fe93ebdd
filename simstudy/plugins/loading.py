"""Inside the process of a user's Python file: load it, and note every file of the user's that it loads."""

import ast
import importlib.metadata
import importlib.util
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

import simstudy

Stamp = list[int] | None  # changes whenever its file does; None if there is no such file

SCRIPTS = (".r", ".py", ".sh", ".jl", ".m")

_MODULE = "simstudy_user"
_CODE = (*SCRIPTS, ".pyc", ".so", ".dylib", ".zip", ".egg", ".whl")
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/share/")


class Imports(NamedTuple):
    """What a user's files import, besides each other."""

    simstudy_modules: list[str]
    versions: dict[str, str]  # of installed packages
    folders: list[str]  # the user's own, on the search path


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def module_names(folder: str) -> set[str]:
    """The names that can be imported from a folder."""
    try:
        with os.scandir(folder) as entries:
            return {
                entry.name.removesuffix(".py")
                for entry in entries
                if entry.name.endswith(".py") or (entry.is_dir() and stamp(f"{entry.path}/__init__.py"))
            }
    except OSError:
        return set()


def is_installed(path: str) -> bool:
    """Whether a file or folder belongs to Python, to an installed package or to simstudy."""
    inside = f"{path}/"
    return inside.startswith(_installed_folders()) or "/site-packages/" in inside or "/dist-packages/" in inside


@cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), site.getusersitepackages()]
    folders += [*site.getsitepackages(), *simstudy.__path__]
    return tuple({f"{form}/" for folder in folders for form in (folder, os.path.realpath(folder))})


class Loader:
    """Writes a line to the file descriptor `notes` before each file is read, so that a crash loses none."""

    def __init__(self, file: Path, notes: int) -> None:
        self._file, self._notes = file, notes
        self._noted: set[str] = set()
        self._written: set[str] = set()
        self._importing = True

    def load(self) -> ModuleType:
        _add_to_path(str(self._file.parent))
        _ignore_own_bytecode()
        self._note(str(self._file))
        sys.addaudithook(self._audit)
        specification = importlib.util.spec_from_file_location(_MODULE, self._file)
        assert specification is not None
        module = sys.modules[_MODULE] = importlib.util.module_from_spec(specification)
        exec(compile(self._file.read_bytes(), self._file, "exec"), vars(module))
        self._importing = False
        return module

    def follow_imports(self) -> Imports:
        """Note the files behind every import statement too, since those in a function have not run yet."""
        names: set[str] = set()
        packages: set[str] = set()
        followed: set[str] = set()
        while waiting := self._noted - followed:
            followed |= waiting
            names.update(name for file in waiting for name in _imported_names(file))
            for package in {name.partition(".")[0] for name in names} - packages:
                packages.add(package)
                for file in _own_files(package):
                    self._note(file)
        return Imports(
            sorted(name for name in names if name.startswith("simstudy.")),
            _versions(packages - sys.stdlib_module_names - {"simstudy"}),
            [folder for folder in map(os.path.abspath, sys.path) if not is_installed(folder)],
        )

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._opened(arguments[0], arguments[2])
        elif event == "import":  # names a file only for a compiled module
            self._opened(arguments[1])
        elif event == "ctypes.dlopen":
            self._opened(arguments[0])
        elif event == "subprocess.Popen":
            _, words, folder, _ = arguments
            for word in map(os.fsdecode, words):
                if word.lower().endswith(SCRIPTS):
                    self._opened(Path(os.fsdecode(folder or ""), word))

    def _opened(self, name: object, flags: int = os.O_RDONLY) -> None:
        if not isinstance(name, str | bytes | os.PathLike):
            return
        name = os.fsdecode(name)
        if not (self._importing or name.lower().endswith(_CODE)):
            return
        path = os.path.abspath(name)  # noqa: PTH100
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif path not in self._written and _is_own_input(path):
            self._note(path)

    def _note(self, path: str) -> None:
        if path not in self._noted:
            self._noted.add(path)
            os.write(self._notes, f"{json.dumps([path, stamp(path)])}\n".encode())


def _is_own_input(path: str) -> bool:
    if is_installed(path) or "/__pycache__/" in path or not os.path.isfile(path):  # noqa: PTH113
        return False
    if path.lower().endswith(_CODE):
        return True
    return not path.startswith(_SYSTEM) and not _package_is_loading()


def _package_is_loading() -> bool:
    """Whether the module that is being imported is an installed one, which may read its own settings and caches."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is None or is_installed(frame.f_code.co_filename)


def _add_to_path(folder: str) -> None:
    """After the installed packages, but before any other folder of the user's with a module of the same name."""
    names = module_names(folder)
    for place, entry in enumerate(sys.path):
        if not is_installed(entry) and names & module_names(entry):
            sys.path.insert(place, folder)
            return
    sys.path.append(folder)


def _ignore_own_bytecode() -> None:
    """Python trusts bytecode whose source has kept its size and its second of change."""
    cached_code = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if is_installed(self.path):
            return cached_code(self, fullname)
        return self.source_to_code(self.get_data(self.path), self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def _imported_names(file: str) -> Iterator[str]:
    if not file.endswith(".py"):
        return
    with suppress(OSError, SyntaxError, ValueError):  # a package may hold a broken file that nothing imports
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _own_files(package: str) -> list[str]:
    """The file of a top-level module, or all those of a package, unless it is installed. Nothing is imported."""
    try:
        specification = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if specification is None:
        return []
    files = [Path(specification.origin)] if specification.origin and specification.has_location else []
    for folder in specification.submodule_search_locations or ():
        if not is_installed(folder):
            files += Path(folder).rglob("*.py")
    return [path for path in map(os.path.abspath, files) if _is_own_input(path)]


def _versions(packages: set[str]) -> dict[str, str]:
    versions = {}
    unnamed = []  # installed under another name, as sklearn is
    for package in packages:
        if _own_files(package):
            continue
        try:
            versions[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            unnamed.append(package)
    if unnamed:  # this search is slow
        distributions = importlib.metadata.packages_distributions()
        for package in unnamed:
            versions |= {name: importlib.metadata.version(name) for name in distributions.get(package, ())}
    return versions
