"""Adding up one number over each node's neighbours, many times over."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph.adjacency import Neighbours
from sinktrace.models.graph.core import Array
from sinktrace.models.kernels import kernel, prefetch

_AHEAD = 96


def weighted_sums(rows: Neighbours, weights: Tensor) -> Callable[[Tensor], Tensor]:
    """The function from (nodes,) float64 values to each row's sum of weights x values.

    That is a sparse product. On a CPU, PyTorch's own waits for each number to come from memory and
    mispredicts the end of each row, which makes it three to six times as slow as one flat loop.
    """
    if weights.is_cuda:
        return rows.matrix(weights[rows.nodes]).mv
    row_count, nodes = len(rows.degree), rows.nodes.int().numpy().view(np.uint32)
    owners = np.repeat(np.arange(row_count, dtype=np.uint32), rows.degree.numpy())
    weighted = np.empty(rows.node_count)

    def sums_of(values: Tensor) -> Tensor:
        sums = np.zeros(row_count)
        _add(owners, nodes, np.multiply(values.numpy(), weights.numpy(), out=weighted), sums)
        return torch.from_numpy(sums)

    return sums_of


@kernel
def _add(owners: Array, nodes: Array, values: Array, sums: Array) -> None:
    for entry in range(len(nodes)):
        prefetch(values, nodes[np.uint64(min(entry + _AHEAD, len(nodes) - 1))])
        sums[owners[entry]] += values[nodes[entry]]
