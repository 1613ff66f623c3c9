"""Nodes' rows of a table, and summaries of their neighbours' rows, laid out a column at a time.

Each fills `into`, which is (picks, nodes).
"""

import numpy as np

from sinktrace.models.graph.core import Array
from sinktrace.models.kernels import kernel, prefetch

# How many rows ahead are asked for, and the float32 values in a line of the cache.
_AHEAD, _LINE = 12, 16


@kernel
def copy_rows(table: Array, nodes: Array, picks: Array, into: Array) -> None:
    width = table.shape[1]
    for row in range(len(nodes)):
        coming = nodes[min(row + _AHEAD, len(nodes) - 1)] * width
        for column in range(0, width + _LINE - 1, _LINE):
            prefetch(table, coming + column)
        node = np.uint64(nodes[row])
        for at in range(len(picks)):
            into[at, row] = table[node, np.uint64(picks[at])]


@kernel
def summarise_rows(table: Array, offsets: Array, nodes: Array, picks: Array, into: Array) -> None:
    """Over each `nodes[offsets[i]:offsets[i + 1]]`, the columns' means, then their least values,
    then their greatest, which `picks` count through. Unknown values are skipped.

    Sums are in float64, so that the order of the nodes does not show in a mean.
    """
    width = table.shape[1]
    total, known = np.empty(width), np.empty(width, np.int32)
    least, greatest = np.empty(width, np.float32), np.empty(width, np.float32)
    found, unknown = np.empty(3 * width, np.float32), np.float32(np.nan)
    for row in range(len(offsets) - 1):
        for column in range(width):
            total[column], known[column], least[column], greatest[column] = 0, 0, np.inf, -np.inf
        for entry in range(offsets[row], offsets[row + 1]):
            coming = np.int64(nodes[min(entry + _AHEAD, len(nodes) - 1)]) * width
            for column in range(0, width + _LINE - 1, _LINE):
                prefetch(table, coming + column)
            node = np.uint64(nodes[entry])
            for column in range(width):
                value = table[node, column]
                total[column] += value if value == value else np.float32(0)
                known[column] += np.int32(value == value)
                least[column] = value if value < least[column] else least[column]
                greatest[column] = value if value > greatest[column] else greatest[column]
        for column in range(width):
            is_known, mean = known[column] > 0, total[column] / max(known[column], np.int32(1))
            found[column] = np.float32(mean) if is_known else unknown
            found[np.uint64(width + column)] = least[column] if is_known else unknown
            found[np.uint64(2 * width + column)] = greatest[column] if is_known else unknown
        for at in range(len(picks)):
            into[at, row] = found[np.uint64(picks[at])]
