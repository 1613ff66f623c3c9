"""A text file, gzipped or not and in any usual encoding, as runs of whole UTF-8 lines."""

import codecs
import gzip
import json
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from sinktrace.ingest.formats.table import keep_unpacked_within, keep_within
from sinktrace.ingest.options import Limits
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array
from sinktrace.models.mentions import option

CHUNK_BYTES = 4 * 2**20
_BYTES_IN_CACHE = 2**18
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Chunk:
    """Whole lines, each ending in a line feed. `first` is the first one's number in the file."""

    data: bytes
    first: int
    count: int

    def lines(self) -> pa.Array:
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        offsets = np.concatenate([[0], ends]).astype(np.int32)
        buffers = pa.py_buffer(offsets), pa.py_buffer(self.data)
        return pa.StringArray.from_buffers(len(ends), *buffers)

    def numbers(self) -> Array:
        return np.arange(self.first, self.first + self.count)

    def from_line(self, line: int) -> "Chunk":
        skipped = min(line - self.first, self.count)
        if skipped <= 0:
            return self
        return Chunk(self.data.split(b"\n", skipped)[-1], line, self.count - skipped)


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None, limits: Limits) -> None:
        self.path, self.name, self.limits = path, name, limits
        self._stated_encoding = encoding
        with path.open("rb") as file:
            self.gzipped = file.read(2) == GZIP_MAGIC
        keep_within(limits, "decompressed_bytes", path.stat().st_size, name)
        if self.gzipped:  # meets a bomb before any of its rows is parsed
            deque(self._unpacked(while_suspect=True), maxlen=0)

    def chunks(self) -> Generator[Chunk, None, None]:
        line, rest = 1, b""
        for piece in self._with_line_feeds():
            end = piece.rfind(b"\n") + 1
            longest = len(rest) + (piece.find(b"\n") if end else len(piece))
            keep_within(self.limits, "row_bytes", longest, f"{self.name}, line {line},")
            if not end:
                rest += piece
                continue
            whole = not rest and end == len(piece)
            data, rest = piece if whole else rest + memoryview(piece)[:end], piece[end:]
            chunk = Chunk(data, line, _count_lines(data))
            yield self._checked(chunk)
            line += chunk.count
        if rest := rest.rstrip(b"\x1a"):  # the end-of-file mark of DOS programs
            yield self._checked(Chunk(rest + b"\n", line, 1))

    def _checked(self, chunk: Chunk) -> Chunk:
        if (zero := chunk.data.find(b"\0")) >= 0:
            line = chunk.first + chunk.data.count(b"\n", 0, zero)
            raise InputError(
                f"{self.name}, line {line}: a NUL byte, so the file is binary or damaged. "
                "The formats read are CSV, TSV and JSON Lines (also gzipped), Parquet and xlsx."
            )
        if len(chunk.data) > self.limits.row_bytes:
            lengths = np.diff(np.frombuffer(chunk.lines().buffers()[1], np.int32)) - 1
            where = f"{self.name}, line {chunk.first + int(lengths.argmax())},"
            keep_within(self.limits, "row_bytes", int(lengths.max()), where)
        return chunk

    def _with_line_feeds(self) -> Iterator[bytes]:
        after_return = False
        for piece in self._utf8():
            if after_return:
                piece = piece.removeprefix(b"\n")
            after_return = piece.endswith(b"\r")
            yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece

    def _utf8(self) -> Iterator[bytes]:
        """Text with no byte-order mark is UTF-8 if its first non-ASCII bytes are, else cp1252."""
        decoder, encoding = None, self._stated_encoding
        end = 0
        for piece, last in self._unpacked():
            start, end = end, end + len(piece)
            if start == 0 and (marked := json.detect_encoding(piece)) != "utf-8":
                encoding = marked
            if encoding is None and piece.isascii():
                yield piece
                continue
            if decoder is None:
                encoding = encoding or _unmarked_encoding(piece, last)
                decoder = codecs.getincrementaldecoder(encoding)()
            try:
                text = decoder.decode(piece, last)
            except UnicodeError as error:
                line = self._line_at(start + getattr(error, "start", 0))
                raise InputError(
                    f"{self.name}, line {line}: this is not {encoding} text. Save the file as "
                    f"UTF-8, or name its encoding with {option('encoding')}. If it is binary: the "
                    "formats read are CSV, TSV and JSON Lines (also gzipped), Parquet and xlsx."
                ) from None
            yield text.encode(errors="replace")

    def _line_at(self, offset: int) -> int:
        line = 1
        for piece, _ in self._unpacked():
            line += piece.count(b"\n", 0, offset)
            if (offset := offset - len(piece)) <= 0:
                break
        return line

    def _unpacked(self, while_suspect: bool = False) -> Iterator[tuple[bytes, bool]]:
        """The file's bytes a piece at a time, each with whether it is the last."""
        unpacked = 0
        try:
            with self.path.open("rb") as raw:
                file = gzip.GzipFile(fileobj=raw) if self.gzipped else raw
                while piece := file.read(CHUNK_BYTES if self.gzipped else _to_line_end(raw)):
                    unpacked += len(piece)
                    keep_unpacked_within(self.limits, unpacked, raw.tell(), self.name)
                    if while_suspect and unpacked * 2 < self.limits.expansion * raw.tell():
                        return
                    yield piece, not file.peek(1)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{self.name} is a gzip file that is cut short or damaged.") from None


def _count_lines(data: bytes) -> int:
    codes, step = np.frombuffer(data, np.uint8), _BYTES_IN_CACHE
    return sum(
        int(np.count_nonzero(codes[at : at + step] == ord("\n")))
        for at in range(0, len(codes), step)
    )


def _to_line_end(file: BinaryIO) -> int:
    """A little over a chunk, where a line ends there: a piece of whole lines needs no copying."""
    start = file.tell()
    file.seek(start + CHUNK_BYTES)
    further = len(file.readline(CHUNK_BYTES // 64))
    file.seek(start)
    return CHUNK_BYTES + further


def _unmarked_encoding(piece: bytes, last: bool) -> str:
    try:
        codecs.utf_8_decode(piece, "strict", last)
    except UnicodeDecodeError as error:
        return "cp1252" if piece[: error.start].isascii() else "utf-8"
    return "utf-8"
