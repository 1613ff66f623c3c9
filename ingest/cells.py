"""Cells of any Arrow type, and the place in a file that they came from."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.errors import InputError
from sinktrace.models.figures import counted as counted
from sinktrace.models.graph import Array
from sinktrace.models.graph.earlier_names import all_respelled

# A column of text and numbers together, as a sheet or JSON may hold. A cell that is stored as a
# number has no decimal mark to doubt, and may have lost digits that text would have kept.
MIXED = pa.struct({"text": pa.string(), "number": pa.float64()})
# What programs write for no value. As an id, only these spellings are none: NA and Nan are names.
NO_ID = (
    *(
        "",
        "-",
        "--",
        "NULL",
        "Null",
        "null",
        "None",
        "NaN",
        "nan",
        "N/A",
        "n/a",
        "\\N",
        "undefined",
    ),
    *("<nil>", "<NIL>", "(null)", "(NULL)", "(Null)", "<null>", "<NULL>", "[NULL]", "<NA>"),
    *("'-", "NOTPROVIDED"),
)
NOTHING = tuple(dict.fromkeys([*map(str.lower, NO_ID), "?", "na", "nat", "nil"]))
_SPACES = " \t\r\n\u00a0\u2009\u202f\u3000\u200b\ufeff"
# From this many cells our own table repays its loading, and from the second numba's as well.
_MANY_CELLS, _WORTH_NUMBA = 2**18, 2**22


def quoted(text: object, width: int = 70) -> str:
    """File text for a message: cut short, with control characters spelled out."""
    text = str(text)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listed(items: list[str], most: int = 12, count: int = 0) -> str:
    """`count` is how many there are, where `items` holds only the first."""
    shown, count = ", ".join(quoted(item) for item in items[:most]), count or len(items)
    return shown if count <= most else f"{shown} and {count - most:,} more"


@dataclass(frozen=True)
class Place:
    """A column of a file, whose rows are counted in `unit`: line or row."""

    file: str
    unit: str
    column: str

    def refusal(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.file}, {self.unit} {line}, column {quoted(self.column)}: {cause}")


@dataclass(frozen=True)
class Cells:
    """Some cells of one column, each with its line."""

    values: pa.Array
    lines: Array
    place: Place

    def __len__(self) -> int:
        return len(self.lines)

    def refusal(self, row: int, cause: str) -> InputError:
        """An error that names the cell's place and value; `cause` follows the value."""
        value = text_of(self.values.slice(row, 1))[0].as_py()
        return self.place.refusal(int(self.lines[row]), f"{quoted(value)} {cause}")

    def refuse_any(self, wrong: Array, cause: str) -> None:
        if wrong.any():
            raise self.refusal(int(wrong.argmax()), cause)

    def where(self, mask: Array) -> Self:
        if mask.all():
            return self
        return type(self)(self.values.filter(mask), self.lines[mask], self.place)


@dataclass(frozen=True)
class Column:
    """A whole column, in the parts that it was read in. Their types may differ."""

    parts: list[Cells]
    place: Place

    def __len__(self) -> int:
        return sum(len(part) for part in self.parts)

    def __iter__(self) -> Iterator[Cells]:
        return iter(self.parts)

    def cell(self, row: int) -> Cells:
        for part in self.parts:
            if row < len(part):
                return Cells(part.values.slice(row, 1), part.lines[row : row + 1], part.place)
            row -= len(part)
        raise IndexError(row)

    def line(self, row: int) -> int:
        return int(self.cell(row).lines[0])

    def spot(self, row: int, seen_from: Place) -> str:
        """Where a row is, as in `line 7`, with its file if that is another."""
        place = self.cell(row).place
        elsewhere = f" of {place.file}" * (place.file != seen_from.file)
        return f"{place.unit} {self.line(row)}{elsewhere}"

    def holding(self, values: Iterable[pa.Array]) -> Self:
        """The same places with other values, given part by part."""
        pairs = zip(values, self.parts, strict=True)
        return type(self)([Cells(new, old.lines, old.place) for new, old in pairs], self.place)

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        return cls([part for column in columns for part in column], columns[0].place)

    def refuse_any(self, wrong: Array, cause: str) -> None:
        if wrong.any():
            raise self.cell(int(wrong.argmax())).refusal(0, cause)

    def text(self) -> pa.ChunkedArray:
        return pa.chunked_array([text_of(part.values) for part in self.parts], pa.string())


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type))


def is_number(values: pa.Array) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def text_of(values: pa.Array) -> pa.Array:
    """Cells as trimmed text, with nothing for null."""
    if values.type == MIXED:
        values = values.field("text")
    elif pa.types.is_nested(values.type):
        cells = values.to_pylist()
        values = pa.array([None if c is None else json.dumps(c, default=str) for c in cells])
    elif pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    elif pa.types.is_binary(values.type) or pa.types.is_fixed_size_binary(values.type):
        values = _binary_as_text(values)
    text = values.cast(pa.string())
    text = text.fill_null("") if text.null_count else text
    return pc.utf8_trim(text, _SPACES) if _may_be_padded(text) else text


def _may_be_padded(text: pa.Array) -> bool:
    """Trimming copies every cell, and looking at the bytes at each one's ends does not."""
    if not isinstance(text, pa.StringArray) or len(text) < 1024 or not text.buffers()[2]:
        return True
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    signed = np.frombuffer(data, np.int8)  # so the bytes of wider characters are negative
    ends = (signed.take(at, mode="clip") for at in (bounds[:-1], bounds[1:] - 1))
    return any(end.min() <= ord(" ") for end in ends)


def _binary_as_text(values: pa.Array) -> pa.Array:
    # Warehouses store addresses and hashes as bytes; old Parquet writers store text that way.
    text = converted(values, pa.string())
    if text is not None and not matches(text, r"[\x00-\x08]").any():
        return text
    return pa.array([(cell and "0x" + cell.hex()) or None for cell in values.to_pylist()])


def converted(values: pa.Array, wanted: pa.DataType) -> pa.Array | None:
    """The cells in another type, or None if any will not go."""
    try:
        # A failing cast is slow, as Arrow goes on to the end. Try the first few cells first.
        values.slice(0, 8).cast(wanted)
        return values.cast(wanted)
    except pa.ArrowInvalid:
        return None


def blank_as_null(text: pa.Array) -> pa.Array:
    blank = is_blank(text)
    return pc.if_else(blank, None, text) if blank.any() else text


def flags(mask: pa.Array) -> Array:
    result: Array = mask.fill_null(False).to_numpy(zero_copy_only=False)
    return result


def floats(values: pa.Array) -> Array:
    """Numbers as a new float64 array, with NaN for null."""
    return np.array(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def matches(text: pa.Array, pattern: str) -> Array:
    return flags(pc.match_substring_regex(text, pattern))


def is_blank(text: pa.Array) -> Array:
    return flags(pc.equal(text, ""))


def says_nothing(text: pa.Array) -> Array:
    return flags(pc.is_in(pc.ascii_lower(text), pa.array(NOTHING)))


def is_no_id(text: pa.Array) -> Array:
    if (pc.min(pc.binary_length(text)).as_py() or 0) > max(map(len, NO_ID)):
        return np.zeros(len(text), bool)
    return flags(pc.is_in(text, pa.array(NO_ID)))


def with_plain_spaces(text: pa.Array) -> pa.Array:
    return text if pc.all(pc.string_is_ascii(text)).as_py() else all_respelled(text)


def distinct(text: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """The distinct values in order of appearance, and each cell's position among them."""
    many = _MANY_CELLS if "numba" in sys.modules else _WORTH_NUMBA
    if len(text) >= many and is_text(text) and not text.null_count:
        from sinktrace.ingest.distinct import distinct_of_many

        return distinct_of_many(
            text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
        )
    encoded = pc.dictionary_encode(text)
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return pa.array([], pa.string()), np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def from_python(values: list[Any]) -> pa.Array:
    """A column of Python values, with no digit of a long integer lost."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and not kinds & {list, dict}:
        try:
            return pa.array(values, from_pandas=True)
        except (OverflowError, pa.ArrowException):
            pass
    numbers = [value if isinstance(value, float) else None for value in values]
    texts = [None if value is None or value != value else _as_text(value) for value in values]
    fields = [pa.array(texts, pa.string()), pa.array(numbers, pa.float64())]
    return pa.StructArray.from_arrays(fields, fields=list(MIXED))


def _as_text(value: Any) -> str:
    return json.dumps(value, default=str) if isinstance(value, list | dict | bool) else str(value)
