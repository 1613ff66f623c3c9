from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from sinktrace.models.measures import pagerank
from tests.graphs import as_networkx, graph_of, measured, random_graph, side_by_side

RING = [(f"r{i}", f"r{(i + 1) % 3}") for i in range(3)]


def every_round(graph):
    source, target = np.array(as_networkx(graph).edges).T
    share = 0.85 / np.bincount(source)[source]
    passing = scipy.sparse.csr_array((share, (target, source)), shape=(graph.node_count,) * 2)
    arriving = total = np.ones(graph.node_count)
    for _ in range(104):
        arriving = passing @ arriving
        total = total + arriving
    return total


@pytest.mark.parametrize("ring_is", ["apart", "downstream", "upstream"])
def test_summing_a_steady_series_gives_what_every_round_does(ring_is, monkeypatch):
    """What goes round a ring never shrinks at a steady rate, nor does what lies downstream."""
    rates, steady_rate = [], pagerank._steady_rate
    monkeypatch.setattr(pagerank, "FEWEST_FOR_SERIES", 100)
    monkeypatch.setattr(
        pagerank, "_steady_rate", lambda *given: rates.append(steady_rate(*given)) or rates[-1]
    )
    crowd = replace(random_graph(0, 500, 4000), amount=None, time=None)
    crowd.target[20:60] = 499
    graph = side_by_side(crowd, graph_of(*RING, ("feeder", "r0")))
    if ring_is != "apart":
        graph.source[0], graph.target[0] = (7, 500) if ring_is == "downstream" else (500, 7)
    adjacency = measured(graph).adjacency

    found = pagerank.pagerank_mass(adjacency.payers, adjacency.payees)

    np.testing.assert_allclose(found, every_round(graph), rtol=1e-10)
    assert any(rates) == (ring_is != "upstream")
