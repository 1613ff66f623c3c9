"""Scoring with a trained two-layer GraphSAGE."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from sinktrace.models.detectors.base import BundleParts
from sinktrace.models.detectors.encoding import Encoder
from sinktrace.models.graph.adjacency import Neighbours, Relation
from sinktrace.models.graph.blocks import cost_blocks, empty_table, for_each_block, row_blocks
from sinktrace.models.graph.neighbours.means import mean_of
from sinktrace.models.measures.neighbourhood import Path, Scope
from sinktrace.models.measures.table import Rows, View, pick_rows
from sinktrace.models.progress import portion

ENCODED_PER_BLOCK = 1024
ENTRIES_PER_BLOCK = 1 << 14
UNDIRECTED: tuple[Relation, ...] = ("counterparties",)
DIRECTED: tuple[Relation, ...] = ("payers", "payees")


@dataclass(frozen=True)
class Sage:
    """With x the encoded measures, and slot 0 the node itself and slots 1..R its relations:

        h(v)        = relu(hidden_bias + Σ_r hidden_weight[r] · mean of x over slot r of v)
        log-odds(v) = output_bias + Σ_r output_weight[r] · mean of h over slot r of v

    hidden_weight (1 + R, hidden, inputs), output_weight (1 + R, hidden). The paper's network has
    one undirected relation; the directed one has payers and payees. Sums over neighbours are
    taken in float64, so that the order of the rows does not show in a score.
    """

    encoder: Encoder
    hidden_weight: Tensor
    hidden_bias: Tensor
    output_weight: Tensor
    output_bias: Tensor

    def save(self, name: str, parts: BundleParts) -> None:
        parts.put_arrays(name, vars(self))
        parts.put_arrays(f"{name}_encoder", vars(self.encoder))

    @classmethod
    def load(cls, name: str, parts: BundleParts) -> Self:
        return cls(Encoder(**parts.arrays.pop(f"{name}_encoder")), **parts.arrays.pop(name))

    @property
    def relations(self) -> tuple[Relation, ...]:
        return UNDIRECTED if len(self.output_weight) == 2 else DIRECTED

    def _is_linear(self, view: View) -> bool:
        """Whether the inputs are node features, only standardised: wide, and quick to make."""
        return self.encoder.unit is None and bool(view.features.numel())

    def _encode(self, view: View, rows: Rows) -> Tensor:
        assigned = view.cluster[rows], view.sink_distance[rows]
        return self.encoder(view.values(rows), view.clusters, assigned)

    def _encoded(self, view: View) -> Tensor:
        if self.encoder not in view.encoded:
            table = empty_table(view.node_count, self.hidden_weight.shape[2], view.derived.device)

            def encode(block: slice) -> None:
                table[block] = self._encode(view, block)

            for_each_block(encode, row_blocks(len(table), ENCODED_PER_BLOCK), table.device)
            view.encoded[self.encoder] = table
        return view.encoded[self.encoder]

    def _inputs(self, view: View, rows: Rows) -> Tensor:
        if self._is_linear(view):
            return self._encode(view, rows)
        return pick_rows(self._encoded(view), rows)

    def _projected(self, view: View) -> Tensor:
        """(nodes, slots · hidden). A mean commutes with a linear map, so it can come after."""
        weight = self.hidden_weight.flatten(0, 1).T.float()
        projected = empty_table(view.node_count, weight.shape[1], weight.device)

        def project(block: slice) -> None:
            inputs = self._encode(view, block)
            # BLAS rounds a ragged last block differently, so a score would depend on its row.
            whole = pad(inputs, (0, 0, 0, -len(inputs) % 256)) if len(inputs) % 256 else inputs
            projected[block] = (whole @ weight)[: len(inputs)]

        for_each_block(project, row_blocks(len(projected), ENCODED_PER_BLOCK), weight.device)
        return projected

    def log_odds(self, view: View) -> Tensor:
        relations = [view.adjacency[relation] for relation in self.relations]
        is_linear, (_, hidden, width) = self._is_linear(view), self.hidden_weight.shape
        with portion(0.4):
            table = self._projected(view) if is_linear else self._encoded(view)
        votes = self.output_weight.new_empty(view.node_count, len(self.output_weight))

        def vote(block: slice) -> None:
            own = table[block, :hidden] if is_linear else table[block]
            state = own.double() if is_linear else own.double() @ self.hidden_weight[0].T
            for slot, neighbours in enumerate(relations, 1):
                around = neighbours.take(block)
                if is_linear:
                    state += mean_of(around, table, range(slot * hidden, (slot + 1) * hidden))
                else:
                    state.addmm_(mean_of(around, table, range(width)), self.hidden_weight[slot].T)
            votes[block] = state.add_(self.hidden_bias).relu_() @ self.output_weight.T

        blocks = cost_blocks(view.adjacency.counterparties.degree + 1, ENTRIES_PER_BLOCK)
        with portion(0.6):
            for_each_block(vote, blocks, table.device)
        total = self.output_bias + votes[:, 0]
        for slot, neighbours in enumerate(relations, 1):
            total += neighbours.mean(votes[:, slot, None].contiguous())[:, 0]
        return total.float()

    @property
    def _steps(self) -> list[Path]:
        return [(), *((relation,) for relation in self.relations)]

    def scopes(self) -> list[Scope]:
        return list(dict.fromkeys(Scope(a + b) for a in self._steps for b in self._steps))

    def attribute(self, view: View, nodes: Tensor, typical: Tensor) -> dict[Scope, Tensor]:
        """(nodes, measures) log-odds for each scope: integrated gradients from a typical node.

        With one hidden layer the integral is exact, and the shares add up to the node's log-odds
        less those of a typical node among typical neighbours.
        """
        baseline = self.encoder(typical[None], view.clusters)[0].double()
        resting = self.hidden_bias + self.hidden_weight.sum(0) @ baseline
        shape = (len(nodes), len(view.measures))
        shares = {scope: typical.new_zeros(shape) for scope in self.scopes()}
        for slot, first in enumerate(self._steps):
            for rows, carriers, weights in self._carriers(view, nodes, first):
                through = self._through(view, carriers, slot, baseline, resting)
                for second, share in zip(self._steps, through, strict=True):
                    shares[Scope(first + second)].index_add_(0, rows, (weights * share).float())
            if first:
                # The baseline has typical neighbours. A node with none lacks their term.
                alone = view.adjacency[first[0]].degree[nodes] == 0
                vote = self.output_weight[slot] @ resting.relu()
                shares[Scope(first)][alone, 0] -= vote.float()
        return shares

    def _carriers(
        self, view: View, nodes: Tensor, first: Path
    ) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Blocks of (row of `nodes`, a node whose hidden state reaches it, its weight)."""
        rows, carriers = torch.arange(len(nodes), device=nodes.device), nodes
        count = torch.ones_like(nodes)
        if first:
            neighbours = view.adjacency[first[0]].take(nodes)
            rows, carriers, count = neighbours.owners, neighbours.nodes, neighbours.degree
        # Sorted, so that a hub next to many of the nodes falls in one block and is computed once.
        carriers, order = carriers.sort(stable=True)
        rows = rows[order]
        for block in row_blocks(len(rows)):
            yield rows[block], carriers[block], 1 / count[rows[block], None].double()

    def _through(
        self, view: View, nodes: Tensor, slot: int, baseline: Tensor, resting: Tensor
    ) -> Tensor:
        """(1 + R, nodes, measures): how each slot's inputs move these nodes' vote in `slot`."""
        distinct, repeat = nodes.unique(return_inverse=True)
        means = [self._mean_inputs(view, view.adjacency[r].take(distinct)) for r in self.relations]
        departure = torch.stack([self._inputs(view, distinct).double(), *means]) - baseline
        shift = (departure @ self.hidden_weight.mT).sum(0)
        slope = (((resting + shift).relu() - resting.relu()) / shift).nan_to_num_().clamp_(0, 1)
        share = (slope * self.output_weight[slot]) @ self.hidden_weight * departure
        by_measure = share.new_zeros(*share.shape[:2], len(view.measures))
        return by_measure.index_add_(2, self.encoder.origins(view.clusters), share)[:, repeat]

    def _mean_inputs(self, view: View, neighbours: Neighbours) -> Tensor:
        if not self._is_linear(view):
            return mean_of(neighbours, self._encoded(view), range(self.hidden_weight.shape[2]))
        owners = neighbours.owners
        total = self.hidden_weight.new_zeros(len(neighbours.degree), self.hidden_weight.shape[2])
        for block in row_blocks(len(owners)):
            inputs = self._encode(view, neighbours.nodes[block])
            total.index_add_(0, owners[block], inputs.double())
        return total / neighbours.degree.clamp(min=1)[:, None]
