"""What keeps training's time and memory in bounds on a large graph.

Only what a model learns from is ever sampled. Every held-out node is scored, so the calibration,
the threshold and the report's figures are of all of them.
"""

import math
from collections.abc import Iterator

import numpy as np

from sinktrace.models.graph import ILLICIT, LICIT, Array, Graph

# In nodes and edges together. It is also the size of a large graph's shards.
LARGE = 1_000_000
# The labelled nodes of each class that are learned from. The trees' bound holds in any graph.
MOST_IN_TREES, MOST_IN_NETWORK, MOST_IN_CLUSTERS = 100_000, 20_000, 200_000
FEWEST_OF_A_FOLD = 30
MOST_NEIGHBOURS = 10


def is_large(graph: Graph) -> bool:
    return graph.node_count + graph.edge_count > LARGE


def large_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + LARGE) for start in range(0, count, LARGE))


def drawn(count: int, most: int, seed: int) -> Array:
    """Up to `most` of `count` positions, ascending. Each is as likely as any other."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


def thinned(label: Array, most: int, seed: int, fold: Array | None = None) -> tuple[Array, Array]:
    """The positions of up to about `most` labels of each class, ascending, and how many each
    stands for. Every fold has its share of a class, and a short period is not left without."""
    weight = np.zeros(len(label))
    for each in (LICIT, ILLICIT):
        members = np.flatnonzero(label == each)
        folds = np.zeros(len(members)) if fold is None else fold[members]
        for own in (members[folds == number] for number in np.unique(folds)):
            share = max(math.ceil(most * len(own) / len(members)), FEWEST_OF_A_FOLD)
            kept = own[drawn(len(own), share, seed)]
            weight[kept] = len(own) / len(kept)
    kept = np.flatnonzero(weight)
    return kept, weight[kept]


def sampling_notes(graph: Graph, label: Array, has_trees: bool) -> list[str]:
    """Names only the bounds that left a label out."""
    bounds = {"the accounts' trees": MOST_IN_TREES} if has_trees else {}
    if is_large(graph):
        bounds |= {"a network": MOST_IN_NETWORK, "the clusters": MOST_IN_CLUSTERS}
    labelled = max((label == each).sum() for each in (LICIT, ILLICIT))
    if met := [f"{most:,} for {learner}" for learner, most in bounds.items() if labelled > most]:
        how = (
            "the model learned from a random sample of its labelled nodes. Of each class that was "
            f"up to about {', '.join(met)}"
        )
    elif is_large(graph):
        how = "the clusters and a network were fitted with random samples of nodes and neighbours"
    else:
        return []
    return [
        f"The graph is large, so {how}. The calibration and the validation figures are of every "
        "held-out node."
    ]
