"""Counting a graph's undirected triangles, with or without those inside its dense core."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.core import Array
from sinktrace.models.graph.walks import peel, rows_of
from sinktrace.models.kernels import kernel, prefetch

# The dense core is the largest set of nodes in which each deals with this many others of the set.
# Stored models' measures rest on this number.
DENSE_CORE = 256
_AHEAD = 8


@dataclass(frozen=True)
class Triangles:
    """A triangle is found from its corner of lowest `rank`, if that rank is below `limit`.

    That costs the square of the corner's number of counterparties of higher rank. The dense core
    ranks last, and any other node has fewer than DENSE_CORE of those. So with the core past the
    limit, a pair of counterparties costs fewer than DENSE_CORE steps.

    rank   (n,) int32
    count  (n,) int64, the triangles at each node
    """

    rank: Array
    limit: int
    count: Array

    @classmethod
    def of(cls, adjacency: Adjacency, bounded: bool) -> Self:
        """If `bounded`, a triangle with all three corners in the dense core is left out."""
        size, (offsets, nodes) = adjacency.node_count, rows_of(adjacency.deals)
        rank, outside_core = _rank(adjacency)
        limit = outside_core if bounded else size
        up, down = (
            (np.zeros(size + 1, np.uint32), np.zeros(len(nodes) // 2 + 2 * _AHEAD + 1, np.uint32))
            for _ in range(2)
        )
        _orient(offsets, nodes, rank, limit, *up, *down)
        count, most = np.zeros(size, np.int64), np.diff(up[0]).max(initial=0)
        _count(*up, *down, np.zeros(size, np.uint16), np.zeros(most + 1, np.int64), count)
        return cls(rank, limit, count)


def _rank(adjacency: Adjacency) -> tuple[Array, int]:
    """The ranks, and how many nodes are outside the core. First come those with too few
    counterparties for it, fewest first, then the others as they are peeled off it."""
    degree = adjacency.others(adjacency.deals)
    order = np.minimum(degree, DENSE_CORE).astype(np.uint16).argsort(kind="stable")
    busy = order[np.count_nonzero(degree < DENSE_CORE) :]
    in_core = np.full(len(busy), len(busy) > DENSE_CORE)
    if in_core.any():
        among = adjacency.deals[busy][:, busy]
        left = np.diff(among.indptr).astype(np.int32) - adjacency.pays_itself[busy]
        peeled = peel(among, left, in_core, DENSE_CORE - 1, len(busy))
        in_core[peeled] = False
        core = busy[in_core]
        busy[:] = np.concatenate([busy[peeled], core[left[in_core].argsort()]])
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    return rank, len(order) - int(in_core.sum())


@kernel
def _orient(
    offsets: Array,
    nodes: Array,
    rank: Array,
    limit: int,
    up_offsets: Array,
    up: Array,
    down_offsets: Array,
    down: Array,
) -> None:
    """Splits each row into the nodes of higher rank, and those of lower rank below the limit."""
    ups = downs = 0
    for node in range(len(rank)):
        own = rank[node]
        for entry in range(offsets[node], offsets[node + 1]):
            prefetch(rank, nodes[min(entry + 4 * _AHEAD, len(nodes) - 1)])
            other = up[ups] = down[downs] = nodes[entry]
            ups += rank[other] > own
            downs += rank[other] < min(own, limit)
        up_offsets[node + 1], down_offsets[node + 1] = ups, downs


@kernel
def _count(
    up_offsets: Array,
    up: Array,
    down_offsets: Array,
    down: Array,
    place: Array,
    tally: Array,
    count: Array,
) -> None:
    """`place` numbers the nodes above the middle corner from 1, and `tally` counts by that number.
    They are fewer than 2**16, as each has at least as many counterparties as they number."""
    for middle in range(len(count)):
        first, stop = up_offsets[middle], up_offsets[middle + 1]
        if first == stop:
            continue
        for entry in range(first, stop):
            place[up[entry]] = entry - first + 1
        for below in range(down_offsets[middle], down_offsets[middle + 1]):
            prefetch(up_offsets, down[below + 2 * _AHEAD])
            prefetch(up, up_offsets[down[below + _AHEAD]])
            lowest, found = down[below], 0
            for entry in range(up_offsets[lowest], up_offsets[lowest + 1]):
                found += place[up[entry]] > 0
            if found:
                count[lowest] += found
                count[middle] += found
                for entry in range(up_offsets[lowest], up_offsets[lowest + 1]):
                    tally[place[up[entry]]] += 1
        for entry in range(first, stop):
            highest = up[entry]
            if tally[place[highest]]:
                count[highest] += tally[place[highest]]
            tally[place[highest]] = place[highest] = 0
