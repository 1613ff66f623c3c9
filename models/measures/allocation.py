"""Which receipts each payment draws on: the latest money that is still unspent, by amount.

Drawing on the oldest money, or on all of it in proportion, would let a dormant balance hide a
quick relay. What no earlier receipt covers is older than the graph, and is left out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import Groups, run_starts
from sinktrace.models.graph.timeline import Postings
from sinktrace.models.kernels import kernel
from sinktrace.models.measures.timing import TICKS_PER_UNIT, ticks


@dataclass(frozen=True)
class Lots:
    """Each node's receipts, or its payments, by node and then by time.

    Those of one moment are one lot, so that no order among them can matter.
    """

    nodes: Groups
    tick: Array
    amount: Array
    # The postings that move known money: the lot of each, its edge and its amount.
    lot: Array
    edge: Array
    part: Array

    @classmethod
    def of(cls, postings: Postings) -> Self:
        owner, edge, time, part = (
            postings.nodes.owner,
            postings.edge,
            postings.time,
            postings.amount,
        )
        if not (moving := part > 0).all():
            owner, edge, time, part = owner[moving], edge[moving], time[moving], part[moving]
        tick, node_count = ticks(time), postings.nodes.node_count
        first = run_starts(owner, tick)
        lot, starts = np.cumsum(first) - 1, np.flatnonzero(first)
        amount = np.add.reduceat(part, starts)
        return cls(Groups(owner[starts], node_count), tick[starts], amount, lot, edge, part)

    @cached_property
    def total(self) -> Array:
        """(nodes,)"""
        return self.nodes.sum(self.amount)


@dataclass(frozen=True)
class Allocation:
    """A row for each draw: `amount` of the lot `receipt` left with the lot `payment`."""

    received: Lots
    paid: Lots
    receipt: Array
    payment: Array
    amount: Array

    @classmethod
    def of(cls, receipts: Postings, payments: Postings) -> Self:
        received, paid = Lots.of(receipts), Lots.of(payments)
        draws = _draw(
            *(received.nodes.count, received.tick, received.amount),
            *(paid.nodes.count, paid.tick, paid.amount),
        )
        return cls(received, paid, *draws)

    @cached_property
    def nodes(self) -> Groups:
        return Groups(self.paid.nodes.owner[self.payment], self.paid.nodes.node_count)

    @cached_property
    def held(self) -> Array:
        """The time from each draw's receipt to its payment."""
        apart: Array = self.paid.tick[self.payment] - self.received.tick[self.receipt]
        return apart / TICKS_PER_UNIT


@kernel
def _draw(
    receipts: Array, came: Array, received: Array, payments: Array, went: Array, paid: Array
) -> tuple[Array, Array, Array]:
    """Last in, first out. `receipts` and `payments` count each node's lots."""
    # Every draw uses up a receipt or a payment.
    most = len(received) + len(paid)
    receipt, payment, amount = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most)
    left, stack = received.copy(), np.empty(len(received), np.int32)
    draws = receipts_end = payments_end = 0
    for node in range(len(receipts)):
        arriving, first, height = receipts_end, payments_end, 0
        receipts_end += receipts[node]
        payments_end += payments[node]
        for lot in range(first, payments_end):
            while arriving < receipts_end and came[arriving] <= went[lot]:
                stack[height] = arriving
                height += 1
                arriving += 1
            due = paid[lot]
            while due > 0 and height > 0:
                top = stack[height - 1]
                drawn = min(due, left[top])
                receipt[draws], payment[draws], amount[draws] = top, lot, drawn
                draws += 1
                due -= drawn
                left[top] -= drawn
                if not left[top] > 0:
                    height -= 1
    return receipt[:draws], payment[:draws], amount[:draws]
