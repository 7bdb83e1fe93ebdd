"""The scripts that a user's program may load. Nothing shows which it does load, so each that it could is counted."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from simstudy.cache import checksum
from simstudy.plugins.loading import SCRIPTS, is_installed

_QUOTED = re.compile(r"""(?=["']([^"'\n\0]{1,200})["'])""")
_BARE_PATH = re.compile(r"[\w.~+-]*[./][\w./~+-]+")


def scripts_of(command: Sequence[str | Path]) -> list[Path]:
    """The scripts in a command, those of their language beside them, and those that any of these names."""
    known = dict.fromkeys([*_in_command(command), *scripts_beside(command)])
    waiting = list(known)
    while waiting:
        for named in _named_by(waiting.pop(0)):
            if named not in known:
                known[named] = None
                waiting.append(named)
    return list(known)


def scripts_beside(command: Sequence[str | Path]) -> list[Path]:
    """For each script in a command, those of its language in its folder."""
    return [path for script in _in_command(command) for path in _in_folder(script.parent, script.suffix)]


def _in_command(command: Sequence[str | Path]) -> list[Path]:
    return [word for word in command if isinstance(word, Path) and _is_script(word)]


def _is_script(path: Path) -> bool:
    if path.suffix.lower() in SCRIPTS:
        return True
    with path.open("rb") as file:
        return file.read(2) == b"#!" and not is_installed(str(path)) and not _is_on_path(path)


def _is_on_path(path: Path) -> bool:
    return str(path.parent) in os.get_exec_path()


def _in_folder(folder: Path, suffix: str) -> list[Path]:
    """The scripts of one language; for Python, with the packages."""
    suffixes = [suffix.lower()] if suffix.lower() in SCRIPTS else SCRIPTS
    files = [path for path in folder.glob("*.*") if path.suffix.lower() in suffixes]
    if ".py" in suffixes:
        files += [path for marker in folder.glob("*/__init__.py") for path in marker.parent.rglob("*.py")]
    return sorted(path for path in files if path.is_file())


def _named_by(script: Path) -> Iterator[Path]:
    """A name may be that of a script or of a folder of scripts, and may be joined to the script's folder or parent."""
    for word in _words(script, checksum(script)):
        for place in (os.path.expanduser(word), word.lstrip("/"), f"../{word}"):  # noqa: PTH111
            path = Path(os.path.normpath(script.parent / place))
            if is_installed(str(path)) or len(path.parts) < 3:  # such as /tmp
                continue
            if path.suffix.lower() in SCRIPTS and os.path.isfile(path):  # noqa: PTH113
                yield path
            elif os.path.isdir(path):  # noqa: PTH112
                yield from _in_folder(path, script.suffix)


@lru_cache(maxsize=1024)
def _words(script: Path, version: str) -> list[str]:
    """All in a script's text that may be a path."""
    text = script.read_text(errors="replace")
    paths = [word for word in _BARE_PATH.findall(text) if "/" in word or word.lower().endswith(SCRIPTS)]
    quoted = [word for word in _QUOTED.findall(text) if not re.search(r"[(),=<>]", word)]
    return sorted(word for word in {*paths, *quoted} if word.strip("/"))
