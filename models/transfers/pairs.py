"""How often the two ends of each transfer dealt with each other."""

import numpy as np

from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.groups import stable_order
from sinktrace.models.kernels import kernel, prefetch

_AHEAD = 16


def pair_counts(graph: Graph) -> Array:
    """(edges, 2) float32: how many run between each one's ends in its direction, and the other
    way."""
    order = stable_order(np.minimum(graph.source, graph.target))
    found = np.empty((graph.edge_count, 2), np.float32)
    tally = np.zeros((graph.node_count, 2), np.int32)
    _count(graph.source.take(order), graph.target.take(order), order, tally, found)
    return found


@kernel
def _count(source: Array, target: Array, edge: Array, tally: Array, found: Array) -> None:
    """The edges come by their lower end. For one such end at a time, `tally` counts under each
    higher end the edges up to it, and those down from it."""
    stop = 0
    while stop < len(edge):
        start, lower = stop, min(source[stop], target[stop])
        while stop < len(edge) and min(source[stop], target[stop]) == lower:
            coming = min(stop + _AHEAD, len(edge) - 1)
            prefetch(tally, 2 * max(source[coming], target[coming]))
            prefetch(found, 2 * edge[coming])
            tally[max(source[stop], target[stop]), np.intp(source[stop] > target[stop])] += 1
            stop += 1
        for at in range(start, stop):
            higher = max(source[at], target[at])
            found[edge[at], 0] = tally[higher, np.intp(source[at] > target[at])]
            found[edge[at], 1] = tally[higher, np.intp(source[at] < target[at])]
        for at in range(start, stop):
            higher = max(source[at], target[at])
            tally[higher, 0] = tally[higher, 1] = 0
