"""Who pays whom, as compressed sparse rows on any device."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import embedding_bag

from sinktrace.models.blocks import cost_blocks
from sinktrace.models.graph import Array, Graph

Relation: TypeAlias = Literal["payers", "payees", "counterparties"]

WEDGES_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Neighbours:
    """Row i lists `nodes[offsets[i]:offsets[i + 1]]`, ascending, among `node_count` nodes."""

    offsets: Tensor
    nodes: Tensor
    node_count: int

    @classmethod
    def from_matrix(cls, matrix: scipy.sparse.csr_array, device: torch.device) -> Self:
        offsets, nodes = (
            torch.from_numpy(part).to(device, torch.int64)
            for part in (matrix.indptr, matrix.indices)
        )
        return cls(offsets, nodes, matrix.shape[1])

    @cached_property
    def degree(self) -> Tensor:
        return self.offsets.diff()

    @property
    def owners(self) -> Tensor:
        """The row of each entry of `nodes`."""
        return torch.repeat_interleave(self.degree, output_size=len(self.nodes))

    def take(self, rows: Tensor | slice) -> Self:
        if isinstance(rows, slice):
            offsets = self.offsets[rows.start : rows.stop + 1]
            return type(self)(
                offsets - offsets[0], self.nodes[offsets[0] : offsets[-1]], self.node_count
            )
        degree = self.degree.index_select(0, rows)
        offsets = torch.cat([degree.new_zeros(1), degree.cumsum(0)])
        shift = torch.repeat_interleave(self.offsets.index_select(0, rows) - offsets[:-1], degree)
        shift += torch.arange(len(shift), device=shift.device)
        return type(self)(offsets, self.nodes.index_select(0, shift), self.node_count)

    def keep(self, entries: Tensor) -> Self:
        """The same rows, with only the entries that the mask marks."""
        kept_before = torch.cat([self.offsets.new_zeros(1), entries.cumsum(0)])
        return type(self)(kept_before[self.offsets], self.nodes[entries], self.node_count)

    def among(self, marked: Tensor) -> Self:
        """The square part whose rows and entries the mask of nodes marks, renumbered."""
        rows = self.take(marked.nonzero()[:, 0])
        rows = rows.keep(marked[rows.nodes])
        return type(self)(rows.offsets, marked.cumsum(0)[rows.nodes] - 1, len(rows.degree))

    def without_loops(self) -> Self:
        return self.keep(self.nodes != self.owners)

    def compact(self) -> tuple[Self, Tensor]:
        """The same rows over only the nodes that they name, and those nodes."""
        named, renumbered = torch.unique(self.nodes, return_inverse=True)
        return type(self)(self.offsets, renumbered, len(named)), named

    def gather(self, table: Tensor) -> tuple[Self, Tensor]:
        """The same rows over a copy of each entry's row of `table`, and that copy."""
        entries = torch.arange(len(self.nodes), device=self.nodes.device)
        return type(self)(self.offsets, entries, len(entries)), table.index_select(0, self.nodes)

    def matrix(self, weights: Tensor) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.offsets,
                self.nodes,
                weights,
                (len(self.degree), self.node_count),
                device=weights.device,
                check_invariants=False,
            )

    def sum(self, values: Tensor) -> Tensor:
        """(nodes, c) -> (rows, c). An empty row gets 0, here and in `mean` and `max`."""
        return self.matrix(values.new_ones(len(self.nodes))) @ values

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values).div_(self.degree.clamp(min=1)[:, None])

    def max(self, values: Tensor) -> Tensor:
        return embedding_bag(self.nodes, values, self.offsets[:-1], mode="max")


class Adjacency:
    """Each node's distinct payers, payees and both. A self-loop makes a node its own neighbour."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.node_count = graph.node_count
        self.device = device
        self.pays = pays = scipy.sparse.csr_array(
            (np.ones(graph.edge_count, bool), (graph.source, graph.target)),
            shape=(graph.node_count, graph.node_count),
        )
        paid_by = pays.T.tocsr()
        self.payees = Neighbours.from_matrix(pays, device)
        self.payers = Neighbours.from_matrix(paid_by, device)
        self.counterparties = Neighbours.from_matrix(pays + paid_by, device)

    @cached_property
    def rings(self) -> Array:
        """Each node's strongly connected component."""
        ring: Array = connected_components(self.pays, connection="strong")[1]
        return ring

    def __getitem__(self, relation: Relation) -> Neighbours:
        neighbours: Neighbours = getattr(self, relation)
        return neighbours

    def tensor(self, values: Array | Tensor) -> Tensor:
        return torch.as_tensor(values, device=self.device)


def contains(neighbours: Neighbours, rows: Tensor, nodes: Tensor) -> Tensor:
    """Whether each of `nodes` is listed in the matching one of `rows`, by bisection."""
    low, end = neighbours.offsets[rows], neighbours.offsets[rows + 1]
    if not len(rows) or not len(neighbours.nodes):
        return torch.zeros_like(rows, dtype=torch.bool)
    high, last = end, len(neighbours.nodes) - 1
    for _ in range(int((end - low).max()).bit_length()):
        middle = (low + high) >> 1
        before = (neighbours.nodes[middle.clamp(max=last)] < nodes) & (low < high)
        low, high = torch.where(before, middle + 1, low), torch.where(before, high, middle)
    return (low < end) & (neighbours.nodes[low.clamp(max=last)] == nodes)


def triangle_corners(adjacency: Adjacency) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The corners of every undirected triangle, once each, in blocks."""
    both = adjacency.counterparties
    owners = both.owners
    # Pointing each edge at its busier end keeps a hub's own list short.
    order = both.degree * both.node_count + torch.arange(both.node_count, device=owners.device)
    upward = both.keep(order[owners] < order[both.nodes])
    first, second = upward.owners, upward.nodes
    for block in cost_blocks(upward.degree[second], WEDGES_PER_BLOCK):
        onward = upward.take(second[block])
        wedge = onward.owners
        a, b, c = first[block][wedge], second[block][wedge], onward.nodes
        closed = contains(upward, a, c)
        yield a[closed], b[closed], c[closed]
