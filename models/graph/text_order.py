"""Sorting millions of ids."""

from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.graph.core import Array
from sinktrace.models.graph.groups import run_starts


def text_order(texts: pa.Array) -> Array:
    """As Arrow's `sort_indices`, in a third of its time. Most are told apart as numbers, by the
    eight bytes after the beginning that all share. `texts` has no nulls."""
    if not len(texts):
        return np.arange(0)
    raw = texts.cast(pa.large_binary())
    least, most = (each.as_py() for each in pc.min_max(raw).values())
    shared = len(commonprefix([least, most]))  # noqa: RUF071 (they are no paths)
    heads = pc.binary_slice(raw, shared, shared + 8).view(pa.large_string())
    padded = pc.ascii_rpad(heads, 8, "\0").buffers()[2]
    return order_by(np.frombuffer(padded, ">u8", len(texts)).astype(np.uint64), texts)


def order_by(keys: Array, texts: pa.Array | pa.ChunkedArray) -> Array:
    """Ascending by `keys`, none of which is NaN. Only ties are compared as text, which is slow."""
    order = np.argsort(keys)
    is_first = run_starts(keys.take(order))
    tied = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
    rows = np.sort(order[tied])
    both = pa.table({"key": keys[rows], "text": texts.take(rows)})
    by_both = [(name, "ascending") for name in both.column_names]
    order[tied] = rows[pc.sort_indices(both, by_both).to_numpy()]
    return order
