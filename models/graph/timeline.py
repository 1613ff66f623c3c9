"""Each node's receipts and payments, side by side in memory and in order of time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from threading import Lock
from typing import Self

import numpy as np

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph.core import Array, Graph
from sinktrace.models.graph.groups import Groups
from sinktrace.models.graph.sorting import order_within
from sinktrace.models.kernels import kernel

UNKNOWN_AMOUNT = -1.0
# Few enough that all that is worked out from them stays in the processor's cache.
_POSTINGS_PER_BLOCK = 2**16


@dataclass(frozen=True)
class Postings:
    """Transfers under one of their ends. Node n's are `starts[n]:starts[n + 1]`, in order of time
    and then of amount.

    starts  (n + 1,) int64
    edge    int32 positions in the timeline's graph
    time    float64
    amount  float64, or UNKNOWN_AMOUNT, which sorts first and matches nothing
    """

    starts: Array
    edge: Array
    time: Array
    amount: Array

    @classmethod
    def of(cls, graph: Graph, ends: Array, kept: Array, time: Array | None) -> Self:
        """The `kept` edges under their `ends`. With no `time`, all are at time 0."""
        starts, edge = np.zeros(graph.node_count + 2, np.int64), np.empty(kept.sum(), np.int32)
        _group(np.ascontiguousarray(ends, np.int32), kept, starts, edge)
        whole = cls(starts[:-1], edge, np.zeros(len(edge)), np.full(len(edge), UNKNOWN_AMOUNT))
        for part in map(whole.of_nodes, _node_blocks(whole.starts)):
            if time is not None:
                part.time[:] = time.take(part.edge)
            if graph.amount is not None:
                np.fmax(graph.amount.take(part.edge), UNKNOWN_AMOUNT, out=part.amount)
            order = order_within(part.starts, part.time, part.amount).astype(np.intp)
            for column in (part.edge, part.time, part.amount):
                column[:] = column.take(order)
        return whole

    @cached_property
    def nodes(self) -> Groups:
        return Groups.of_counts(np.diff(self.starts))

    def of_nodes(self, nodes: slice) -> Self:
        """A view of a range of nodes, which are numbered from 0 in it."""
        starts = self.starts[nodes.start : nodes.stop + 1]
        rows = slice(starts[0], starts[-1])
        return type(self)(starts - starts[0], self.edge[rows], self.time[rows], self.amount[rows])

    def among(self, edges: Array) -> Self:
        """Those of `edges`, a mask of the graph's."""
        kept, starts = edges[self.edge], np.zeros_like(self.starts)
        for nodes in _node_blocks(self.starts):
            bounds = self.starts[nodes.start : nodes.stop + 1]
            before = np.append(0, kept[bounds[0] : bounds[-1]].cumsum())
            starts[nodes.start : nodes.stop + 1] = starts[nodes.start] + before[bounds - bounds[0]]
        return type(self)(starts, self.edge[kept], self.time[kept], self.amount[kept])


@dataclass(frozen=True)
class Timeline:
    """The timed transfers between different nodes. Each is one receipt and one payment.

    `has_all` says that no transfer was left out for want of a time.
    """

    graph: Graph
    receipts: Postings
    payments: Postings
    has_all: bool

    @classmethod
    def of(cls, graph: Graph) -> Self:
        timed = np.zeros(graph.edge_count, bool) if graph.time is None else ~np.isnan(graph.time)
        return cls._of(graph, timed, graph.time)

    @classmethod
    def at_one_moment(cls, graph: Graph) -> Self:
        """Every transfer between different nodes, as if at time 0."""
        return cls._of(graph, np.ones(graph.edge_count, bool), None)

    @classmethod
    def _of(cls, graph: Graph, timed: Array, time: Array | None) -> Self:
        kept = timed & (graph.source != graph.target)
        receipts, payments = on_all_cores(
            lambda ends: Postings.of(graph, ends, kept, time), (graph.target, graph.source)
        )
        return cls(graph, receipts, payments, bool(timed.all()))

    @property
    def node_count(self) -> int:
        return self.graph.node_count

    def among(self, edges: Array) -> Self:
        """Narrowed to `edges`, a mask, with no sorting. Its `graph` stays the whole one, and `edge`
        a position in that."""
        receipts, payments = on_all_cores(
            lambda side: side.among(edges), (self.receipts, self.payments)
        )
        return type(self)(self.graph, receipts, payments, self.has_all)

    def node_blocks(self) -> list[slice]:
        return _node_blocks(self.receipts.starts + self.payments.starts)

    def measure(
        self, of_block: Callable[[Postings, Postings], Mapping[str, Array]]
    ) -> dict[str, Array]:
        """Every node's float32 values, from those that `of_block` gives for a block of nodes'
        receipts and payments. Working in blocks is quicker, and takes little memory."""
        found: dict[str, Array] = {}
        adding = Lock()

        def fill(nodes: slice) -> None:
            block = of_block(self.receipts.of_nodes(nodes), self.payments.of_nodes(nodes))
            with adding, np.errstate(over="ignore"):
                for name, values in block.items():
                    if name not in found:
                        found[name] = np.empty(self.node_count, np.float32)
                    found[name][nodes] = values

        on_all_cores(fill, self.node_blocks())
        return found


def _node_blocks(starts: Array) -> list[slice]:
    """Ranges of nodes that have about as many postings each. There is always one."""
    count = len(starts) - 1
    cuts = np.searchsorted(starts, np.arange(_POSTINGS_PER_BLOCK, starts[-1], _POSTINGS_PER_BLOCK))
    bounds = [0, *np.unique(cuts[cuts < count]).tolist(), count]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


@kernel
def _group(ends: Array, kept: Array, starts: Array, edges: Array) -> None:
    """A counting sort. `starts` comes as zeros, with one place to spare at its end."""
    for edge in range(len(ends)):
        starts[ends[edge] + 2] += kept[edge]
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for edge in range(len(ends)):
        if kept[edge]:
            edges[starts[ends[edge] + 1]] = edge
            starts[ends[edge] + 1] += 1
