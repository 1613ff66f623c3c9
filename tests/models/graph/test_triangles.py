from collections import Counter
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np
import pytest

from sinktrace.models.explain.terms import terms_of
from sinktrace.models.graph import triangles
from sinktrace.models.graph.adjacency import Adjacency
from tests.graphs import CPU, disguised, graph_of, measured, random_graph, without_loops


def cycles_in_order(graph):
    """Each as the set of its legs."""
    times = {pair: [] for pair in permutations(range(graph.node_count), 2)}
    for source, target, time in zip(graph.source, graph.target, graph.time, strict=True):
        times.get((source, target), []).append(time)
    return {
        frozenset(pairwise((a, b, c, a)))
        for a, b, c in permutations(range(graph.node_count), 3)
        if any(x <= y <= z for x, y, z in product(times[a, b], times[b, c], times[c, a]))
    }


@pytest.mark.parametrize(
    ("seed", "nodes", "edges"), [(0, 13, 70), (1, 13, 70), (2, 13, 200), (3, 9, 120), (4, 30, 900)]
)
def test_timed_cycles_match_a_plain_search(seed, nodes, edges):
    graph = random_graph(seed, nodes, edges)
    expected = Counter(source for cycle in cycles_in_order(graph) for source, _ in cycle)

    assert expected
    for name in ("timed_cycles", "bounded_timed_cycles"):
        assert measured(graph)[name].tolist() == [expected[node] for node in range(nodes)]


@pytest.mark.parametrize("parties", list(map("".join, permutations("abc"))))
@pytest.mark.parametrize(("between", "expected"), [(2.5, 0), (3, 1), (5, 1), (5.5, 0)])
def test_a_payment_between_a_pairs_first_and_last_can_complete_a_cycle(parties, between, expected):
    a, b, c = parties
    legs = [(a, b, 1, 3), *((b, c, 1, time) for time in (0, 1, between, 8, 9)), (c, a, 1, 5)]

    for seed in range(3):
        graph = disguised(graph_of(*legs), seed)[0]
        assert measured(graph)["timed_cycles"].tolist() == [expected] * 3


@pytest.mark.parametrize("seed", range(4))
def test_bounded_measures_leave_out_just_the_triangles_inside_a_dense_core(seed, monkeypatch):
    monkeypatch.setattr(triangles, "DENSE_CORE", 7)
    graph = random_graph(seed, 33, 260)
    graph.source[:130], graph.target[:130] = graph.source[:130] % 12, graph.target[:130] % 12
    oracle = without_loops(graph).to_undirected()
    core = nx.k_core(oracle, 7)
    count = Counter(nx.triangles(oracle))
    count.subtract(nx.triangles(core))
    share = [count[node] / max(degree * (degree - 1) / 2, 1) for node, degree in oracle.degree]
    cycles = [{source for source, _ in cycle} for cycle in cycles_in_order(graph)]
    timed = Counter(node for cycle in cycles if not cycle <= set(core) for node in cycle)
    moved, old = disguised(graph, seed)
    found = measured(moved)

    assert 0 < len(core) < sum(degree >= 7 for _, degree in oracle.degree)
    assert found["bounded_clustering"].tolist() == pytest.approx([share[node] for node in old])
    assert found["bounded_timed_cycles"].tolist() == [timed[node] for node in old]
    assert found["clustering"].tolist() == pytest.approx([nx.clustering(oracle, n) for n in old])
    assert found["timed_cycles"].tolist() == [sum(n in each for each in cycles) for n in old]


@pytest.mark.parametrize(("banks", "expected"), [(256, 1), (257, 0)])
def test_a_dense_core_begins_where_its_term_says(banks, expected):
    found = measured(graph_of(*combinations(range(banks), 2)))
    terms = dict(terms_of([{"factor": "own:bounded_clustering"}]))

    assert set(found["bounded_clustering"].tolist()) == {expected}
    assert set(found["clustering"].tolist()) == {1}
    assert "at least 256 of the others" in terms["Dense core"]


@pytest.mark.parametrize("seed", range(3))
def test_no_searched_corner_has_as_many_above_it_as_make_a_dense_core(seed, monkeypatch):
    monkeypatch.setattr(triangles, "DENSE_CORE", 8)
    graph = random_graph(seed, 200, 1300)
    graph.target[:300] = 0
    oracle = without_loops(graph).to_undirected()

    found = triangles.Triangles.of(Adjacency(graph, CPU), bounded=True)

    searched = np.flatnonzero(found.rank < found.limit)
    above = [sum(found.rank[list(oracle[node])] > found.rank[node]) for node in searched]
    assert max(above) == 7
