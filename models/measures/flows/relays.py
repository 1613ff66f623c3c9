"""How long money stays in a node, and how much of it is handed on.

Every measure is an average over money, with no least or greatest in it and no sharp limit on an
amount. So a small transfer moves it only in proportion to its size.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import ratio
from sinktrace.models.graph.timeline import Postings, Timeline
from sinktrace.models.kernels import kernel, prefetch
from sinktrace.models.measures.flows.allocation import Allocation, Lots
from sinktrace.models.measures.flows.timing import ticks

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
_AHEAD = 24


class _Relaying(NamedTuple):
    """The receipts' end of some relays, or the payments'. Only lots in a relay are numbered."""

    lot: Array  # of each relay
    amount: Array  # of each lot
    edge: Array  # the lots' transfers
    edge_lot: Array

    @classmethod
    def of(cls, postings: Postings, lots: Lots, lot: Array) -> Self:
        relays = np.zeros(len(lots.amount) + 1, bool)  # the last is for a posting in no lot
        relays[lot] = True
        chosen, inside = np.flatnonzero(relays), np.flatnonzero(relays[lots.of_posting])
        number = np.empty(len(relays), np.int32)
        number[chosen] = np.arange(len(chosen))
        edge_lot = number[lots.of_posting[inside]]
        return cls(number[lot], lots.amount[chosen], postings.edge[inside], edge_lot)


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
        receipts, payments = timeline.receipts.of_nodes(nodes), timeline.payments.of_nodes(nodes)
        draws = Allocation.of(receipts, payments)
        forwarded = draws.sum(draws.amount * (draws.held <= soon))
        relayed = _relayed(draws, RELAY_WINDOW * soon)
        # Rounded, as 0.1 + 0.2 - 0.3 leaves a crumb that a tree could tell from 0.
        found[:, nodes] = (
            *_holds(draws),
            ratio(forwarded, _base(draws, draws.received.total)).round(9),
            ratio(draws.sum(relayed), _base(draws, draws.paid.total)).round(9),
        )
        relays = np.flatnonzero(relayed > 0)
        return (
            _Relaying.of(receipts, draws.received, draws.receipt[relays]),
            _Relaying.of(payments, draws.paid, draws.payment[relays]),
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
    drawn = _base(draws, draws.sum(draws.amount))
    return (
        ratio(draws.sum(draws.amount * draws.held), drawn),
        _mean_of_lowest(draws.starts, draws.held, draws.amount, TAIL * drawn),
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
    together = np.zeros(len(paid.amount))
    _share_in_window(
        *(received.starts, received.tick, handed_on, received.amount),
        *(paid.starts, paid.tick, float(ticks(np.array(window))), together),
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

    def along(arriving: _Ends, departing: _Ends, whole: Array, start: Array, end: Array) -> Array:
        arrived, departed = np.zeros(len(arriving.amount)), np.zeros(len(whole) + 1)
        _relays_behind(
            *(arriving.lot, departing.lot, relayed / whole[departing.lot]),
            *(start, end, amount / arriving.amount[end], arrived, departed),
        )
        return departed  # its last is a 0, for the lot -1

    behind, ahead = on_all_cores(
        lambda way: along(*way),
        [(received, paid, paid.amount, out_of, into), (paid, received, goes_on, into, out_of)],
    )

    def lengths(
        postings: Postings, own: _Ends, onward: Array, far: _Ends, brought: Array
    ) -> tuple[Lots, Array]:
        """The relays at the far end of each lot's transfers, and those from its own node on."""
        lots = Lots.of(postings)
        length = np.zeros(len(lots.amount))
        _add_lengths(
            *(postings.edge, lots.of_posting, postings.amount, lots.amount),
            *(own.of_edge, onward, far.of_edge, brought, length),
        )
        return lots, length.clip(max=LONGEST_RELAY)

    def chains(receipts: Postings, payments: Postings) -> dict[str, Array]:
        longest = _longest_tenth(
            *lengths(receipts, received, ahead, paid, behind),
            *lengths(payments, paid, behind, received, ahead),
        )
        return {"relay_chain": longest.round(9)}

    return timeline.measure(chains)


def _longest_tenth(received: Lots, of_receipts: Array, paid: Lots, of_payments: Array) -> Array:
    """The mean length of the tenth of each node's money that has the greatest."""
    came, went = np.flatnonzero(of_receipts > 0), np.flatnonzero(of_payments > 0)
    starts_in, starts_out = (
        np.append(0, (length > 0).cumsum())[lots.starts]
        for lots, length in ((received, of_receipts), (paid, of_payments))
    )
    # Each node's receipts, and then its payments.
    place_in = np.arange(len(came)) + starts_out[:-1].repeat(np.diff(starts_in))
    place_out = np.arange(len(went)) + starts_in[1:].repeat(np.diff(starts_out))
    length, money = np.empty((2, len(came) + len(went)))
    length[place_in], money[place_in] = of_receipts[came], received.amount[came]
    length[place_out], money[place_out] = of_payments[went], paid.amount[went]
    tenth = TAIL * (received.total + paid.total)
    longest = np.abs(_mean_of_lowest(starts_in + starts_out, -length, money, tenth))
    return np.where(tenth > 0, longest, 0.0)


def _mean_of_lowest(starts: Array, values: Array, money: Array, wanted: Array) -> Array:
    """For each node, the mean over the `wanted` money whose values are lowest.

    NaN where none is wanted. Money that is wanted and not there has the value 0.
    """
    means = np.full(len(wanted), np.nan)
    _take_lowest(starts, values.copy(), money.copy(), wanted, means)
    return means


@kernel
def _take_lowest(starts: Array, values: Array, money: Array, wanted: Array, means: Array) -> None:
    """A weighted quickselect, which overwrites `values` and `money`. Nothing is sorted: each round
    takes all below a pivot if that is wanted, and keeps the side that is still in doubt."""
    for node in range(len(means)):
        if not wanted[node] > 0:
            continue
        start, stop = np.uint64(starts[node]), np.uint64(starts[node + 1])
        due, total, draw = wanted[node], 0.0, 0.5
        while start < stop and due > 0:
            # Steps of the golden ratio, so that no natural order makes every pivot a bad one.
            pivot = values[start + np.uint64(draw * (stop - start))]
            draw += 0.618034 if draw < 0.38 else -0.38
            below = equal = weighed = 0.0
            for at in range(start, stop):
                lower = money[at] * (values[at] < pivot)
                below, weighed = below + lower, weighed + lower / wanted[node] * values[at]
                equal += money[at] * (values[at] == pivot)
            side = -1.0
            if below < due:
                total += weighed + min(equal, due - below) / wanted[node] * pivot
                due, side = due - below - equal, 1.0
            kept = start
            for at in range(start, stop):
                value = values[at]
                values[kept], money[kept] = value, money[at]
                kept += np.uint64(side * value > side * pivot)
            stop = kept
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
    shares: Array,
) -> None:
    """For each payment, the sum of `part` over that of `whole`, of the receipts just before it."""
    for node in range(len(receipts) - 1):
        oldest = newest = receipts[node]
        parts = wholes = 0.0
        for lot in range(payments[node], payments[node + 1]):
            while newest < receipts[node + 1] and came[newest] <= went[lot]:
                parts, wholes = parts + part[newest], wholes + whole[newest]
                newest += 1
            while oldest < newest and went[lot] - came[oldest] > window:
                parts, wholes = parts - part[oldest], wholes - whole[oldest]
                oldest += 1
            if wholes > 0:
                shares[lot] = parts / wholes


@kernel
def _relays_behind(
    relay_from: Array,
    relay_to: Array,
    relay_share: Array,
    transfer_from: Array,
    transfer_to: Array,
    transfer_share: Array,
    arrived: Array,
    departed: Array,
) -> None:
    """Fills in `departed`: the mean number of relays in a row behind each departure's money.

    Relays lead from a node's arrivals to its departures, and transfers from there to other nodes'
    arrivals. Each has a share of the lot that it leads to. Each round looks one relay further
    back. With receipts and payments exchanged, it looks ahead.
    """
    for _ in range(LONGEST_RELAY):
        arrived.fill(0)
        for transfer in range(len(transfer_to)):
            carried = transfer_share[transfer] * departed[transfer_from[transfer]]
            arrived[transfer_to[transfer]] += np.rint(carried / _GRAIN) * _GRAIN
        departed.fill(0)
        for relay in range(len(relay_to)):
            departed[relay_to[relay]] += relay_share[relay] * (1 + arrived[relay_from[relay]])


@kernel
def _add_lengths(
    edge: Array,
    lot: Array,
    part: Array,
    whole: Array,
    own: Array,
    onward: Array,
    far: Array,
    brought: Array,
    length: Array,
) -> None:
    """Each posting is a `part` of its `lot`. `own` and `far` number each edge's two lots among
    those in relays, as `onward` and `brought` do."""
    for at in range(len(lot)):
        prefetch(far, edge[min(at + 2 * _AHEAD, len(lot) - 1)])
        prefetch(brought, far[edge[min(at + _AHEAD, len(lot) - 1)]])
        if lot[at] >= 0:
            carried = part[at] / whole[lot[at]] * brought[far[edge[at]]]
            length[lot[at]] += np.rint(carried / _GRAIN) * _GRAIN
    last = -1
    for at in range(len(lot)):
        prefetch(own, edge[min(at + 2 * _AHEAD, len(lot) - 1)])
        if lot[at] > last:
            last = lot[at]
            length[last] += onward[own[edge[at]]]
