import numpy as np
import pytest
import torch

from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.neighbours.means import by_sparse_product, mean_of
from tests.graphs import CPU, random_graph


@pytest.mark.parametrize("mean", [mean_of, by_sparse_product])
def test_the_cpus_loop_and_the_gpus_product_give_the_payers_means(mean):
    graph = random_graph(0, nodes=40, edges=70)
    table = np.random.default_rng(0).normal(size=(40, 50)).astype(np.float32)
    payers = Adjacency(graph, CPU).payers.take(slice(5, 40))

    found = mean(payers, torch.from_numpy(table), range(7, 44))

    pays = np.zeros((40, 40))
    pays[graph.target, graph.source] = 1
    assert not pays[5:].any(1).all()
    expected = pays @ table / pays.sum(1, keepdims=True).clip(min=1)
    np.testing.assert_allclose(found, expected[5:, 7:44], atol=1e-12)
