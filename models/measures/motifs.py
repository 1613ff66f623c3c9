"""Small shapes around a node: round trips, short cycles and scatter-gather."""

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.walks import rows_of
from sinktrace.models.kernels import kernel, prefetch

# Paths are followed through a node only while payers x payees <= this x (payers + payees).
# That leaves out exchanges and other hubs, and keeps the work linear in the edges.
PATHS_PER_EDGE = 8
SCATTER_WIDTH = 3

_COUNTED = ("reach_out", "reach_in", "scatter", "gather", "cycles_3", "cycles_4")
# The columns of a start's hash table: a node plus 1, and the paths to it and from it.
_KEY, _OUT, _BACK = 0, 1, 2
_SLOTS_PER_END = 8
_GOLDEN_RATIO = 0x9E3779B1
_AHEAD = 8


def measure_motifs(adjacency: Adjacency, nodes: Array | None = None) -> dict[str, Array]:
    """With `nodes`, only their counts are right."""
    count, pays, paid_by = adjacency.node_count, adjacency.pays, adjacency.paid_by
    starts = np.arange(count, dtype=np.uint32)
    if nodes is not None:
        # The routes that a node serves are found from their starts, which are its payers.
        starts = np.union1d(nodes, paid_by[nodes].indices).astype(np.uint32)
    payees, payers = (adjacency.others(each).astype(np.int64) for each in (pays, paid_by))
    passable = payers * payees <= PATHS_PER_EDGE * (payers + payees)
    round_trips = payers + payees - adjacency.others(adjacency.deals)
    del payers, payees

    found, served = np.zeros((len(_COUNTED), count), np.float32), np.zeros(count, np.int64)
    # Room for the worst start. The system gives memory only to the part that is used.
    ends, middles = np.empty((2, 2 * pays.nnz + count + 1), np.uint32)
    table = np.zeros((2 << count.bit_length(), 3), np.uint32)
    rows = *rows_of(pays), *rows_of(paid_by)
    _count(starts, *rows, passable, round_trips, ends, middles, table, found, served)
    named = dict(zip(_COUNTED, found, strict=True))
    return named | {"scattered_via": served, "round_trips": round_trips}


@kernel
def _count(
    starts: Array,
    out_offsets: Array,
    payees: Array,
    back_offsets: Array,
    payers: Array,
    passable: Array,
    round_trips: Array,
    ends: Array,
    middles: Array,
    table: Array,
    found: Array,
    served: Array,
) -> None:
    """For each start, lists the `ends` of its two-step paths out, then of those back, and then its
    payers. They are counted in just enough of the `table`, which thus stays in the cache."""

    def list_paths(start: int, offsets: Array, nodes: Array, listed: int) -> int:
        last = len(nodes) - 1
        for entry in range(offsets[start], offsets[start + 1]):
            later = nodes[min(entry + 2 * _AHEAD, last)]
            prefetch(offsets, later)
            prefetch(passable, later)
            prefetch(nodes, offsets[nodes[min(entry + _AHEAD, last)]])
            middle = nodes[entry]
            if passable[middle] and middle != start:
                for onward in range(offsets[middle], offsets[middle + 1]):
                    end = nodes[onward]
                    ends[listed], middles[listed] = end, middle
                    listed += (end != start) & (end != middle)
        return listed

    for start in starts:
        outs = list_paths(start, out_offsets, payees, 0)
        paths = listed = list_paths(start, back_offsets, payers, outs)
        for entry in range(back_offsets[start], back_offsets[start + 1]):
            ends[listed] = payers[entry]
            listed += 1

        # From here on, `ends` holds each one's slot in the table.
        bits = 1
        while 1 << bits < min(_SLOTS_PER_END * listed, len(table)):
            bits += 1
        for at in range(listed):
            key = ends[at] + 1
            slot = (key * _GOLDEN_RATIO & 0xFFFFFFFF) >> (32 - bits)
            while (table[slot, _KEY] != 0) & (table[slot, _KEY] != key):
                slot = (slot + 1) & ((1 << bits) - 1)
            table[slot, _KEY], ends[at] = key, slot

        reach_out = reach_in = scatter = gather = cycles_3 = cycles_4 = 0
        for at in range(outs):
            routes = table[ends[at], _OUT] = table[ends[at], _OUT] + 1
            reach_out, scatter = reach_out + (routes == 1), max(scatter, routes)
        for at in range(outs, paths):
            routes = table[ends[at], _BACK] = table[ends[at], _BACK] + 1
            reach_in, gather = reach_in + (routes == 1), max(gather, routes)
            cycles_4 += table[ends[at], _OUT]
        for at in range(paths, listed):
            cycles_3 += table[ends[at], _OUT]
        if scatter >= SCATTER_WIDTH:
            for at in range(outs):
                if table[ends[at], _OUT] >= SCATTER_WIDTH:
                    served[middles[at]] += 1
        for at in range(listed):
            table[ends[at], _KEY] = table[ends[at], _OUT] = table[ends[at], _BACK] = 0

        if round_trips[start]:
            # A walk that goes and returns by the same partner is no cycle. Both rows ascend.
            back, last = back_offsets[start] + 0, back_offsets[start + 1] - 1
            for entry in range(out_offsets[start], out_offsets[start + 1]):
                partner = payees[entry]
                while back < last and payers[back] < partner:
                    back += 1
                if payers[back] == partner and partner != start and passable[partner]:
                    cycles_4 -= round_trips[partner] - 1

        found[0, start], found[1, start], found[2, start] = reach_out, reach_in, scatter
        found[3, start], found[4, start], found[5, start] = gather, cycles_3, cycles_4
