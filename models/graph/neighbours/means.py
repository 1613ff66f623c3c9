"""The mean of a wide table's rows over each node's neighbours."""

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph.adjacency import Neighbours
from sinktrace.models.graph.core import Array
from sinktrace.models.kernels import kernel, prefetch

# How many rows ahead are asked for, and the float32 values in a line of the cache.
_AHEAD, _LINE = 12, 16


def mean_of(neighbours: Neighbours, table: Tensor, columns: range) -> Tensor:
    """(rows, columns) float64 from a float32 table. An empty row gets 0."""
    if table.is_cuda:
        return by_sparse_product(neighbours, table, columns)
    # PyTorch would copy each neighbour's row twice, and wait for each in turn.
    found = np.zeros((len(neighbours.degree), len(columns)))
    offsets, nodes = neighbours.offsets.numpy(), neighbours.nodes.numpy()
    _add_means(table.numpy(), columns.start, offsets, nodes, found)
    return torch.from_numpy(found)


def by_sparse_product(neighbours: Neighbours, table: Tensor, columns: range) -> Tensor:
    gathered, values = neighbours.gather(table[:, columns.start : columns.stop])
    return gathered.mean(values.double())


@kernel
def _add_means(table: Array, first: int, offsets: Array, nodes: Array, found: Array) -> None:
    width, start = found.shape[1], np.uint64(first)
    for row in range(len(found)):
        for entry in range(offsets[row], offsets[row + 1]):
            coming = nodes[min(entry + _AHEAD, len(nodes) - 1)] * table.shape[1] + first
            for column in range(0, width + _LINE - 1, _LINE):
                prefetch(table, coming + column)
            node = np.uint64(nodes[entry])
            for column in range(width):
                found[row, column] += table[node, start + np.uint64(column)]
        share = 1 / max(offsets[row + 1] - offsets[row], 1)
        for column in range(width):
            found[row, column] *= share
