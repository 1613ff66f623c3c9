"""A stored Parquet file whose rows are read by position, a row group at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.scratch import scratch_file
from sinktrace.models.graph import Array

ROWS_PER_GROUP = 16_384
# Rows of long text are read a few at a time from many groups, so their groups are small.
TEXT_ROWS_PER_GROUP = 2048
_ROWS_IN_MEMORY = 2**18


@dataclass(frozen=True)
class RowFile:
    context: Context
    key: str

    def write(self, table: pa.Table) -> None:
        self._write(table)

    @contextmanager
    def appending(
        self, schema: pa.Schema, split: Collection[str]
    ) -> Iterator[Callable[[pa.Table], None]]:
        """Gives a function that adds rows, for a file too large to be held whole. The `split`
        columns are stored a byte of each number at a time."""
        encodings = {name: "BYTE_STREAM_SPLIT" for name in schema.names if name in split}
        left = schema.empty_table()

        def append(rows: pa.Table) -> None:
            nonlocal left
            left = pa.concat_tables([left, rows])
            # Only the last group may be short.
            if whole := len(left) - len(left) % ROWS_PER_GROUP:
                writer.write_table(left.slice(0, whole), ROWS_PER_GROUP)
                left = left.slice(whole)

        with self._writer(schema, column_encoding=encodings) as writer:
            yield append
            if len(left):
                writer.write_table(left)

    def write_small(self, table: pa.Table) -> None:
        """For a file that is kept for years and seldom read."""
        whole = [each.name for each in table.schema if pa.types.is_integer(each.type)]
        options = {"column_encoding": dict.fromkeys(whole, "DELTA_BINARY_PACKED")}
        self._write(table, compression="zstd", compression_level=9, **options)

    def _write(self, table: pa.Table, **options: object) -> None:
        with self._writer(table.schema, **options) as writer:
            writer.write_table(table, ROWS_PER_GROUP)

    @contextmanager
    def _writer(self, schema: pa.Schema, **options: object) -> Iterator[pq.ParquetWriter]:
        # Nearly every value is distinct, so dictionaries would only cost time. So would the
        # statistics of any column but the one that is searched.
        options |= {"use_dictionary": False, "write_statistics": ["id"]}
        with scratch_file(self.context.scratch) as file:
            with pq.ParquetWriter(file, schema, **options) as writer:
                yield writer
            self.context.storage.move_in(file, self.key)

    def write_text(self, table: pa.Table, order: Array) -> None:
        """The rows in this order, for a table too large to be copied whole a second time."""
        # Otherwise each `take` would join the chunks anew.
        table = table.combine_chunks()
        # Snappy cannot shrink a hash, and zstd halves one that is in hexadecimal.
        with self._writer(table.schema, compression="zstd") as writer:
            for start in range(0, len(order), TEXT_ROWS_PER_GROUP):
                writer.write_table(table.take(order[start : start + TEXT_ROWS_PER_GROUP]))

    def metadata(self) -> pq.FileMetaData:
        with self.context.storage.open(self.key) as file:
            return pq.read_metadata(file)

    def table_of(self, rows: Sequence[int] | Array, columns: list[str] | None = None) -> pa.Table:
        """The rows in the order asked for."""
        with self.context.storage.open(self.key) as file:
            parquet = pq.ParquetFile(file)
            if not len(rows):
                return parquet.schema_arrow.empty_table().select(
                    columns or parquet.schema_arrow.names
                )
            # Every group but the last is as long as the first.
            size = parquet.metadata.row_group(0).num_rows
            group, within = np.divmod(rows, size)
            groups, place = np.unique(group, return_inverse=True)
            # Scattered rows can touch every group, so only some groups are held at a time.
            at_once = max(1, _ROWS_IN_MEMORY // size)
            turn, place = np.divmod(place, at_once)
            pieces = []
            for number, start in enumerate(range(0, len(groups), at_once)):
                some = groups[start : start + at_once].tolist()
                table = parquet.read_row_groups(some, columns, use_threads=False)
                pieces.append(table.take((place * size + within)[turn == number]))
        if len(pieces) == 1:
            return pieces[0]
        return pa.concat_tables(pieces).take(np.argsort(np.argsort(turn, kind="stable")))
