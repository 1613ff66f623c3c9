"""Parquet, a batch of the wanted columns at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sinktrace.ingest.cells import listed
from sinktrace.ingest.formats.table import (
    ROWS_PER_BLOCK,
    Block,
    Table,
    Wanted,
    joined_rows,
    keep_unpacked_within,
    keep_within,
    plain,
)
from sinktrace.ingest.options import Limits
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array

_CELLS_PER_BLOCK = 2**21
_SHORT_TEXT = 1024


def open_parquet(path: Path, name: str, limits: Limits) -> Table:
    file = _Parquet(path, name, limits)
    return Table(name, "Parquet", file.names, file.blocks, decimal=".", rows=file.rows)


class _Parquet:
    def __init__(self, path: Path, name: str, limits: Limits) -> None:
        self.path, self.name, self.limits = path, name, limits
        with pq.ParquetFile(path) as file:
            self.names: list[str] = file.schema_arrow.names
            metadata = file.metadata
        self.rows: int = metadata.num_rows
        keep_within(limits, "rows", self.rows, name)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        self._check_size(sum(group.total_byte_size for group in groups))
        if twice := [column for column in set(self.names) if self.names.count(column) > 1]:
            raise InputError(f"{name} has more than one column named {listed(twice)}.")
        self._batch_rows = min(ROWS_PER_BLOCK, _CELLS_PER_BLOCK // max(len(self.names), 1) + 1)

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        # The other columns are decoded only as far as the last row that is set aside.
        whole_batches = enumerate(self._batches(self.names))
        latest: dict[int, pa.RecordBatch] = {}

        def whole_rows(number: int, rows: Array) -> pa.Array:
            while number not in latest:
                latest.clear()
                latest.update([next(whole_batches)])
            return joined_rows(latest[number].columns, rows)

        start = 1
        for number, batch in enumerate(self._batches([self.names[i] for i in wanted])):
            columns = {i: plain(batch.column(self.names[i])) for i in wanted}
            yield Block(columns, np.arange(start, start + len(batch)), partial(whole_rows, number))
            start += len(batch)

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """One long entry of a dictionary can fill memory when spelled out for each row. Such text
        comes as a dictionary, so that its full size is known first. Other text is quicker plain."""
        unpacked, opened = (
            0,
            partial(pq.ParquetFile, self.path, pre_buffer=False, buffer_size=2**16),
        )
        with opened(read_dictionary=names) as encoded, opened() as spelled_out:
            schema = encoded.schema_arrow
            texts = [name for name in names if pa.types.is_dictionary(schema.field(name).type)]
            for group in range(encoded.num_row_groups):
                tops = islice(encoded.iter_batches(1, [group], texts), 1) if texts else ()
                longest = sum(_longest_entry(column) for top in tops for column in top.columns)
                file = spelled_out if longest <= _SHORT_TEXT else encoded
                for batch in file.iter_batches(self._batch_rows, [group], names):
                    unpacked += sum(map(_full_size, batch.columns))
                    self._check_size(unpacked)
                    yield batch

    def _check_size(self, unpacked: int) -> None:
        keep_unpacked_within(self.limits, unpacked, self.path.stat().st_size, self.name)


def _full_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pc.binary_length(plain(column.dictionary)).take(column.indices)
    return int(column.indices.nbytes + (pc.sum(lengths).as_py() or 0))


def _longest_entry(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return int(pc.max(pc.binary_length(plain(column.dictionary))).as_py() or 0)
