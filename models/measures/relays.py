"""How long money stays in a node, and how much of it is handed on.

Every measure is an average over money, with no least or greatest in it and no sharp limit on an
amount. So a small transfer moves it only in proportion to its size.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import Groups, group_by, ratio
from sinktrace.models.graph.sorting import order_within
from sinktrace.models.graph.timeline import Postings, Timeline
from sinktrace.models.kernels import kernel
from sinktrace.models.measures.allocation import Allocation, Lots
from sinktrace.models.measures.timing import ticks

# A measure that would rest on less than this share of a node's money is unknown.
NEGLIGIBLE = 1e-3
# The share of the money that stands in for the "shortest" hold and the "longest" chain.
TAIL = 0.1
# Handing on this share is a relay in full. It counts for less and less down to `NO_RELAY`.
FULL_RELAY, NO_RELAY = 0.8, 0.6
# In multiples of "soon". With no limit, all money that is ever spent would be relayed.
RELAY_WINDOW = 10
LONGEST_RELAY = 12
# Sums of multiples of this are exact, and so the same in any order.
_GRAIN = 2.0**-44


class _Relaying(NamedTuple):
    """The receipts' end of some relays, or the payments'. Only lots in a relay are numbered."""

    lot: Array  # of each relay
    amount: Array  # of each lot
    edge: Array  # the lots' transfers
    edge_lot: Array

    @classmethod
    def of(cls, lots: Lots, lot: Array) -> Self:
        relays = np.zeros(len(lots.amount), bool)
        relays[lot] = True
        number, inside = relays.cumsum(dtype=np.int32) - 1, np.flatnonzero(relays[lots.lot])
        return cls(number[lot], lots.amount[relays], lots.edge[inside], number[lots.lot[inside]])


class _Ends(NamedTuple):
    """The same for the whole graph. `of_edge` has every edge's lot, or -1."""

    lot: Array
    amount: Array
    of_edge: Array

    @classmethod
    def join(cls, blocks: list[_Relaying], edge_count: int) -> Self:
        """Uses up `blocks`."""
        of_edge, lots, amounts, first = np.full(edge_count, -1, np.int32), [], [], 0
        while blocks:
            block = blocks.pop(0)
            of_edge[block.edge] = first + block.edge_lot
            lots.append(first + block.lot)
            amounts.append(block.amount)
            first += len(block.amount)
        return cls(np.concatenate(lots), np.concatenate(amounts), of_edge)


def measure_waits(timeline: Timeline) -> dict[str, Array]:
    """For graphs with no amounts, where every transfer weighs the same."""

    def waits(*sides: Postings) -> dict[str, Array]:
        alike = (replace(side, amount=np.ones(len(side.time))) for side in sides)
        mean, quickest = _holds(Allocation.of(*alike))
        return {"payment_wait": mean, "quickest_wait": quickest}

    return timeline.measure(waits)


def measure_relays(timeline: Timeline, soon: float) -> dict[str, Array]:
    names = ("time_held", "quickest_held", "forwarded_share", "relayed_share")
    found = np.empty((len(names), timeline.node_count), np.float32)

    def relays_of(nodes: slice) -> tuple[_Relaying, _Relaying, Array]:
        """Also fills in `found`."""
        draws = Allocation.of(timeline.receipts.of_nodes(nodes), timeline.payments.of_nodes(nodes))
        forwarded = draws.nodes.sum(draws.amount * (draws.held <= soon))
        relayed = _relayed(draws, RELAY_WINDOW * soon)
        # Rounded, as 0.1 + 0.2 - 0.3 leaves a crumb that a tree could tell from 0.
        found[:, nodes] = (
            *_holds(draws),
            ratio(forwarded, _base(draws, draws.received.total)).round(9),
            ratio(draws.nodes.sum(relayed), _base(draws, draws.paid.total)).round(9),
        )
        relays = np.flatnonzero(relayed > 0)
        return (
            _Relaying.of(draws.received, draws.receipt[relays]),
            _Relaying.of(draws.paid, draws.payment[relays]),
            relayed[relays],
        )

    blocks = on_all_cores(relays_of, timeline.node_blocks())
    received, paid, relayed = map(list, zip(*blocks, strict=True))
    del blocks
    chains = _measure_chains(
        timeline,
        _Ends.join(received, timeline.graph.edge_count),
        _Ends.join(paid, timeline.graph.edge_count),
        np.concatenate(relayed),
    )
    return dict(zip(names, found, strict=True)) | chains


def _base(draws: Allocation, money: Array) -> Array:
    """Each node's `money`, or 0 where it is negligible beside what the node receives or pays."""
    turnover = np.maximum(draws.received.total, draws.paid.total)
    return np.where(money >= NEGLIGIBLE * turnover, money, 0.0)


def _holds(draws: Allocation) -> tuple[Array, Array]:
    """The mean hold of the money that is paid on, and that of its quickest tenth."""
    nodes = draws.nodes
    drawn = _base(draws, nodes.sum(draws.amount))
    return (
        ratio(nodes.sum(draws.amount * draws.held), drawn),
        _mean_of_lowest(nodes, draws.held, draws.amount, TAIL * drawn),
    )


def _relayed(draws: Allocation, window: float) -> Array:
    """How much of each draw counts as relayed.

    It must be within the window, and most of its receipt must leave within the window too. Or most
    of all the receipts in the window before its payment must: 240 paid from three receipts of 100
    is a relay, though the fee comes out of the first alone.
    """
    received, paid = draws.received, draws.paid
    quick: Array = draws.amount * (draws.held <= window)
    handed_on = np.bincount(draws.receipt, quick, len(received.amount)).astype(float)
    together = _share_in_window(
        *(received.nodes.count, received.tick, handed_on, received.amount),
        *(paid.nodes.count, paid.tick, float(ticks(np.array(window)))),
    )
    for_receipt, for_payment = (
        ((share - NO_RELAY) / (FULL_RELAY - NO_RELAY)).clip(0, 1)
        for share in (handed_on / received.amount, together)
    )
    counted = for_receipt[draws.receipt]
    quick *= np.maximum(counted, for_payment[draws.payment], out=counted)
    return quick


def _measure_chains(
    timeline: Timeline, received: _Ends, paid: _Ends, relayed: Array
) -> dict[str, Array]:
    """From the mean number of relays in a row that each lot's money goes through."""
    joining = np.flatnonzero((received.of_edge >= 0) & (paid.of_edge >= 0))
    into, out_of = received.of_edge[joining], paid.of_edge[joining]
    amount = timeline.graph.edge_amounts[joining]
    del joining
    # A receipt goes on in full though a fee is kept from it.
    goes_on = np.maximum(
        np.bincount(received.lot, relayed, len(received.amount)), FULL_RELAY * received.amount
    )
    behind, ahead = on_all_cores(
        lambda way: _relays_behind(*way),
        [
            (received.lot, paid.lot, relayed, paid.amount, out_of, into, amount, received.amount),
            (paid.lot, received.lot, relayed, goes_on, into, out_of, amount, paid.amount),
        ],
    )

    def lengths(lots: Lots, own: _Ends, onward: Array, far: _Ends, brought: Array) -> Array:
        """The relays at the far end of each lot's transfers, and those from its own node on."""
        carried = lots.part / lots.amount[lots.lot] * brought.take(far.of_edge.take(lots.edge))
        length = np.empty(len(lots.amount))
        length[lots.lot] = onward.take(own.of_edge.take(lots.edge))
        length += np.bincount(lots.lot, np.rint(carried / _GRAIN) * _GRAIN, len(length))
        return length.clip(max=LONGEST_RELAY)

    def chains(receipts: Postings, payments: Postings) -> dict[str, Array]:
        came, went = Lots.of(receipts), Lots.of(payments)
        length = np.append(
            lengths(came, received, ahead, paid, behind),
            lengths(went, paid, behind, received, ahead),
        )
        return {"relay_chain": _longest_tenth(came, went, length).round(9)}

    return timeline.measure(chains)


def _longest_tenth(received: Lots, paid: Lots, length: Array) -> Array:
    """The mean `length` of the tenth of each node's money that has the greatest."""
    chained = np.flatnonzero(length > 0)
    owner = np.concatenate([received.nodes.owner, paid.nodes.owner])[chained]
    lots, order = group_by(owner, paid.nodes.node_count)
    chained = chained[order]
    money = np.concatenate([received.amount, paid.amount])[chained]
    tenth = TAIL * (received.total + paid.total)
    longest = np.abs(_mean_of_lowest(lots, -length[chained], money, tenth))
    return np.where(tenth > 0, longest, 0.0)


def _mean_of_lowest(nodes: Groups, values: Array, money: Array, wanted: Array) -> Array:
    """For each node, the mean over the `wanted` money whose values are lowest.

    NaN where none is wanted. Money that is wanted and not there has the value 0.
    """
    means = np.full(nodes.node_count, np.nan)
    _mean_of_first(nodes.starts, order_within(nodes.starts, values), values, money, wanted, means)
    return means


@kernel
def _mean_of_first(
    starts: Array, order: Array, values: Array, money: Array, wanted: Array, means: Array
) -> None:
    for node in range(len(means)):
        if wanted[node] > 0:
            due, total, at = wanted[node], 0.0, starts[node]
            while due > 0 and at < starts[node + 1]:
                taken = min(due, money[order[at]])
                total += taken / wanted[node] * values[order[at]]
                due -= taken
                at += 1
            means[node] = total


@kernel
def _share_in_window(
    receipts: Array,
    came: Array,
    part: Array,
    whole: Array,
    payments: Array,
    went: Array,
    window: float,
) -> Array:
    """For each payment, the sum of `part` over that of `whole`, of the receipts just before it."""
    shares = np.zeros(len(went))
    receipts_end = payments_end = 0
    for node in range(len(receipts)):
        oldest, newest, first = receipts_end, receipts_end, payments_end
        receipts_end += receipts[node]
        payments_end += payments[node]
        parts = wholes = 0.0
        for lot in range(first, payments_end):
            while newest < receipts_end and came[newest] <= went[lot]:
                parts, wholes = parts + part[newest], wholes + whole[newest]
                newest += 1
            while oldest < newest and went[lot] - came[oldest] > window:
                parts, wholes = parts - part[oldest], wholes - whole[oldest]
                oldest += 1
            if wholes > 0:
                shares[lot] = parts / wholes
    return shares


@kernel
def _relays_behind(
    relay_from: Array,
    relay_to: Array,
    relayed: Array,
    departing: Array,
    transfer_from: Array,
    transfer_to: Array,
    transferred: Array,
    arriving: Array,
) -> Array:
    """The mean number of relays in a row behind the money of each departure, and then a 0 for -1.

    Relays lead from a node's arrivals to its departures, and transfers from there to other nodes'
    arrivals. `departing` and `arriving` are those lots' amounts. Each round looks one relay
    further back. With receipts and payments exchanged, it looks ahead.
    """
    arrived, departed = np.zeros(len(arriving)), np.zeros(len(departing) + 1)
    for _ in range(LONGEST_RELAY):
        arrived.fill(0)
        for transfer in range(len(transferred)):
            lot = transfer_to[transfer]
            carried = transferred[transfer] / arriving[lot] * departed[transfer_from[transfer]]
            arrived[lot] += np.rint(carried / _GRAIN) * _GRAIN
        departed.fill(0)
        for relay in range(len(relayed)):
            lot = relay_to[relay]
            departed[lot] += relayed[relay] / departing[lot] * (1 + arrived[relay_from[relay]])
    return departed
