"""Small shapes around a node: round trips, short cycles and scatter-gather."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from sinktrace.models.adjacency import Adjacency, Neighbours, contains, cost_blocks
from sinktrace.models.graph import Array

# Paths are followed through a node only while payers x payees <= this x (payers + payees).
# That leaves out exchanges and other hubs, and keeps the work linear in the edges.
PATHS_PER_EDGE = 8
PATHS_PER_BLOCK = 1 << 22
SCATTER_WIDTH = 3


def _without_returns(paths: scipy.sparse.csr_array, first_row: int) -> scipy.sparse.csr_array:
    rows = np.repeat(np.arange(paths.shape[0]) + first_row, np.diff(paths.indptr))
    paths.data[paths.indices == rows] = 0
    paths.eliminate_zeros()
    return paths


def _row_max(matrix: scipy.sparse.csr_array) -> Array:
    filled = np.diff(matrix.indptr) > 0
    largest = np.zeros(matrix.shape[0], matrix.dtype)
    largest[filled] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return largest


def _middles(first: Neighbours, second: Neighbours, wide: Neighbours) -> Tensor:
    """The nodes that lie between the two ends of a pair listed in `wide`."""
    starts = wide.degree.nonzero()[:, 0]
    out = first.take(starts)
    onward = second.take(out.nodes)
    path = onward.owners
    return out.nodes[path][contains(wide, starts[out.owners][path], onward.nodes)]


def measure_motifs(adjacency: Adjacency) -> dict[str, Tensor]:
    count, cpu = adjacency.node_count, torch.device("cpu")
    pays = _without_returns(adjacency.pays.astype(np.int32), 0)
    paid_by = pays.T.tocsr()
    payees, payers = np.diff(pays.indptr).astype(np.int64), np.diff(paid_by.indptr)
    passable = payers * payees <= PATHS_PER_EDGE * (payers + payees)
    through = scipy.sparse.diags_array(passable.astype(np.int32), dtype=np.int32)
    onward, backward = (through @ pays).tocsr(), (through @ paid_by).tocsr()
    second = Neighbours.from_matrix(onward, cpu)
    paths = pays @ (payees * passable) + paid_by @ (payers * passable)

    names = ("reach_out", "reach_in", "scatter", "gather", "cycles_3", "cycles_4", "scattered_via")
    found = {name: np.zeros(count, np.float64) for name in names}
    for block in cost_blocks(torch.from_numpy(paths), PATHS_PER_BLOCK):
        out, into = pays[block], paid_by[block]
        ahead = _without_returns(out @ onward, block.start)
        behind = _without_returns(into @ backward, block.start)
        found["reach_out"][block] = np.diff(ahead.indptr)
        found["reach_in"][block] = np.diff(behind.indptr)
        found["scatter"][block] = _row_max(ahead)
        found["gather"][block] = _row_max(behind)
        found["cycles_3"][block] = ahead.multiply(into).sum(1)
        found["cycles_4"][block] = _cycles_4(ahead, behind, out.multiply(into), onward, backward)
        ahead.data = ahead.data >= SCATTER_WIDTH
        ahead.eliminate_zeros()
        ahead.sort_indices()
        wide = Neighbours.from_matrix(ahead, cpu)
        middles = _middles(Neighbours.from_matrix(out, cpu), second, wide)
        np.add.at(found["scattered_via"], middles.numpy(), 1.0)
    found["round_trips"] = pays.multiply(paid_by).sum(1)
    return {name: adjacency.tensor(values) for name, values in found.items()}


def _cycles_4(
    ahead: scipy.sparse.csr_array,
    behind: scipy.sparse.csr_array,
    mutual: scipy.sparse.csr_array,
    onward: scipy.sparse.csr_array,
    backward: scipy.sparse.csr_array,
) -> Array:
    """Two steps out and two steps back, less the walks that go and return by the same node."""
    walks = ahead.astype(np.float64).multiply(behind).sum(1)
    partners = np.unique(mutual.indices)
    further = np.zeros(onward.shape[0])
    further[partners] = np.maximum(onward[partners].multiply(backward[partners]).sum(1) - 1, 0)
    cycles: Array = walks - mutual @ further
    return cycles
