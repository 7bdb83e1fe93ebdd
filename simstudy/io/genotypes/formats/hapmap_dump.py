"""HapMap's dumps of unphased genotypes: a row per SNP, and a call such as AG per subject."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from simstudy.data import Array
from simstudy.io.genotypes.calls import MISSING_CALL, GenotypeFile, Variant, streamed_file
from simstudy.io.genotypes.format import Format
from simstudy.io.tables.cells import read_rows
from simstudy.settings import InputError

_HAPMAP_COLUMNS = 11  # before the first subject


def _recognises(path: Path) -> bool:
    return next(read_rows(path)).cells[0] == "rs#"


def _read_calls(files: Sequence[Path]) -> GenotypeFile:
    """Counts the second of its `alleles` or, if the calls have others, of those."""
    (path,) = files
    rows = read_rows(path)
    ids = next(rows).cells[_HAPMAP_COLUMNS:]

    def variants() -> Iterator[tuple[Variant, Array]]:
        for line, cells in rows:
            if len(cells) != _HAPMAP_COLUMNS + len(ids) or not cells[3].isdecimal():
                raise InputError(f"{path}, line {line}: expected a position and calls for {len(ids):,} subjects")
            calls, alleles = cells[_HAPMAP_COLUMNS:], cells[1].split("/")
            pairs = set(calls)
            for pair in pairs:
                if not re.fullmatch("[ACGTNDI+-]{2}", pair):
                    raise InputError(f"{path}, line {line}: {pair!r} is not a call such as AG or NN")
            seen = set("".join(pairs)) - {"N"}
            other, *effects = alleles if seen.issubset(alleles) else sorted(seen)
            variant = Variant(cells[0], cells[2], int(cells[3]), ",".join(effects) or ".", other)
            counts = {pair: MISSING_CALL if "N" in pair else 2 - pair.count(other) for pair in pairs}
            yield variant, np.fromiter(map(counts.__getitem__, calls), np.int8)

    return streamed_file(files, ids, variants())


FORMAT = Format(_recognises, read_calls=_read_calls, turn=1)
