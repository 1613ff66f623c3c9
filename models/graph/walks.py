"""Walks over a graph on the CPU: outward from some nodes, inward from its edge, and through its
rings and components."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from sinktrace.models.graph.core import Array, Graph
from sinktrace.models.kernels import kernel, prefetch

UNREACHED = 255
# How far down its queue a walk looks, to fetch the rows that it will come to.
_AHEAD = 8


def rows_of(matrix: scipy.sparse.csr_array) -> tuple[Array, Array]:
    """The offsets and nodes that kernels take. Numba checks only a signed index for its sign."""
    offsets, nodes = (each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices))
    return offsets.view(np.uint32), nodes.view(np.uint32)


def _queue(starts: Array, node_count: int) -> Array:
    queue = np.zeros(node_count + 2 * _AHEAD + 1, np.uint32)
    queue[: len(starts)] = starts
    return queue


def steps_from(starts: Array, onward: scipy.sparse.csr_array, most: int = UNREACHED) -> Array:
    """uint8: the fewest steps to each node, or UNREACHED if over `most`. Counted to 254."""
    steps = np.full(onward.shape[0], UNREACHED, np.uint8)
    steps[starts] = 0
    _spread(*rows_of(onward), _queue(starts, len(steps)), len(starts), most, steps)
    return steps


@kernel
def _spread(offsets: Array, nodes: Array, queue: Array, tail: int, most: int, steps: Array) -> None:
    head = 0
    while head < tail and steps[queue[head]] < most:
        prefetch(offsets, queue[head + 2 * _AHEAD])
        prefetch(nodes, offsets[queue[head + _AHEAD]])
        node = queue[head]
        step = min(steps[node] + 1, UNREACHED - 1)
        for entry in range(offsets[node], offsets[node + 1]):
            # Written in any case and kept if new, as a processor could not predict a branch.
            other = queue[tail] = nodes[entry]
            tail += steps[other] == UNREACHED
            steps[other] = min(steps[other], step)
        head += 1


def peel(
    deals: scipy.sparse.csr_array, degree: Array, left: Array, level: int, rounds: int
) -> Array:
    """The nodes of the mask `left` that fall away, in order, if each round takes those that have at
    most `level` counterparties left. `degree`, int32, holds those numbers and is brought down."""
    starts = np.flatnonzero(left & (degree <= level))
    queue = _queue(starts, len(degree))
    return queue[: _peel(*rows_of(deals), queue, len(starts), degree, level, rounds)]


@kernel
def _peel(
    offsets: Array, nodes: Array, queue: Array, tail: int, degree: Array, level: int, rounds: int
) -> int:
    head = 0
    while head < tail and rounds > 0:
        first, head, rounds = head, tail, rounds - 1
        for at in range(first, head):
            prefetch(offsets, queue[at + 2 * _AHEAD])
            prefetch(nodes, offsets[queue[at + _AHEAD]])
            for entry in range(offsets[queue[at]], offsets[queue[at] + 1]):
                other = queue[tail] = nodes[entry]
                degree[other] -= 1
                tail += degree[other] == level
    return head


def find_rings(pays: scipy.sparse.csr_array, paid_by: scipy.sparse.csr_array) -> Array:
    """Each node's strongly connected component, numbered from 0.

    The busiest node's is what it both reaches and is reached by. That is often most of the graph,
    and those two walks are several times as quick as the depth-first search that finds the others.
    """
    busiest = np.minimum(np.diff(pays.indptr), np.diff(paid_by.indptr)).argmax(keepdims=True)
    outside = np.maximum(steps_from(busiest, pays), steps_from(busiest, paid_by)) == UNREACHED
    rest, ring = np.flatnonzero(outside), np.zeros(len(outside), np.int32)
    if 2 * len(rest) > len(ring):
        ring[:] = connected_components(pays, connection="strong")[1]
    elif len(rest):
        ring[rest] = 1 + connected_components(pays[rest][:, rest], connection="strong")[1]
    return ring


def find_components(graph: Graph) -> Array:
    """Each node's component, whichever way edges point, numbered from 0 by their first nodes."""
    component = np.arange(graph.node_count, dtype=np.uint32)
    _unite(graph.source.astype(np.uint32), graph.target.astype(np.uint32), component)
    return component.view(np.int32)


@kernel
def _unite(source: Array, target: Array, parent: Array) -> None:
    """Rem's union-find. No node's parent comes after it, so one last pass can turn
    `parent` into the components' numbers."""
    for edge in range(len(source)):
        later = min(edge + 4 * _AHEAD, len(source) - 1)
        prefetch(parent, source[later])
        prefetch(parent, target[later])
        one, other = source[edge], target[edge]
        while parent[one] != parent[other]:
            if parent[one] < parent[other]:
                one, other = other, one
            above, parent[one] = parent[one], parent[other]
            one = above
    found = 0
    for node in range(len(parent)):
        is_first = parent[node] == node
        parent[node] = found if is_first else parent[parent[node]]
        found += is_first


def connected_to(graph: Graph, nodes: Array) -> Array:
    """The positions of all the nodes in a component with any of `nodes` (positions, or a mask)."""
    component = find_components(graph)
    return np.flatnonzero(np.isin(component, component[nodes]))
