"""Adding up one number over each node's neighbours, many times over."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph.adjacency import Neighbours
from sinktrace.models.graph.blocks import host_blocks
from sinktrace.models.graph.core import Array
from sinktrace.models.graph.groups import stable_order
from sinktrace.models.kernels import kernel

# The numbers of 2**17 nodes stay in a processor's cache, and a few times as many mostly do.
_STRETCH_BITS = 17
MOST_NODES_IN_CACHE = 1 << 19
_ROWS_SORTED_TOGETHER, _LONG_ROW = 4096, 256


def summing(rows: Neighbours) -> Callable[[Tensor], Tensor]:
    """The function from (nodes,) float64 to each row's sum. It is for one thread at a time."""
    if rows.nodes.is_cuda or rows.node_count <= MOST_NODES_IN_CACHE:
        return rows.matrix(rows.nodes.new_ones(len(rows.nodes), dtype=torch.float64)).mv
    return _TwoPasses(rows)


class _TwoPasses:
    """A plain sparse product reads from all over memory, and waits for each number. This one first
    copies the numbers that a block of rows needs, from one stretch of nodes after another. The rows
    then read that copy in a few streams, with rows of equal length together, so that the processor
    can predict their ends. Each row still adds its numbers in the same order.
    """

    def __init__(self, rows: Neighbours) -> None:
        offsets, nodes = rows.offsets.numpy(), rows.nodes.int().numpy()
        blocks = list(host_blocks(offsets[1:], rows.node_count))
        sizes = [offsets[block.stop] - offsets[block.start] for block in blocks]
        ones, copy = (torch.from_numpy(np.ones(max(sizes))) for _ in range(2))
        self._row_count, self._blocks = len(offsets) - 1, []
        for block, size in zip(blocks, sizes, strict=True):
            bounds = offsets[block.start : block.stop + 1]
            length = np.diff(bounds)
            group = np.arange(len(length)) // _ROWS_SORTED_TOGETHER
            order = stable_order(group * _LONG_ROW + np.minimum(length, _LONG_ROW - 1))
            copied, read = np.empty((2, size), np.int32)
            cursor = np.zeros((rows.node_count >> _STRETCH_BITS) + 2, np.int64)
            _lay_out(bounds, nodes, order.astype(np.int64, copy=False), cursor, copied, read)
            place = np.empty(len(order), np.int32)
            place[order] = np.arange(len(order))
            starts = torch.from_numpy(np.append(0, length[order].cumsum()))
            matrix = Neighbours(starts, torch.from_numpy(read), size).matrix(ones[:size])
            picks = map(torch.from_numpy, (copied, place))
            self._blocks.append((block, copy[:size], matrix, *picks))

    def __call__(self, values: Tensor) -> Tensor:
        sums = torch.from_numpy(np.empty(self._row_count))
        for block, copy, matrix, copied, place in self._blocks:
            torch.index_select(values, 0, copied, out=copy)
            torch.index_select(matrix.mv(copy), 0, place, out=sums[block])
        return sums


@kernel
def _lay_out(
    offsets: Array, nodes: Array, order: Array, cursor: Array, copied: Array, read: Array
) -> None:
    """A counting sort by stretch of the entries of the rows in `order`. `copied` gets their nodes,
    and `read` where each went."""
    for entry in range(offsets[0], offsets[-1]):
        cursor[(nodes[entry] >> _STRETCH_BITS) + 1] += 1
    for stretch in range(1, len(cursor)):
        cursor[stretch] += cursor[stretch - 1]
    done = 0
    for row in order:
        for entry in range(offsets[row], offsets[row + 1]):
            stretch = nodes[entry] >> _STRETCH_BITS
            read[done], copied[cursor[stretch]] = cursor[stretch], nodes[entry]
            cursor[stretch] += 1
            done += 1
