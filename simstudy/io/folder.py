"""Output folders: simstudy writes only into its own."""

from pathlib import Path

from simstudy.settings import InputError

MARKER = ".simstudy"


def claim_folder(folder: Path, verb: str = "analyze") -> None:
    """Create `folder`, or accept it if it is empty or was written by the same verb."""
    marker = folder / f"{MARKER}-{verb}"
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out: {folder} is a file, not a folder")
    if folder.is_dir() and any(folder.iterdir()) and not marker.exists():
        raise InputError(f"out: {folder} holds files that `simstudy {verb}` did not write; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        marker.touch()
    except OSError as error:
        raise InputError(f"out: cannot write to {folder}: {error.strerror}") from error
