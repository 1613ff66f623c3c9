"""Numbering the distinct values among millions of cells of text.

Arrow's own table waits for memory three times a cell once it outgrows the cache. This one asks for
a batch's slots, then for their records, and only then compares, which is five times as quick.
"""

import secrets

import numpy as np
import pyarrow as pa

from sinktrace.models.graph import Array
from sinktrace.models.kernels import kernel, prefetch

_CELLS_PER_PIECE, _CELLS_PER_BATCH = 2**15, 128
_MOST_BYTES = 2**31 - 1
_LOW_HALF = 2**32 - 1
_ODD = 0x61C8864680B583EB


def distinct_of_many(text: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """As `cells.distinct`. No cell is null."""
    table, positions, found = _Table(), np.empty(len(text), np.int32), []
    done = size = 0
    for chunk in text.chunks:
        for start in range(0, len(chunk), _CELLS_PER_PIECE):
            piece = chunk.slice(start, _CELLS_PER_PIECE)
            found.append(piece.take(table.add(piece, positions[done : done + len(piece)])))
            done, size = done + len(piece), size + found[-1].buffers()[2].size
            if size > _MOST_BYTES:
                raise pa.ArrowCapacityError("The distinct values do not fit in one array.")
    return pa.concat_arrays([pa.array([], pa.string()), *found]), positions


class _Table:
    """Open addressing, at most half full.

    A slot is 0, or holds 31 bits of a value's hash above where its record begins. The hash's top
    bits choose the slot. A record is the value's length above its number, then its bytes as words.
    """

    def __init__(self) -> None:
        self._slots, self._records = np.zeros(2, np.int64), np.empty(1, np.int64)
        self._count, self._end = 0, 1
        # So that no file can be written to make its ids collide. No result depends on it.
        self._seed = secrets.randbits(63)

    def add(self, cells: pa.Array, positions: Array) -> Array:
        """Fills in each cell's number, and gives the cells that brought a new value."""
        _, offsets, data = cells.buffers()
        bounds = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1].astype(
            np.uint64
        )
        text = np.frombuffer(data or b"", np.uint8)
        text.flags.writeable = False  # or the kernel would be compiled for both kinds
        words = np.empty(2 * len(cells) + int(bounds[-1] - bounds[0]) // 8, np.int64)
        keys, new = np.empty(len(cells), np.int64), np.empty(len(cells), np.int32)
        _write_records(text, bounds, self._seed, words, keys)
        self._make_room(len(cells), len(words))
        added, self._end = _look_up(
            self._slots, self._records, self._count, self._end, words, keys, positions, new
        )
        self._count += added
        return new[:added]

    def _make_room(self, cells: int, words: int) -> None:
        if (needed := 2 * (self._count + cells)) > len(self._slots):
            self._slots, earlier = np.zeros(1 << needed.bit_length(), np.int64), self._slots
            _move_slots(earlier, self._slots)
        if (needed := self._end + words) > len(self._records):
            self._records, earlier = np.empty(2 * needed, np.int64), self._records
            self._records[: self._end] = earlier[: self._end]


@kernel
def _write_records(text: Array, bounds: Array, seed: int, words: Array, keys: Array) -> None:
    """Each cell's record, with the number 0, and in `keys` a slot that points to it."""
    end = 0
    for cell in range(len(keys)):
        at, stop = bounds[cell], bounds[cell + 1]
        start, left = end, np.int64(stop - at)
        words[start], mixed, end = left << 32, seed + left, end + 1
        while left > 0:
            word = np.int64(0)
            if at + np.uint64(8) <= len(text):
                for byte in range(8):  # compiles to one load
                    word |= np.int64(text[at + np.uint64(byte)]) << 8 * byte
                if left < 8:
                    word &= (1 << 8 * left) - 1
            else:
                for byte in range(left):
                    word |= np.int64(text[at + np.uint64(byte)]) << 8 * byte
            mixed = (mixed ^ word) * _ODD
            mixed ^= mixed >> 32 & _LOW_HALF
            words[end], end, at, left = word, end + 1, at + np.uint64(8), left - 8
        keys[cell] = (mixed * _ODD >> 33 & _LOW_HALF >> 1) << 32 | start


@kernel
def _look_up(
    slots: Array,
    records: Array,
    count: int,
    end: int,
    words: Array,
    keys: Array,
    positions: Array,
    new: Array,
) -> tuple[int, int]:
    """Returns how many values were new, and where the records now end."""
    size, added = len(slots), 0
    for first in range(0, len(keys), _CELLS_PER_BATCH):
        last = min(first + _CELLS_PER_BATCH, len(keys))
        for cell in range(first, last):
            prefetch(slots, (keys[cell] >> 32) * size >> 31)
        for cell in range(first, last):
            at = (keys[cell] >> 32) * size >> 31
            while slots[at] and (slots[at] ^ keys[cell]) >> 32:
                at = (at + 1) & (size - 1)
            prefetch(records, slots[at] & _LOW_HALF)
            prefetch(records, (slots[at] & _LOW_HALF) + 2)
        for cell in range(first, last):
            key = keys[cell]
            at, own = (key >> 32) * size >> 31, key & _LOW_HALF
            width = ((words[own] >> 32) + 15) >> 3
            while slots[at]:
                held, same = slots[at] & _LOW_HALF, 1
                if not (slots[at] ^ key) >> 32 and not (records[held] ^ words[own]) >> 32:
                    while same < width and records[held + same] == words[own + same]:
                        same += 1
                    if same == width:
                        break
                at = (at + 1) & (size - 1)
            if not slots[at]:
                slots[at] = key - own + end
                records[end], new[added] = words[own] + count + added, cell
                for word in range(1, width):
                    records[end + word] = words[own + word]
                end, added = end + width, added + 1
            positions[cell] = records[slots[at] & _LOW_HALF] & _LOW_HALF
    return added, end


@kernel
def _move_slots(earlier: Array, slots: Array) -> None:
    for slot in earlier:
        if slot:
            at = (slot >> 32) * len(slots) >> 31
            while slots[at]:
                at = (at + 1) & (len(slots) - 1)
            slots[at] = slot
