import networkx as nx
import numpy as np
import pytest

from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.walks import connected_to, find_components, find_rings
from tests.graphs import CPU, as_networkx, random_graph


@pytest.mark.parametrize("seed", range(4))
def test_connected_nodes_match_networkx_by_position_or_mask(seed):
    graph, nodes = random_graph(seed, edges=28), np.array([0, 7, 39])
    oracle = as_networkx(graph).to_undirected()
    expected = sorted(set().union(*(nx.node_connected_component(oracle, n) for n in nodes)))

    assert connected_to(graph, nodes).tolist() == expected
    assert connected_to(graph, np.isin(np.arange(40), nodes)).tolist() == expected


@pytest.mark.parametrize("edges", [20, 150, 300, 500, 1500])
def test_components_and_rings_match_networkx(edges):
    graph = random_graph(edges, 300, edges)
    oracle, adjacency = as_networkx(graph), Adjacency(graph, CPU)

    def members(number):
        return [set(np.flatnonzero(number == each)) for each in range(number.max() + 1)]

    rings = members(find_rings(adjacency.pays, adjacency.paid_by))

    assert members(find_components(graph)) == sorted(
        nx.weakly_connected_components(oracle), key=min
    )
    assert sorted(rings, key=min) == sorted(nx.strongly_connected_components(oracle), key=min)
