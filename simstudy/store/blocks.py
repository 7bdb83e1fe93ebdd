"""Parquet blocks at store/<data key>/<method key>/<first>-<stop>-<CRC-32>.parquet. docs/store.md has the schema."""

import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.cache import write_atomically
from simstudy.data import Array
from simstudy.io.provenance import FORMAT_VERSION
from simstudy.measures.outcome import Row

_NUMBERS = pa.list_(pa.float64())
SCHEMA = {
    "replicate": pa.int32(),
    "unit": pa.string(),
    "own": pa.bool_(),
    "error": pa.string(),
    "seconds": pa.float32(),
    "failed_fits": pa.int64(),
    "units": pa.int64(),
    "nulls": pa.int64(),
    "max_score": pa.float64(),
    "saturated": pa.bool_(),
    "signal_score": _NUMBERS,
    "signal_rank": _NUMBERS,
    "signal_auc": _NUMBERS,
    "signal_p": _NUMBERS,
    "least_null_p": pa.float64(),
    "tests_per_unit": pa.int64(),
    "null_tests": pa.int64(),
    "rejected": _NUMBERS,
    "false_share": _NUMBERS,
    "sensitivity": pa.float64(),
    "specificity": pa.float64(),
    "estimate": _NUMBERS,
    "se": _NUMBERS,
    "true_value": _NUMBERS,
    "score": _NUMBERS,
    "label": pa.list_(pa.int8()),
    "p_value": _NUMBERS,
    "exhibits": pa.binary(),
    "true_exhibits": pa.binary(),
}
PER_UNIT = ("score", "label", "p_value")  # the columns that grow with the number of SNPs


class Shelf:
    """The blocks of one method on one series."""

    def __init__(self, out: Path, data_key: str, method_key: str) -> None:
        self._folder = out / "store" / data_key / method_key

    def write(self, rows: Sequence[Row]) -> None:
        """Store the rows of consecutive replicates as one block."""
        named = sorted({name for row in rows for name in row if name not in SCHEMA})
        types = SCHEMA | dict.fromkeys(named, pa.float64())
        self.put(pa.table({name: pa.array([row.get(name) for row in rows], kind) for name, kind in types.items()}))

    def put(self, table: pa.Table) -> None:
        """The same, for rows that are already a table."""
        sink = pa.BufferOutputStream()
        table = table.replace_schema_metadata({"simstudy_format": str(FORMAT_VERSION)})
        pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
        content = sink.getvalue().to_pybytes()
        first, last = (table["replicate"][end].as_py() for end in (0, -1))
        write_atomically(self._folder / f"{first}-{last + 1}-{zlib.crc32(content):08x}.parquet", content)

    def missing(self, start: int, stop: int) -> Array:
        """(stop - start,) true for the replicates that no sound block holds."""
        missing = np.ones(stop - start, bool)
        for new, _ in self._blocks(start, stop):
            missing[new - start] = False
        return missing

    def tables(self, replicates: int, skip: Sequence[str] = ()) -> Iterator[pa.Table]:
        """The first `replicates` replicates, each once and in order, block by block."""
        for new, content in self._blocks(0, replicates):
            file = pq.ParquetFile(pa.BufferReader(content))
            table = file.read([name for name in file.schema_arrow.names if name not in skip], use_threads=False)
            replicate = np.asarray(table["replicate"])
            first, stop = np.searchsorted(replicate, [new[0], new[-1] + 1])
            yield table.take(np.arange(first, stop))  # a tight copy: the reader's buffers have room to spare

    def read(self, replicates: int, skip: Sequence[str] = ()) -> pa.Table:
        """The same as one table, which is empty if nothing is stored."""
        empty = pa.schema({name: kind for name, kind in SCHEMA.items() if name not in skip}).empty_table()
        table = pa.concat_tables([empty, *self.tables(replicates, skip)], promote_options="default")
        # A metric that only later replicates give must not show, wherever the blocks happen to end.
        named = sorted(name for name in table.column_names[empty.num_columns :] if table[name].null_count < len(table))
        return table.select([*empty.column_names, *named])

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[Array, bytes]]:
        """Each sound block with the replicates in [start, stop) that it adds. A damaged block counts as absent."""
        found = []
        for path in self._folder.glob("*-*-*.parquet"):
            if match := re.fullmatch(r"(\d+)-(\d+)-(\w+)", path.stem):
                found.append((int(match[1]), int(match[2]), match[3], path))
        for first, end, crc, path in sorted(found):
            if max(first, start) < min(end, stop) and f"{zlib.crc32(content := path.read_bytes()):08x}" == crc:
                yield np.arange(max(first, start), min(end, stop)), content
                start = end
