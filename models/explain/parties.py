"""Which counterparties are behind a neighbourhood's value, and a node's key counterparties.

`rank` gives each of the view's nodes its place, from the best. Ties fall by rank, so that the order
of rows cannot decide.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sinktrace.models.explain.factors import Figure
from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Relation
from sinktrace.models.graph.blocks import cost_blocks
from sinktrace.models.kernels import kernel
from sinktrace.models.measures.neighbourhood import Path
from sinktrace.models.measures.table import View

MOST_NEIGHBOURS = 5
NAMED_FOR_A_MEAN = 3
ENTRIES_PER_BLOCK = 1 << 22


class Behind(NamedTuple):
    """`parties` are `node, value, via`, the most extreme first. One that is two steps away is
    reached `via` a counterparty. One step away there are `total`, and `known` have a value."""

    parties: list[tuple[int, float, int | None]]
    total: int
    known: int


def _first_of_each(
    row: Array, key: Array, party: Array, via: Array, rank: Array, counts: Array
) -> Array:
    """The first `counts[r]` entries of each row r, by `key` and then by the ranks of `party` and
    `via`. `row` ascends."""
    whole = (np.ascontiguousarray(each, np.int64) for each in (row, party, via, rank, counts))
    return _pick_first(np.ascontiguousarray(key, np.float32), *whole)


@kernel
def _pick_first(
    key: Array, row: Array, party: Array, via: Array, rank: Array, counts: Array
) -> Array:
    """A hub has a million entries, so each row keeps its first few as they come, with no sort."""

    def precedes(one: int, other: int) -> bool:
        if key[one] != key[other]:
            return bool(key[one] < key[other])
        if party[one] != party[other]:
            return bool(rank[party[one]] < rank[party[other]])
        return bool(rank[via[one]] < rank[via[other]])

    first, start, stop = np.empty(counts.sum(), np.int64), 0, 0
    for entry in range(len(row)):
        if entry and row[entry] != row[entry - 1]:
            start = stop
        if stop - start < counts[row[entry]]:
            stop += 1
        elif not precedes(entry, first[stop - 1]):
            continue
        at = stop - 1
        while at > start and precedes(entry, first[at - 1]):
            first[at] = first[at - 1]
            at -= 1
        first[at] = entry
    return first[:stop]


def _entries(view: View, relation: Relation, nodes: Array) -> tuple[Array, Array]:
    """Each neighbour's row in `nodes`, and the neighbour."""
    found = view.adjacency[relation].take(view.adjacency.tensor(nodes))
    return found.owners.cpu().numpy(), found.nodes.cpu().numpy()


def _cells(view: View, nodes: Array, measures: Array) -> Array:
    return view.cells(*map(view.adjacency.tensor, (nodes, measures))).cpu().numpy()


def _extremity(values: Array, low: Array) -> Array:
    """Sorts the most extreme first, and the unknown last."""
    key: Array = np.fmin(np.where(low, values, -values), np.inf)
    return key


def _most_extreme(view: View, relation: Relation, asked: Array, rank: Array) -> Array:
    """For each column of `node, measure, low`, that node's neighbour. Each node has one.

    Many nodes ask about the same hub, so each question is answered once.
    """
    shape = view.node_count, len(view.measures), 2
    distinct, repeat = np.unique(np.ravel_multi_index(tuple(asked), shape), return_inverse=True)
    nodes, measures, low = np.unravel_index(distinct, shape)
    found = np.empty(len(nodes), np.int64)
    degree = view.adjacency[relation].degree[view.adjacency.tensor(nodes)]
    for block in cost_blocks(degree, ENTRIES_PER_BLOCK):
        row, other = _entries(view, relation, nodes[block])
        key = _extremity(_cells(view, other, measures[block][row]), low[block][row])
        one_each = np.ones(block.stop - block.start)
        found[block] = other[_first_of_each(row, key, other, other, rank, one_each)]
    neighbours: Array = found[repeat]
    return neighbours


def _along(view: View, path: Path, asked: Array, most: Array, rank: Array) -> list[Behind]:
    """`asked` has the columns `node, measure, low`."""
    nodes, measures, low = asked
    row, party = _entries(view, path[0], nodes)
    count, via = np.bincount(row, minlength=len(nodes)), party
    if path[1:]:
        leads_on = view.adjacency[path[1]].degree[view.adjacency.tensor(via)].cpu().numpy() > 0
        row, via = row[leads_on], via[leads_on]
        party = _most_extreme(view, path[1], np.stack([via, measures[row], low[row]]), rank)
    value = _cells(view, party, measures[row])
    known = np.bincount(row[~np.isnan(value)], minlength=len(nodes))
    key = _extremity(value, low[row])
    first = _first_of_each(row, key, party, via, rank, np.clip(known, 1, most))
    found = list(map(Behind, ([] for _ in nodes), count.tolist(), known.tolist()))
    vias = via[first].tolist() if path[1:] else [None] * len(first)
    named = zip(party[first].tolist(), value[first].tolist(), vias, strict=True)
    for at, each in zip(row[first].tolist(), named, strict=True):
        found[at].parties.append(each)
    return found


def parties_behind(
    view: View, figures: Sequence[tuple[int, int, Figure]], rank: Array
) -> list[Behind]:
    """For each `node, measure, figure`, those who pull that figure the most."""
    by_path = defaultdict(list)
    for place, (node, measure, (scope, value, typical)) in enumerate(figures):
        is_mean = scope.statistic == "mean"
        low = value < typical if is_mean else scope.statistic == "min"
        most = NAMED_FOR_A_MEAN if is_mean and not scope.path[1:] else 1
        by_path[scope.path].append((place, most, node, measure, low))
    found: dict[int, Behind] = {}
    for path, members in by_path.items():
        table = np.array(members, np.int64).T
        behind = _along(view, path, table[2:], table[1], rank)
        found.update(zip(table[0].tolist(), behind, strict=True))
    return [found[place] for place in range(len(figures))]


def key_counterparties(
    view: View, nodes: Array, reasons: Sequence[Sequence[Mapping[str, Any]]], rank: Array
) -> list[list[int]]:
    """The carriers of each node's reasons that raise its score, then its highest-scoring others."""
    carried: list[dict[int, float]] = [defaultdict(float) for _ in nodes]
    for weights, own in zip(carried, reasons, strict=True):
        for reason in own:
            if reason["carrier"] is not None and reason["weight"] > 0:
                weights[reason["carrier"]] += reason["weight"]
    row, other = _entries(view, "counterparties", nodes)
    counts = np.full(len(nodes), MOST_NEIGHBOURS + 1)
    first = _first_of_each(row, np.zeros(len(row), np.float32), other, other, rank, counts)
    for at, counterparty in zip(row[first].tolist(), other[first].tolist(), strict=True):
        carried[at].setdefault(counterparty, 0.0)
    rank_of = rank.item
    return [
        sorted(weights.keys() - {node}, key=lambda n: (-weights[n], rank_of(n)))[:MOST_NEIGHBOURS]
        for node, weights in zip(nodes.tolist(), carried, strict=True)
    ]
