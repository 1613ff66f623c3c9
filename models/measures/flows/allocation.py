"""Which receipts each payment draws on: the latest money that is still unspent, by amount.

Drawing on the oldest money, or on all of it in proportion, would let a dormant balance hide a
quick relay. What no earlier receipt covers is older than the graph, and is left out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import sum_within
from sinktrace.models.graph.timeline import Postings
from sinktrace.models.kernels import kernel
from sinktrace.models.measures.flows.timing import TICKS_PER_UNIT, ticks


@dataclass(frozen=True)
class Lots:
    """Each node's receipts, or its payments, in order of time. Node n's lots are
    `starts[n]:starts[n + 1]`, and come to `total[n]`.

    Those of one moment are one lot, so that no order among them can matter.
    """

    starts: Array
    total: Array
    tick: Array
    amount: Array
    # Each posting's lot, or -1 if it moves no known money.
    of_posting: Array

    @classmethod
    def of(cls, postings: Postings) -> Self:
        starts, total = np.zeros_like(postings.starts), np.zeros(len(postings.starts) - 1)
        tick, amount = ticks(postings.time), np.empty(len(postings.time))
        of_posting = np.full(len(tick), -1)
        _gather(postings.starts, postings.amount, starts, total, tick, amount, of_posting)
        return cls(starts, total, tick[: starts[-1]], amount[: starts[-1]], of_posting)


@dataclass(frozen=True)
class Allocation:
    """A row for each draw: `amount` of the lot `receipt` left with the lot `payment`, after it was
    `held` so long. Node n's draws are `starts[n]:starts[n + 1]`."""

    received: Lots
    paid: Lots
    starts: Array
    receipt: Array
    payment: Array
    amount: Array
    held: Array

    @classmethod
    def of(cls, receipts: Postings, payments: Postings) -> Self:
        received, paid = Lots.of(receipts), Lots.of(payments)
        # Every draw uses up a receipt or a payment.
        most = len(received.amount) + len(paid.amount)
        starts, rows, drawn = np.zeros_like(paid.starts), np.empty((2, most), int), np.empty(most)
        _draw(
            *(received.starts, received.tick, received.amount.copy(), np.empty(most, int)),
            *(paid.starts, paid.tick, paid.amount, starts, rows, drawn),
        )
        receipt, payment = rows[:, : starts[-1]]
        held = (paid.tick[payment] - received.tick[receipt]) / TICKS_PER_UNIT
        return cls(received, paid, starts, receipt, payment, drawn[: starts[-1]], held)

    def sum(self, values: Array) -> Array:
        """Over each node's draws."""
        return sum_within(self.starts, values)


@kernel
def _gather(
    postings: Array,
    posted: Array,
    starts: Array,
    total: Array,
    tick: Array,
    amount: Array,
    of_posting: Array,
) -> None:
    """`tick` comes as the postings', and is left as the lots'."""
    lot = -1
    for node in range(len(total)):
        for at in range(postings[node], postings[node + 1]):
            if posted[at] > 0:
                if lot < starts[node] or tick[at] != tick[lot]:
                    lot += 1
                    tick[lot], amount[lot] = tick[at], 0.0
                amount[lot] += posted[at]
                total[node] += posted[at]
                of_posting[at] = lot
        starts[node + 1] = lot + 1


@kernel
def _draw(
    receipts: Array,
    came: Array,
    left: Array,
    stack: Array,
    payments: Array,
    went: Array,
    paid: Array,
    starts: Array,
    rows: Array,
    amount: Array,
) -> None:
    """Last in, first out. `rows` gets each draw's receipt and payment."""
    draws = 0
    for node in range(len(receipts) - 1):
        arriving, height = receipts[node], 0
        for lot in range(payments[node], payments[node + 1]):
            while arriving < receipts[node + 1] and came[arriving] <= went[lot]:
                stack[height] = arriving
                height += 1
                arriving += 1
            due = paid[lot]
            while due > 0 and height > 0:
                top = stack[height - 1]
                drawn = min(due, left[top])
                rows[0, draws], rows[1, draws], amount[draws] = top, lot, drawn
                draws += 1
                due -= drawn
                left[top] -= drawn
                height -= not left[top] > 0
        starts[node + 1] = draws
