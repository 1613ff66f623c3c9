"""Where a node lies along the graph's paths: depths, distances, rings, cores and peel chains."""

import numpy as np
import scipy.sparse

from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.walks import peel, rows_of, steps_from
from sinktrace.models.kernels import kernel

# The exact length of a long chain is one wallet's fingerprint, which a model would learn by heart.
LONGEST_WALK = 8
PEELING_ROUNDS = 64
LARGEST_RING = 64
DEEPEST_CORE = 8


def chain_depth(source: Array, target: Array, count: int) -> Array:
    """The longest path that ends at each of `count` nodes, along edges that form no cycle."""
    depth = np.zeros(count, np.uint8)
    _deepen(source.view(np.uint32), target.view(np.uint32), depth)
    return depth


@kernel
def _deepen(source: Array, target: Array, depth: Array) -> None:
    """No depth is ever too great, and after k passes each is right or at least k."""
    for _ in range(LONGEST_WALK):
        grew = False
        for edge in range(len(source)):
            reached = min(depth[source[edge]] + 1, LONGEST_WALK)
            grew |= reached > depth[target[edge]]
            depth[target[edge]] = max(depth[target[edge]], reached)
        if not grew:
            break


def distance_from_start(onward: scipy.sparse.csr_array, back: scipy.sparse.csr_array) -> Array:
    """The steps `onward` from the nearest node that has no way `back`."""
    starts = np.flatnonzero(np.diff(back.indptr) == 0)
    distance: Array = np.minimum(steps_from(starts, onward, LONGEST_WALK - 1), LONGEST_WALK)
    return distance


def coreness(adjacency: Adjacency) -> Array:
    degree = adjacency.others(adjacency.deals).astype(np.int32)
    core = np.full(len(degree), DEEPEST_CORE, np.uint8)
    for level in range(DEEPEST_CORE):
        core[peel(adjacency.deals, degree, core == DEEPEST_CORE, level, PEELING_ROUNDS)] = level
    return core


def measure_rings(ring: Array) -> dict[str, Array]:
    return {"ring_size": np.minimum(np.bincount(ring), LARGEST_RING)[ring]}


def measure_depths(adjacency: Adjacency, ring: Array) -> dict[str, Array]:
    pays, paid_by = adjacency.pays, adjacency.paid_by
    # Each ring is folded into one node, which leaves a graph in which longest paths exist.
    source, target = np.repeat(ring, np.diff(pays.indptr)), ring[pays.indices]
    between = source != target
    source, target = source[between], target[between]
    return {
        "depth_before": chain_depth(source, target, len(ring))[ring],
        "depth_after": chain_depth(target, source, len(ring))[ring],
        "origin_distance": distance_from_start(pays, paid_by),
        "end_distance": distance_from_start(paid_by, pays),
        "coreness": coreness(adjacency),
    }


def measure_peeling(adjacency: Adjacency) -> dict[str, Array]:
    """A link of a peel chain has one payer and one or two payees."""
    pays, paid_by = adjacency.pays, adjacency.paid_by
    payees = np.diff(pays.indptr)
    is_link = (np.diff(paid_by.indptr) == 1) & (payees >= 1) & (payees <= 2)
    links = np.flatnonzero(is_link)
    # Links that no first link leads to lie on or after a loop, which is a ring and no chain.
    first = links[~is_link[paid_by.indices[paid_by.indptr[links]]]]
    queue = np.empty(len(links), np.uint32)
    position, after = np.zeros((2, len(is_link)), np.int32)
    queue[: len(first)], position[first] = first, 1
    _follow_links(*rows_of(pays), is_link, queue, len(first), position, after)
    found = {"peel_length": position + after, "peel_position": position}
    return {name: np.minimum(each, LONGEST_WALK) for name, each in found.items()}


@kernel
def _follow_links(
    offsets: Array,
    payees: Array,
    is_link: Array,
    queue: Array,
    tail: int,
    position: Array,
    after: Array,
) -> None:
    """Down the chains for each link's position, and back up for the most links after it."""
    head = 0
    while head < tail:
        link = queue[head]
        for entry in range(offsets[link], offsets[link + 1]):
            if is_link[payees[entry]]:
                queue[tail], position[payees[entry]] = payees[entry], position[link] + 1
                tail += 1
        head += 1
    for at in range(tail - 1, -1, -1):
        link = queue[at]
        for entry in range(offsets[link], offsets[link + 1]):
            if is_link[payees[entry]]:
                after[link] = max(after[link], after[payees[entry]] + 1)
