import networkx as nx
import numpy as np
import pytest

from sinktrace.models.measures.structure import log_structure, pagerank_total
from tests.graphs import as_networkx, measured, random_graph


@pytest.mark.parametrize("seed", range(12))
def test_the_five_features_match_networkx(seed):
    graph = random_graph(seed, edges=30 + 25 * seed)
    oracle = as_networkx(graph)
    payers = np.array([degree for _, degree in oracle.in_degree()])
    payees = np.array([degree for _, degree in oracle.out_degree()])
    rank = np.array(list(nx.pagerank(oracle, tol=1e-14, max_iter=1000).values()))
    clustering = list(nx.clustering(oracle.to_undirected()).values())
    logged = np.log1p([payers, payees, 1000 * rank, payers / (payees + 1)])

    structure = measured(graph).structure_of()
    found = log_structure(structure, pagerank_total(structure))

    np.testing.assert_allclose(found, np.insert(logged, 3, clustering, axis=0).T, atol=1e-6)
