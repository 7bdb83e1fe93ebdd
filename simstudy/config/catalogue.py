"""The bundled studies and methods."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

CONF = Path(str(files("simstudy.conf")))
EXPERIMENTS = Path(str(files("simstudy.experiments")))


def studies() -> dict[str, str]:
    """Each study's title, by name."""
    return {name: content["title"] for name, content in _read(EXPERIMENTS).items()}


def methods() -> dict[str, dict[str, Any]]:
    """Each method's file, by name."""
    return _read(CONF / "method")


@cache
def _read(folder: Path) -> dict[str, dict[str, Any]]:
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in sorted(folder.glob("*.yaml"))}
