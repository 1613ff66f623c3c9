"""Three-party cycles that money could have gone round in order of time."""

from typing import TypeAlias

import numpy as np
import scipy.sparse

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import run_starts
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.graph.triangles import Triangles
from sinktrace.models.graph.walks import rows_of
from sinktrace.models.kernels import kernel, prefetch

# A leg is all the transfers from one node to another. These are legs by one of their ends: offsets,
# other ends, the legs' numbers, and (legs, 2) their first and last times.
Legs: TypeAlias = tuple[Array, Array, Array, Array]
_AHEAD = 8


def count_timed_cycles(timeline: Timeline, triangles: Triangles) -> Array:
    """At each node, among the triangles that were counted."""
    count = np.zeros(timeline.node_count, np.int64)
    if not triangles.count.any():
        return count
    paid = _times_by_pair(timeline, triangles.count > 0)
    payer = np.repeat(np.arange(len(count), dtype=np.int32), np.diff(paid.indptr))
    bounds = np.append(np.flatnonzero(run_starts(payer, paid.indices)), paid.nnz)
    payer, payee, times = payer[bounds[:-1]], paid.indices[bounds[:-1]], paid.data
    rises = triangles.rank[payer] < triangles.rank[payee]

    def by_end(kept: Array) -> list[Legs]:
        """By payer, and by payee."""
        legs = np.flatnonzero(kept).astype(np.int32)
        rows = scipy.sparse.csr_array((legs, (payer[legs], payee[legs])), shape=paid.shape)
        return [
            (*rows_of(each), each.data, _spans(times, bounds, each.data))
            for each in (rows, rows.T.tocsr())
        ]

    (up_from, up_to), (down_from, down_to) = by_end(rises), by_end(~rises)
    searched = triangles.rank < triangles.limit

    def count_round(legs: tuple[Legs, Legs, Legs, bool]) -> Array:
        found, (place, hits) = np.zeros_like(count), np.zeros((2, len(count)), np.uint32)
        _count(*legs, searched, bounds, times, place, hits, found)
        return found

    # Lowest to middle to highest, and the other way round.
    ways = (up_to, up_from, down_to, False), (down_from, down_to, up_from, True)
    return sum(on_all_cores(count_round, ways), count)


def _times_by_pair(timeline: Timeline, marked: Array) -> scipy.sparse.csr_array:
    """An entry for each transfer between marked nodes, in order of payer, payee and time."""
    graph = timeline.graph
    receipts = timeline.receipts.among(marked[graph.source] & marked[graph.target])
    columns = receipts.time, graph.source[receipts.edge], receipts.starts.astype(np.int32)
    # Turning columns into rows is a stable sort, and adds up no entries.
    return scipy.sparse.csc_array(columns, shape=(len(marked), len(marked))).tocsr()


def _spans(times: Array, bounds: Array, legs: Array) -> Array:
    return np.stack([times[bounds[legs]], times[bounds[legs + 1] - 1]], 1)


@kernel
def _count(
    below: Legs,
    above: Legs,
    closing: Legs,
    backward: bool,
    searched: Array,
    bounds: Array,
    times: Array,
    place: Array,
    hits: Array,
    count: Array,
) -> None:
    """A cycle's legs are one `below` its middle corner, one `above` it, and one `closing`, which is
    listed at its lowest corner. Money goes along them in that order, unless `backward`."""

    def ends_within(first: float, last: float, earliest: float, latest: float) -> bool:
        return ((earliest <= first) & (first <= latest)) | ((earliest <= last) & (last <= latest))

    def spans(first: float, last: float, earliest: float, latest: float) -> bool:
        return (first < earliest) & (earliest <= latest) & (latest < last)

    def paid_within(leg: int, earliest: float, latest: float) -> bool:
        start, stop = bounds[leg], bounds[leg + 1] - 1
        while start < stop:
            half = (start + stop) // 2
            start, stop = (half + 1, stop) if times[half] < earliest else (start, half)
        return bool(earliest <= times[start] <= latest)

    low_offsets, lows, low_legs, low_times = below
    high_offsets, highs, high_legs, high_times = above
    offsets, others, legs, leg_times = closing
    for middle in range(len(count)):
        start, stop = high_offsets[middle], high_offsets[middle + 1]
        if start == stop:
            continue
        for high in range(start, stop):
            place[highs[high]] = high + 1
        for low in range(low_offsets[middle], low_offsets[middle + 1]):
            prefetch(offsets, lows[min(low + 2 * _AHEAD, len(lows) - 1)])
            prefetch(others, offsets[lows[min(low + _AHEAD, len(lows) - 1)]])
            lowest, hit_count, found = lows[low], 0, 0
            if not searched[lowest]:
                continue
            for entry in range(offsets[lowest], offsets[lowest + 1]):
                hits[hit_count] = entry
                hit_count += place[others[entry]] > 0
            for hit in range(hit_count):
                entry = hits[hit]
                at = np.uint32(place[others[entry]] - 1)
                first_a, last_a, leg_a = low_times[low, 0], low_times[low, 1], low_legs[low]
                first_b, last_b = high_times[at, 0], high_times[at, 1]
                first_c, last_c, leg_c = leg_times[entry, 0], leg_times[entry, 1], legs[entry]
                if backward:
                    first_a, last_a, first_c, last_c = first_c, last_c, first_a, last_a
                    leg_a, leg_c = leg_c, leg_a
                # Some leg must be paid between the first time of the leg before it and the last
                # of the leg after. Its own first and last times mostly settle that.
                timed = (
                    ends_within(first_a, last_a, first_c, last_b)
                    | ends_within(first_b, last_b, first_a, last_c)
                    | ends_within(first_c, last_c, first_b, last_a)
                )
                if (not timed) & (
                    spans(first_a, last_a, first_c, last_b)
                    | spans(first_b, last_b, first_a, last_c)
                    | spans(first_c, last_c, first_b, last_a)
                ):
                    timed = (
                        paid_within(leg_a, first_c, last_b)
                        or paid_within(high_legs[at], first_a, last_c)
                        or paid_within(leg_c, first_b, last_a)
                    )
                count[others[entry]] += timed
                found += timed
            if found:
                count[lowest] += found
                count[middle] += found
        for high in range(start, stop):
            place[highs[high]] = 0
