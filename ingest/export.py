"""Writes a table as Parquet, which keeps it exact, or as CSV that is safe in a spreadsheet."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sinktrace.models.cores import core_count, on_all_cores
from sinktrace.models.errors import InputError
from sinktrace.models.progress import portion

ROWS_PER_CHUNK = 65_536
# Spreadsheets skip leading blanks, and some take the full-width forms of = + - @ as the plain ones.
_RUNS_AS_FORMULA = r"^(?:[\t\r\n]|[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
# Any match holds one of these. The last begins each of the full-width forms.
_IN_A_FORMULA = b"\t\r\n=+-@\xef"
# Where a semicolon or a tab is the local separator, a bare one would start a new cell.
_NEED_QUOTES = '",;\t\r\n'


def write_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """Write a .csv or .parquet file, which appears whole or not at all."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: the name must end in .csv or .parquet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            if suffix == ".csv":
                file.writelines(csv_chunks(table))
            else:
                pq.write_table(table, file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def csv_chunks(table: pa.Table) -> Iterator[bytes]:
    """The table as UTF-8 CSV: the header, then the rows a block at a time."""
    names = _cells(pa.array(table.column_names, pa.string()))
    yield (",".join(names.to_pylist()) + "\n").encode()
    batches, at_once = list(filter(len, table.to_batches(ROWS_PER_CHUNK))), 4 * core_count()
    for start in range(0, len(batches), at_once):
        some = batches[start : start + at_once]
        with portion(len(some) / len(batches)):
            lines = on_all_cores(_lines, some)
        yield from lines


def _lines(batch: pa.RecordBatch) -> bytes:
    rows = pc.binary_join_element_wise(*(_cells(column) for column in batch.columns), ",")
    return _joined_bytes(rows, "\n") + b"\n"


def _joined_bytes(texts: pa.Array, between: str) -> bytes:
    block = pa.ListArray.from_arrays([0, len(texts)], texts)
    return bytes(pc.binary_join(block, between)[0].as_buffer())


def flattened(column: pa.Array) -> pa.Array:
    """One plain value for each cell: a list is joined, and NaN is empty."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = _joined(column)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column


def _cells(column: pa.Array) -> pa.Array:
    column = flattened(column)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return _in_utc(column).fill_null("")
    text = column.cast(pa.string()).fill_null("")
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return text
    # Most columns have none of the bytes, and are spared a search in each cell.
    whole = _joined_bytes(text, "")
    if any(byte in whole for byte in _IN_A_FORMULA):
        runs = pc.match_substring_regex(text, _RUNS_AS_FORMULA)
        if pc.any(runs).as_py():
            text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    if not any(byte in whole for byte in _NEED_QUOTES.encode()):
        return text
    quote = pc.match_substring_regex(text, f"[{_NEED_QUOTES}]")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(quote, quoted, text)


def _in_utc(times: pa.Array) -> pa.Array:
    """As 2026-03-01T09:30:00Z, with as many decimals as a time needs."""
    text = times.cast(pa.timestamp(times.type.unit)).cast(pa.string())
    if times.type.unit != "s":
        text = pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    return pc.binary_join_element_wise(pc.replace_substring(text, " ", "T"), "Z", "")


def _joined(column: pa.Array) -> pa.Array:
    items = column.values
    if pa.types.is_struct(items.type):
        items = items.field("text")
    lists = type(column).from_arrays(column.offsets, items.cast(pa.string()).fill_null(""))
    return pc.if_else(column.is_valid(), pc.binary_join(lists, "; "), None)
