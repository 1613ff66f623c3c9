"""Who pays whom, as compressed sparse rows on any device."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from sinktrace.models.cores import shared_property
from sinktrace.models.graph.core import Array, Graph

Relation: TypeAlias = Literal["payers", "payees", "counterparties"]


@dataclass(frozen=True)
class Neighbours:
    """Row i lists `nodes[offsets[i]:offsets[i + 1]]`, ascending, among `node_count` nodes.

    `offsets` is int64. `nodes` is int32 for a whole graph, to save memory, and int64 from `take`.
    """

    offsets: Tensor
    nodes: Tensor
    node_count: int

    @classmethod
    def from_matrix(cls, matrix: scipy.sparse.csr_array, device: torch.device) -> Self:
        offsets, nodes = torch.from_numpy(matrix.indptr), torch.from_numpy(matrix.indices)
        return cls(offsets.to(device, torch.int64), nodes.to(device, torch.int32), matrix.shape[1])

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
            nodes = self.nodes[offsets[0] : offsets[-1]]
            return type(self)(offsets - offsets[0], nodes.long(), self.node_count)
        degree = self.degree.index_select(0, rows)
        offsets = torch.cat([degree.new_zeros(1), degree.cumsum(0)])
        shift = torch.repeat_interleave(self.offsets.index_select(0, rows) - offsets[:-1], degree)
        shift += torch.arange(len(shift), device=shift.device)
        return type(self)(offsets, self.nodes.index_select(0, shift).long(), self.node_count)

    def keep(self, entries: Tensor) -> Self:
        """The same rows, with only the entries that the mask marks."""
        kept_before = torch.cat([self.offsets.new_zeros(1), entries.cumsum(0)])
        return type(self)(kept_before[self.offsets], self.nodes[entries], self.node_count)

    def among(self, marked: Tensor) -> Self:
        """The square part whose rows and entries the mask of nodes marks, renumbered."""
        rows = self.take(marked.nonzero()[:, 0])
        rows = rows.keep(marked[rows.nodes])
        return type(self)(rows.offsets, marked.cumsum(0)[rows.nodes] - 1, len(rows.degree))

    def compact(self) -> tuple[Self, Tensor]:
        """The same rows over only the nodes that they name, and those nodes."""
        is_named = self.nodes.new_zeros(self.node_count, dtype=torch.bool)
        named = is_named.index_fill_(0, self.nodes.long(), True).nonzero()[:, 0]
        place = named.new_empty(self.node_count)
        place[named] = torch.arange(len(named), device=named.device)
        return type(self)(self.offsets, place.index_select(0, self.nodes), len(named)), named

    def gather(self, table: Tensor) -> tuple[Self, Tensor]:
        """The same rows over a copy of each entry's row of `table`, and that copy."""
        entries = torch.arange(len(self.nodes), device=self.nodes.device)
        return type(self)(self.offsets, entries, len(entries)), table.index_select(0, self.nodes)

    def matrix(self, weights: Tensor) -> Tensor:
        # With int64 indices, PyTorch would convert them to int32 in every product.
        index = torch.int32 if len(self.nodes) < 2**31 else torch.int64
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.offsets.to(index),
                self.nodes.to(index),
                weights,
                (len(self.degree), self.node_count),
                device=weights.device,
                check_invariants=False,
            )

    def sum(self, values: Tensor) -> Tensor:
        """(nodes, c) -> (rows, c). An empty row gets 0, here and in `mean`."""
        return self.matrix(values.new_ones(len(self.nodes))) @ values

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values).div_(self.degree.clamp(min=1)[:, None])


class Adjacency:
    """Each node's distinct payers, payees and both. A self-loop makes a node its own neighbour.

    `pays`, `paid_by` and `deals` hold them on the host. On a CPU, `Neighbours` share them.
    """

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.node_count = graph.node_count
        self.device = device
        self.pays = scipy.sparse.csr_array(
            (np.ones(graph.edge_count, bool), (graph.source, graph.target)),
            shape=(graph.node_count, graph.node_count),
        )
        self.paid_by = self.pays.T.tocsr()
        self.deals = self.pays + self.paid_by

    @shared_property
    def payees(self) -> Neighbours:
        return Neighbours.from_matrix(self.pays, self.device)

    @shared_property
    def payers(self) -> Neighbours:
        return Neighbours.from_matrix(self.paid_by, self.device)

    @shared_property
    def counterparties(self) -> Neighbours:
        return Neighbours.from_matrix(self.deals, self.device)

    @shared_property
    def pays_itself(self) -> Array:
        found: Array = self.pays.diagonal()
        return found

    def others(self, matrix: scipy.sparse.csr_array) -> Array:
        """How many nodes besides itself each has in `pays`, `paid_by` or `deals`."""
        count: Array = np.diff(matrix.indptr) - self.pays_itself
        return count

    def __getitem__(self, relation: Relation) -> Neighbours:
        neighbours: Neighbours = getattr(self, relation)
        return neighbours

    def tensor(self, values: Array | Tensor) -> Tensor:
        return torch.as_tensor(values, device=self.device)
