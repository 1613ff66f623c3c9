"""Measures that only the bundles of release 0.1.0 use. Their values must never change.

Nothing new is trained on them. Delays and matches set each payment against its payer's last
receipt, whatever the size of either, so one cent can flip them: `relays.py` has their successors.
"""

from functools import partial

import numpy as np

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import Groups, ratio, run_starts
from sinktrace.models.graph.timeline import Postings, Timeline
from sinktrace.models.graph.triangles import Triangles
from sinktrace.models.kernels import kernel
from sinktrace.models.measures.cycles import count_timed_cycles
from sinktrace.models.measures.flows.timing import elapsed

RELAY_SHARE = 0.8
LONGEST_RELAY = 12


def measure_cycles(timeline: Timeline, triangles: Triangles) -> dict[str, Array]:
    """Among all the triangles, which in a dense core number about edges ** 1.5."""
    return {"timed_cycles": count_timed_cycles(timeline, triangles)}


def measure_delays(timeline: Timeline) -> dict[str, Array]:
    return timeline.measure(_delays)


def measure_matches(timeline: Timeline, soon: float) -> dict[str, Array]:
    found = timeline.measure(partial(_matches, soon=soon))
    return found | {"relay_length": _relay_length(timeline)}


def _delays(receipts: Postings, payments: Postings) -> dict[str, Array]:
    payers, payment, receipt = _last_receipts(receipts, payments)
    held = elapsed(payments.time[payment], receipts.time[receipt])
    return {"holding_time": payers.mean(held), "shortest_hold": payers.min(held)}


def _matches(receipts: Postings, payments: Postings, soon: float) -> dict[str, Array]:
    payers, payment, receipt = _last_receipts(receipts, payments)
    paid = payments.amount[payment]
    quick = elapsed(payments.time[payment], receipts.time[receipt]) <= soon
    total_in = receipts.nodes.sum(receipts.amount.clip(min=0))
    return {
        "forwarded_soon": ratio(payers.sum(paid.clip(min=0) * quick), total_in).clip(max=1),
        "relayed": payers.mean(_is_relay(paid, receipts.amount[receipt])),
    }


def _is_relay(paid: Array, received: Array) -> Array:
    relayed: Array = (paid > 0) & (paid <= received) & (paid >= RELAY_SHARE * received)
    return relayed


def _relay_length(timeline: Timeline) -> Array:
    """The most relays in a row that each node takes part in."""
    graph = timeline.graph
    # Receipts alike in payee, time and amount are one event, so their row order cannot matter.
    event = np.empty(graph.edge_count, np.int32)

    def relays_of(nodes: slice) -> Array:
        """The edges of the relays' receipts, and of their payments. Also numbers the events."""
        receipts, payments = timeline.receipts.of_nodes(nodes), timeline.payments.of_nodes(nodes)
        first = run_starts(receipts.nodes.owner, receipts.time, receipts.amount)
        event[receipts.edge] = timeline.receipts.starts[nodes.start] + first.cumsum()
        _, payment, receipt = _last_receipts(receipts, payments)
        relayed = _is_relay(payments.amount[payment], receipts.amount[receipt])
        return np.stack([receipts.edge[receipt[relayed]], payments.edge[payment[relayed]]])

    receipt, payment = np.hstack(on_all_cores(relays_of, timeline.node_blocks()))
    came, went = event[receipt], event[payment]
    before, after = np.zeros((2, graph.edge_count + 1), np.int8)
    for _ in range(LONGEST_RELAY):
        np.maximum.at(before, went, before[came] + 1)
        np.maximum.at(after, came, after[went] + 1)
    length = np.minimum(before[came] + 1 + after[went], LONGEST_RELAY)
    longest = np.zeros(timeline.node_count, np.int8)
    for node in (graph.source[payment], graph.target[payment]):
        np.maximum.at(longest, node, length)
    return longest


def _last_receipts(receipts: Postings, payments: Postings) -> tuple[Groups, Array, Array]:
    """The payments that follow a receipt by their payer: their payers, their positions, and that of
    the latest such receipt. Of receipts at one time, the largest counts as the latest."""
    count = np.zeros(len(payments.starts) - 1, np.int64)
    payment, receipt = np.empty((2, len(payments.time)), np.int64)
    found = _pair(
        receipts.starts, receipts.time, payments.starts, payments.time, count, payment, receipt
    )
    return Groups.of_counts(count), payment[:found], receipt[:found]


@kernel
def _pair(
    receipts: Array,
    came: Array,
    payments: Array,
    went: Array,
    count: Array,
    payment: Array,
    receipt: Array,
) -> int:
    found = 0
    for node in range(len(count)):
        arriving = receipts[node]
        for paid in range(payments[node], payments[node + 1]):
            while arriving < receipts[node + 1] and came[arriving] <= went[paid]:
                arriving += 1
            if arriving > receipts[node]:
                payment[found], receipt[found] = paid, arriving - 1
                count[node] += 1
                found += 1
    return found
