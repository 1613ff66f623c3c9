"""Ids as text, and their positions in one list of nodes."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import (
    MIXED,
    Cells,
    Column,
    distinct,
    flags,
    floats,
    is_no_id,
    matches,
    text_of,
    with_plain_spaces,
)
from sinktrace.ingest.columns.files import FileSet
from sinktrace.ingest.columns.plan import STAND_INS
from sinktrace.models.graph import Array

_ETHEREUM_ADDRESS = r"^0[xX][0-9a-fA-F]{40}$"
_SPOILT = {
    # With neither a decimal mark nor a plus sign, as in 12E45, it is as likely to be a real id.
    r"^-?\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{1,3}$": "is an id that a spreadsheet has turned into "
    "scientific notation, losing its last digits. Export the data again with the column as text.",
    r"^\d{4}-\d\d-\d\d 00:00:00$": "is an id that a spreadsheet has turned into a date. Export "
    "the data again with the column as text.",
    r"^#(?:N/A|ERROR|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|###+)$": "is a spreadsheet's error, "
    "not an id. Mend the formula, or leave the cell empty.",
    r'^(?:\{".*\}|\{\}|\[(?:["{].*|[\d., ]+)?\])$': "is a list or an object, not an id.",
}
_WHOLE_WITH_POINT = r"^\d+\.0$"
_EXACT_BELOW = {pa.float32(): 2.0**24, pa.float64(): 1e15}  # a spreadsheet keeps 15 digits


def id_column(files: FileSet, role: str) -> Column:
    """A role's ids as text. Where one is empty, the column that stands in for it gives the id."""
    column = files[role]
    parts = [_as_ids(part) for part in column]
    for stand_in in files.plan.alike(STAND_INS.get(role, "")):
        # Banks fill the account of a card payment with zeros.
        pairs = zip(parts, map(_as_ids, files[stand_in]), strict=True)
        parts = [
            pc.if_else((is_no_id(own) | matches(own, "^0+$")) & ~is_no_id(other), other, own)
            for own, other in pairs
        ]
    return column.holding(parts)


def _as_ids(cells: Cells) -> pa.Array:
    values = cells.values
    if values.type == MIXED:
        values = values.field("number")
    if not pa.types.is_floating(values.type):
        return text_of(values)
    numbers = floats(values)
    cells.refuse_any(
        np.abs(numbers) >= _EXACT_BELOW[values.type],
        "is an id stored as a floating-point number, as a spreadsheet does, and has lost its "
        "last digits. Export the data again with the column as text.",
    )
    whole = numbers == np.floor(numbers)
    digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
    return pc.if_else(whole, digits, text_of(cells.values))


@dataclass(frozen=True)
class Numbering:
    """Distinct ids in order of appearance, and for each column given, its cells' positions."""

    ids: pa.Array
    positions: list[Array]

    def respelled(self, ids: pa.Array) -> "Numbering":
        """With each id spelled as given. Those that come out alike are one."""
        if ids.equals(self.ids):
            return self
        ids, merged = distinct(ids)
        return Numbering(ids, [merged[positions] for positions in self.positions])


def number_ids(columns: list[Column]) -> Numbering:
    parts = [part.values for column in columns for part in column]
    ids, codes = distinct(pa.chunked_array(parts, pa.string()))
    ends = np.cumsum([len(column) for column in columns])[:-1]
    if _marked_like(ids, "|".join(_SPOILT)).any():
        for pattern, cause in _SPOILT.items():
            spoilt = matches(ids, pattern)
            for column, positions in zip(columns, np.split(codes, ends), strict=True):
                column.refuse_any(spoilt[positions], cause)
    numbering = Numbering(ids, np.split(codes, ends)).respelled(_normalise(ids))
    _check_no_column_went_through_floats(columns, numbering)
    return numbering


def normalise_id(typed: object) -> str:
    """An id from outside a file, as the reader would have stored it."""
    text = str(int(typed) if isinstance(typed, float) and typed.is_integer() else typed)
    # Half a surrogate pair is no text, and so is in no file.
    cell = pa.array([text.encode(errors="replace")], pa.string())
    return str(_normalise(text_of(cell))[0])


def fold_case(text: str) -> str:
    """What a search compares: one spelling for every letter case. Alerts store it."""
    # Turkish pairs its dotted and its dotless i otherwise than other languages do.
    plain = text.replace("\u0130", "i").replace("\u0131", "i")
    return unicodedata.normalize("NFC", plain.casefold())


def _marked_like(ids: pa.Array, pattern: str) -> Array:
    """For a pattern that no id of only ASCII letters and digits can match."""
    return _matches_among(ids, pattern, pc.invert(pc.ascii_is_alnum(ids)))


def _matches_among(ids: pa.Array, pattern: str, possible: pa.Array) -> Array:
    """A pattern takes ten times as long as the test that rules most ids out."""
    found = flags(possible)
    found[found] = matches(ids.filter(possible), pattern)
    return found


def _normalise(ids: pa.Array) -> pa.Array:
    ids = with_plain_spaces(ids)
    if (
        address := _matches_among(ids, _ETHEREUM_ADDRESS, pc.equal(pc.binary_length(ids), 42))
    ).any():
        ids = pc.if_else(address, pc.ascii_lower(ids), ids)
    # macOS writes an accent as a character of its own.
    if (marked := _marked_like(ids, r"[\x{300}-\x{36f}\x{1100}-\x{11ff}\x{3099}\x{309a}]")).any():
        composed = [unicodedata.normalize("NFC", text) for text in ids.filter(marked).to_pylist()]
        ids = pc.replace_with_mask(ids, marked, pa.array(composed))
    return ids


def _check_no_column_went_through_floats(columns: list[Column], numbering: Numbering) -> None:
    """A column of 7.0, 8.0 beside one of 7, 8 would split every node in two."""
    pointed = _marked_like(numbering.ids, _WHOLE_WITH_POINT)
    if pointed.sum() < 2:
        return
    bare = pc.utf8_slice_codeunits(numbering.ids, 0, -2)
    twinned = pointed & pc.is_in(bare, numbering.ids).to_numpy(zero_copy_only=False)
    for column, positions in zip(columns, numbering.positions, strict=True):
        if pointed[positions].all():
            column.refuse_any(
                twinned[positions],
                "ends in .0, as all ids in this column do, while the same id has no .0 elsewhere. "
                "The column was saved as numbers: export the data again with it as text.",
            )
