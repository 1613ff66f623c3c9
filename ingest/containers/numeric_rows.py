"""Long rows of bare numbers, which polars parses half as fast again as Arrow does."""

import numpy as np
import pyarrow as pa

from sinktrace.ingest.containers.table import plain
from sinktrace.ingest.containers.text import Chunk

FEWEST_COLUMNS = 32
# Below this, the work that polars does for each column outweighs what it gains.
FEWEST_BYTES, CHUNK_BYTES = 2**22, 2**23


def parse_numeric_rows(
    chunk: Chunk, width: int, types: dict[int, pa.DataType]
) -> list[pa.Array] | None:
    """The columns in `types`, or None unless every line is `width` unquoted, well-formed fields."""
    import polars as pl

    commas = np.count_nonzero(np.frombuffer(chunk.data, np.uint8) == ord(","))
    if commas != chunk.count * (width - 1) or b'"' in chunk.data:
        return None
    schema = {
        str(position): pl.Float64 if types.get(position) == pa.float64() else pl.String
        for position in range(width)
    }
    try:
        frame = pl.read_csv(chunk.data, has_header=False, schema=schema, quote_char=None)
    except pl.exceptions.PolarsError:
        return None
    # polars pads a short row. If none is short, the count of commas shows that none is long.
    if len(frame) != chunk.count or frame[:, -1].has_nulls():
        return None
    table = pa.table(frame)
    columns = [plain(table.column(position)) for position in types]
    return [each.fill_null("") if each.type == pa.string() else each for each in columns]
