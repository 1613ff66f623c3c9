from collections import Counter

import networkx as nx
import pytest
import torch

from tests.graphs import (
    graph_of,
    measure_of,
    measured,
    random_graph,
    without_loops,
)


@pytest.mark.parametrize("seed", range(6))
def test_motifs_match_a_plain_count(seed):
    graph = random_graph(seed, nodes=22, edges=70 + 10 * seed)
    oracle, found = without_loops(graph), measured(graph)
    cycles = Counter(
        (len(cycle), node) for cycle in nx.simple_cycles(oracle, length_bound=4) for node in cycle
    )
    routes = [(u, x, w) for u in oracle for x in oracle[u] for w in oracle[x] if w != u]
    width = Counter((u, w) for u, _, w in routes)
    served = Counter(x for u, x, w in routes if width[u, w] >= 3)

    for length, name in ((2, "round_trips"), (3, "cycles_3"), (4, "cycles_4")):
        assert found[name].tolist() == [cycles[length, node] for node in oracle]
    assert found["scatter"].tolist() == [max(width[u, w] for w in oracle) for u in oracle]
    assert found["gather"].tolist() == [max(width[u, w] for u in oracle) for w in oracle]
    assert found["scattered_via"].tolist() == [served[node] for node in oracle]


def test_paths_through_an_exchange_are_not_followed():
    deposits = [(f"in{i}", "exchange") for i in range(20)]
    graph = graph_of(*deposits, *(("exchange", f"out{i}") for i in range(20)))

    assert measure_of(graph, "reach_out", "in0") == 0


@pytest.mark.parametrize("seed", range(4))
def test_motifs_of_a_few_nodes_are_those_of_the_whole_count(seed):
    graph = random_graph(seed, nodes=40, edges=260)
    nodes, everyone = torch.tensor([30, 2, 17]), measured(graph)

    for name, counts in measured(graph).motifs_of(nodes).items():
        assert counts.tolist() == everyone[name][nodes].tolist()
