"""Streams a table's rows into columns, and sets aside those that cannot be used."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import MIXED, Cells, Column, flags, is_no_id, is_text, matches, text_of
from sinktrace.ingest.columns.plan import Plan
from sinktrace.ingest.formats.table import Block, Wanted, keep_within
from sinktrace.ingest.options import Limits
from sinktrace.models.graph import Array
from sinktrace.models.progress import reach

SET_ASIDE_SCHEMA = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "reason": pa.string(), "row": pa.string()}
)
TOTAL = "a total or footer"
_TOTAL_ROW = (
    r"""(?i)^[\s,;|"]*((grand |sub-?)?totals?|sum|summe|gesamt(summe)?):?[ "]*([,;|\t]|\s*$)"""
)
_EMPTY_ROW = r'^[\s\p{Z},;|"]*$'
# Gives, for a block, each reason to set rows aside and the rows that it holds for.
Screen: TypeAlias = Callable[[Block], Iterable[tuple[str, Array]]]


class Rows:
    """The usable rows of one file. `count` is of all rows that hold anything."""

    def __init__(self, plan: Plan, limits: Limits) -> None:
        self.plan, self.limits = plan, limits
        self.count = 0
        self.reasons: Counter[str] = Counter()
        self._set_aside: list[pa.Table] = []
        self._parts: dict[int, list[Cells]] = {}
        self._lines: list[Array] = []
        self._last: tuple[Block, Array] | None = None

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def load(self, kept: Wanted, screen: Screen) -> None:
        for _ in self.stream(kept, {}, screen):
            pass

    def stream(self, kept: Wanted, passing: Wanted, screen: Screen) -> Iterator[Block]:
        """Keeps the columns in `kept`, and yields the usable rows of those in `passing`."""
        self._parts = {position: [] for position in kept}
        # A long memo is cut short, and never refuses a file.
        free = self.plan.only_shown()
        places = {position: self.plan.table.place(position) for position in kept}
        for block in self.plan.table.blocks(kept | passing):
            if len(block.lines):
                keep_within(
                    self.limits, "rows", self.count + len(block.lines), self.plan.table.name
                )
                block = self._usable(block, list(kept), screen)
                for position, place in places.items():
                    cells = Cells(block.columns[position], block.lines, place)
                    if position not in free:
                        self._check_length(cells)
                    self._parts[position].append(cells)
                self._lines.append(block.lines)
                reach(self.count / (self.plan.table.rows or math.inf))
                yield block

    def column(self, position: int) -> Column:
        return Column(self._parts[position], self.plan.table.place(position))

    def __getitem__(self, role: str) -> Column:
        return self.column(self.plan.roles[role])

    def release(self) -> None:
        """Frees the columns' text once it has been read."""
        self._parts = {}

    def drop_total(self, is_total: Callable[[], bool]) -> None:
        """Sets aside a last row that opens with a word such as Total, if `is_total` agrees."""
        if self._last is None:
            return
        (block, last), self._last = self._last, None
        text = block.whole_rows(last)
        if matches(text, _TOTAL_ROW)[0] and is_total():
            self.set_aside(block.lines[last], TOTAL, text)
            self.keep(self.lines != block.lines[last])

    @property
    def lines(self) -> Array:
        return np.concatenate([np.empty(0, np.int64), *self._lines])

    def drop(self, unwanted: Array, reason: str) -> None:
        """The rows' text is gone by now, so this takes a second pass over the file."""
        lines = self.lines[unwanted]
        for block in self.plan.table.blocks({min(self.plan.roles.values()): None}):
            if len(block.lines):
                start, stop = np.searchsorted(lines, [block.lines[0], block.lines[-1] + 1])
                if len(own := lines[start:stop]):
                    self.set_aside(own, reason, block.whole_rows(np.searchsorted(block.lines, own)))
                if stop == len(lines):
                    break
        self.keep(~unwanted)

    def keep(self, wanted: Array) -> None:
        masks = np.split(wanted, np.cumsum([len(lines) for lines in self._lines]))[:-1]
        self._lines = [lines[mask] for lines, mask in zip(self._lines, masks, strict=True)]
        for parts in self._parts.values():
            parts[:] = [part.where(mask) for part, mask in zip(parts, masks, strict=True)]

    def set_aside(self, lines: Array, reason: str, rows: pa.Array) -> None:
        if count := len(lines):
            self.reasons[reason] += count
            name, rows = self.plan.table.name, pc.utf8_rtrim(rows, "\n")
            columns = [pa.repeat(name, count), lines, pa.repeat(reason, count), rows]
            self._set_aside.append(pa.table(columns, SET_ASIDE_SCHEMA))

    def set_aside_rows(self) -> pa.Table:
        tables = [SET_ASIDE_SCHEMA.empty_table(), *self._set_aside]
        return pa.concat_tables(tables).sort_by("line")

    def _usable(self, block: Block, kept: list[int], screen: Screen) -> Block:
        usable = np.ones(len(block.lines), bool)
        self.count += len(usable)
        for reason, mask in self._screened(block, kept, screen):
            if not len(rows := np.flatnonzero(mask & usable)):
                continue
            usable[rows] = False
            text = block.whole_rows(rows)
            empty, total = matches(text, _EMPTY_ROW), matches(text, _TOTAL_ROW)
            self.count -= int(empty.sum())
            for cause, chosen in ((TOTAL, total), (reason, ~empty & ~total)):
                self.set_aside(block.lines[rows[chosen]], cause, text.filter(chosen))
        if usable.any() and not self.plan.table.typed:
            self._last = block, np.flatnonzero(usable)[-1:]
        return block if usable.all() else _narrowed(block, usable)

    def _screened(
        self, block: Block, kept: list[int], screen: Screen
    ) -> Iterator[tuple[str, Array]]:
        if not self.plan.table.typed:
            yield "the header again", self._repeats_header(block, kept)
        yield from screen(block)

    def _repeats_header(self, block: Block, kept: list[int]) -> Array:
        same = np.ones(len(block.lines), bool)
        for position in kept:
            name = self.plan.table.columns[position]
            same &= flags(pc.equal(text_of(block.columns[position]), name))
            if not same.any():
                break
        return same

    def _check_length(self, cells: Cells) -> None:
        text = cells.values.field("text") if cells.values.type == MIXED else cells.values
        if len(text) and is_text(text):
            lengths = pc.binary_length(text).fill_null(0).to_numpy()
            place, line = cells.place, cells.lines[lengths.argmax()]
            where = str(place.refusal(line, "the cell"))
            keep_within(self.limits, "field_length", int(lengths.max()), where)


def is_empty(values: pa.Array) -> Array:
    if pa.types.is_integer(values.type):
        return flags(values.is_null())
    return is_no_id(text_of(values))


def _narrowed(block: Block, usable: Array) -> Block:
    mask, rows = pa.array(usable), np.flatnonzero(usable)
    columns = {position: values.filter(mask) for position, values in block.columns.items()}
    return Block(columns, block.lines[usable], lambda chosen: block.whole_rows(rows[chosen]))
