"""What keeps training's time and memory in bounds on a large graph.

Only what a model learns from is ever sampled. Every held-out node is scored, so the calibration,
the threshold and the report's figures are of all of them.
"""

from collections.abc import Iterator

import numpy as np

from sinktrace.models.graph import ILLICIT, LICIT, Array, Graph

# In nodes and edges together. It is also the size of a large graph's shards.
LARGE = 1_000_000
# The labelled nodes of each class that are learned from. The trees' bound holds in any graph.
MOST_IN_TREES, MOST_IN_NETWORK, MOST_IN_CLUSTERS = 100_000, 20_000, 200_000
MOST_NEIGHBOURS = 10


def is_large(graph: Graph) -> bool:
    return graph.node_count + graph.edge_count > LARGE


def large_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + LARGE) for start in range(0, count, LARGE))


def drawn(count: int, most: int, seed: int) -> Array:
    """Up to `most` of `count` positions, ascending. Each is as likely as any other."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


def thinned(label: Array, most: int, seed: int) -> tuple[Array, Array]:
    """The positions of up to `most` labels of each class. And, by label, how many of its class
    each stands for."""
    kept, weight = [], np.ones(2)
    for each in (LICIT, ILLICIT):
        members = np.flatnonzero(label == each)
        kept.append(members[drawn(len(members), most, seed)])
        weight[each] = max(1, len(members) / most)
    return np.sort(np.concatenate(kept)), weight


def sampling_notes(graph: Graph, label: Array, has_trees: bool) -> list[str]:
    bounds = []
    if has_trees and max((label == each).sum() for each in (LICIT, ILLICIT)) > MOST_IN_TREES:
        bounds.append(f"{MOST_IN_TREES:,} for the accounts' trees")
    if is_large(graph):
        bounds += [f"{MOST_IN_NETWORK:,} for a network", f"{MOST_IN_CLUSTERS:,} for the clusters"]
    if not bounds:
        return []
    return [
        "The graph is large, so the model learned from a random sample of its labelled nodes. Of "
        f"each class that was at most {', '.join(bounds)}. The calibration and the validation "
        "figures are of every held-out node."
    ]
