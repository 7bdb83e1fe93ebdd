"""Output folders: simstudy writes only into its own."""

import json
from pathlib import Path

from simstudy.io.provenance import PROVENANCE_FILE
from simstudy.settings import InputError

MARKER = ".simstudy"
_OWN_FIELD = {"run": "scenarios", "simulate": "replicate", "analyze": "analysed"}  # of each verb's provenance
_BLOCKS = f"store/{'[0-9a-f]' * 16}/{'[0-9a-f]' * 16}/*.parquet"


def claim_folder(folder: Path, verb: str = "analyze") -> None:
    """Create `folder`, or accept it if it is empty or was written by the same verb."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out: {folder} is a file, not a folder")
    try:
        if folder.is_dir() and any(folder.iterdir()) and not _written_by(folder, verb):
            raise InputError(f"out: {folder} holds files that `simstudy {verb}` did not write; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{MARKER}-{verb}").touch()
    except OSError as error:
        raise InputError(f"out: cannot write to {folder}: {error.strerror}") from error


def _written_by(folder: Path, verb: str) -> bool:
    """By its marker or, since `cp out/* new` leaves hidden files behind, by what it holds."""
    if (folder / f"{MARKER}-{verb}").exists():
        return True
    records = [folder / PROVENANCE_FILE, *folder.glob("store/runs/*.json")]
    writers = {_writer_of(path) for path in records} - {None}
    if writers:
        return verb in writers
    return verb == "plan" and any(folder.glob(_BLOCKS))  # a plan writes its provenance last


def _writer_of(path: Path) -> str | None:
    """The verb whose provenance this is, if it is simstudy's."""
    try:
        record = json.loads(path.read_bytes())
        ours = "simstudy" in record["versions"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if not ours:
        return None
    return next((verb for verb, field in _OWN_FIELD.items() if field in record), None)
