"""The inputs of the trees that score transfers, made for a block of edges at a time."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Self

import numpy as np

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.graph.neighbours.columns import copy_rows
from sinktrace.models.graph.timeline import UNKNOWN_AMOUNT, Timeline
from sinktrace.models.measures.flows.timing import ticks
from sinktrace.models.measures.table import Measured, View
from sinktrace.models.progress import portion
from sinktrace.models.transfers.inputs import WINDOWS
from sinktrace.models.transfers.nearby import Moments, OneOffs, Sums
from sinktrace.models.transfers.pairs import pair_counts

_SCORE_STEPS = 2**20
# Columns for one end and one side, in the first round and in the second.
_NEARBY, _SUMS = 4 * len(WINDOWS) + 5, 2 * len(WINDOWS) + 1
# Ends are the payer and the payee, and sides are receipts and payments.
_END_AND_SIDE = tuple(product(range(2), range(2)))


class TransferTable:
    """`describe_inputs` says what the first round's are. `one_off` holds the `measures` of each
    node on the pairs that dealt once, and is worked out unless it is given."""

    def __init__(self, view: View, measures: Sequence[str], one_off: Array | None = None) -> None:
        graph, inputs = view.graph, view.measured.inputs
        self.graph, self._uses_times = graph, inputs.uses_times
        self._reach = tuple(ticks(np.array([0, *WINDOWS]) * (inputs.span or 0)).tolist())
        self._dealt = pair_counts(graph)
        self._once = (self._dealt[:, 0] == 1) & (graph.source != graph.target)

        # Edges with no times at all are one moment. One that lacks its time is near no other.
        whole = (
            view.measured.take_timeline() if inputs.uses_times else Timeline.at_one_moment(graph)
        )
        with portion(0.1):
            narrowed = whole.among(self._once)
        # Their times are looked up again for the second round, as memory is at its peak before it.
        self._postings = [(each.starts, each.edge) for each in (whole.receipts, whole.payments)]
        del whole
        if one_off is None:
            given = narrowed if inputs.uses_times else None
            measured = Measured(
                _bare(graph, self._once, given), inputs, view.adjacency.device, given
            )
            one_off = measured.table(measures).cpu().numpy()
            del measured
        self.one_off = one_off
        with portion(0.02):
            self._one_offs = on_all_cores(OneOffs.of, (narrowed.receipts, narrowed.payments))
        self._measures = [
            (view.derived.cpu().numpy(), view.positions(measures)),
            (one_off, np.arange(len(measures))),
        ]

    @classmethod
    def of(cls, view: View, measures: Sequence[str], one_off: Array | None = None) -> Self:
        tables: dict[tuple[str, ...], Self] = view.worked_out.setdefault(cls.__name__, {})
        if (key := tuple(measures)) not in tables:
            tables[key] = cls(view, measures, one_off)
        return tables[key]

    @classmethod
    def forget(cls, view: View) -> None:
        view.worked_out.pop(cls.__name__, None)

    def rows(self, edges: Array) -> Array:
        return np.ascontiguousarray(self.columns(edges).T)

    def columns(self, edges: Array) -> Array:
        """(inputs, edges) for the first round."""
        graph, (ends, tick) = self.graph, self._placed(edges)
        amount = np.full(len(edges), np.nan) if graph.amount is None else graph.amount.take(edges)
        size, once, width = np.fmax(amount, UNKNOWN_AMOUNT), self._once[edges], self._width
        found = np.empty((3 + 4 * (_NEARBY + width), len(edges)), np.float32)
        found[0], found[1:3] = amount.clip(max=1e38), self._dealt.take(edges, 0).T
        nearby = found[3 : 3 + 4 * _NEARBY].reshape(2, 2, _NEARBY, len(edges))
        for end, side in _END_AND_SIDE:
            is_own, into = once & (end != side), nearby[end, side]
            self._one_offs[side].describe(ends[end], tick, size, is_own, self._reach, into)
        nearby[..., np.isnan(tick)] = np.nan
        measured = found[3 + 4 * _NEARBY :].reshape(2, 2, width, len(edges))
        for (table, picks), into in zip(self._measures, measured, strict=True):
            for end, account in enumerate(ends):
                copy_rows(table, account, picks, into[end])
        return found

    def around(self, scores: Array) -> Callable[[Array], Array]:
        """Given every edge's first score, a maker of (inputs, edges) for the second round.

        They are an edge's own score, and for each end the sums of the others' up to it and from it
        in each window, and in all: of the one-off receipts and payments, and then of all.
        """
        steps = np.empty((len(scores), 2), np.int32)
        steps[:, 1] = (scores * _SCORE_STEPS).round()
        steps[:, 0] = steps[:, 1] * self._once

        def sums_of(starts: Array, edges: Array) -> Sums:
            tick = np.empty(len(edges))
            for block in row_blocks(len(edges), 1 << 16):
                tick[block] = self._ticks(edges[block])
            return Sums.of(Moments(starts, tick), edges, steps)

        sides = on_all_cores(lambda postings: sums_of(*postings), self._postings)

        def columns(edges: Array) -> Array:
            (ends, tick), own = self._placed(edges), steps.take(edges, 0)
            found = np.empty((1 + 8 * _SUMS, len(edges)), np.float32)
            found[0] = own[:, 1]
            own *= ((ends[0] != ends[1]) & ~np.isnan(tick))[:, None]
            sums = found[1:].reshape(2, 2, 2, _SUMS, len(edges))
            for end, side in _END_AND_SIDE:
                into = sums[end, :, side]
                sides[side].describe(ends[end], tick, own * (end != side), self._reach, into)
            found /= _SCORE_STEPS
            return found

        return columns

    @property
    def _width(self) -> int:
        return len(self._measures[0][1])

    def _placed(self, edges: Array) -> tuple[list[Array], Array]:
        """The edges' payers and payees, and their ticks."""
        graph = self.graph
        ends = [each.take(edges).astype(np.int64) for each in (graph.source, graph.target)]
        return ends, self._ticks(edges)

    def _ticks(self, edges: Array) -> Array:
        if self.graph.time is None or not self._uses_times:
            return np.full(len(edges), np.nan if self._uses_times else 0.0)
        return ticks(self.graph.time.take(edges))


def _bare(graph: Graph, kept: Array, timeline: Timeline | None) -> Graph:
    """The `kept` edges, with no more than measures read beside their timeline."""
    has_amounts = timeline is not None and timeline.has_all
    amount = None if graph.amount is None or has_amounts else graph.amount[kept]
    return Graph(graph.ids, graph.source[kept], graph.target[kept], amount)
