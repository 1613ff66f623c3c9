"""Which pairs of nodes belong to one scheme. Needs no PyTorch.

Groups grow along suspicious transfers, the strongest first. Any such transfer can add an account
to a group, but it takes more to make one group of two.
"""

import numpy as np
import pyarrow as pa

from sinktrace.models.cases.hubs import busy_nodes_and_hubs, is_stray_deposit, without_services
from sinktrace.models.cases.suspicion import Suspicion
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.components import components_of
from sinktrace.models.graph.groups import run_starts
from sinktrace.models.kernels import kernel

# Two groups of this size are joined only by a link with this share of the weaker one's strength.
SCHEME_SIZE, BRIDGE_SHARE = 3, 0.6
# A model that suspects everything gets only its strongest links: so many, or one for ten nodes.
MOST_LINKS, NODES_PER_LINK = 20_000, 10


def find_links(graph: Graph, suspicion: Suspicion) -> pa.Table:
    """`source, target`: the ids of each pair in one group that has a suspicious transfer."""
    edges, scores = suspicion.suspicious(graph)
    busy, hubs = busy_nodes_and_hubs(graph, edges)
    ends = np.stack([graph.source[edges], graph.target[edges]])
    kept = ~hubs[ends].any(0)
    most = max(MOST_LINKS, graph.node_count // NODES_PER_LINK)
    ends, scores = _strongest(ends[:, kept], scores[:, kept], most)
    nodes, places = np.unique(ends.ravel(), return_inverse=True)
    source, target = places.reshape(ends.shape)
    joining = _joining(source, target, scores, busy[ends].any(0))
    group = components_of(len(nodes), source[joining], target[joining])
    within = np.flatnonzero(group[source] == group[target])
    within = within[without_services(len(nodes), source[within], target[within])]
    within = within[~is_stray_deposit(graph, *ends[:, within])]
    return pa.table([graph.ids.take(end[within]) for end in ends], ["source", "target"])


def _strongest(ends: Array, scores: Array, most: int) -> tuple[Array, Array]:
    """One transfer for each payer and payee, and no more than `most`."""
    pair = ends[0].astype(np.int64) << 32 | ends[1]
    order = np.argsort(pair)
    group, best = run_starts(pair[order]).cumsum() - 1, order
    for strength in scores if len(order) else ():
        own = strength[best]
        is_best = own == np.maximum.reduceat(own, np.flatnonzero(run_starts(group)))[group]
        group, best = group[is_best], best[is_best]
    best = best[run_starts(group)]
    if len(best) > most:
        strength = scores[0, best]
        best = best[strength > np.partition(strength, -most - 1)[-most - 1]]
    return ends[:, best], scores[:, best]


def _joining(source: Array, target: Array, scores: Array, is_busy: Array) -> Array:
    """The positions of the links that join. A busy node's come last, when the schemes are whole."""
    order = np.lexsort((-scores[1], -scores[0], is_busy))
    starts = np.flatnonzero(run_starts(is_busy[order], *scores[:, order]))
    count = max(source.max(initial=0), target.max(initial=0)) + 1
    links = source[order], target[order], scores[0, order].astype(float), is_busy[order]
    found: Array = order[_grow(count, np.append(starts, len(order)), *links)]
    return found


@kernel
def _root(parent: Array, node: int) -> int:
    while node != parent[node]:
        node = parent[node]
    return node


@kernel
def _grow(
    count: int, bounds: Array, source: Array, target: Array, strength: Array, is_busy: Array
) -> Array:
    """A union-find, which marks the links that it takes. Those between two `bounds` tie.

    `total` is the strength of the `size - 1` links that made a group.
    """
    parent, size, total = np.arange(count), np.ones(count, np.int64), np.zeros(count)
    joins = np.zeros(len(source), np.bool_)
    for tie in range(len(bounds) - 1):
        # Links that tie are judged together, so that ids and the order of rows decide nothing.
        for at in range(bounds[tie], bounds[tie + 1]):
            one, other = _root(parent, source[at]), _root(parent, target[at])
            if min(size[one], size[other]) < SCHEME_SIZE:
                joins[at] = True
            elif not is_busy[at]:
                weaker = min(total[one] / (size[one] - 1), total[other] / (size[other] - 1))
                joins[at] = strength[at] >= BRIDGE_SHARE * weaker
        for at in range(bounds[tie], bounds[tie + 1]):
            small, large = _root(parent, source[at]), _root(parent, target[at])
            if size[small] > size[large]:
                small, large = large, small
            if joins[at] and small != large:
                parent[small] = large
                size[large] += size[small]
                total[large] += total[small] + strength[at]
    return joins
