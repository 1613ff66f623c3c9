import numpy as np
import pytest
import torch

from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import PAPER_MEASURES
from sinktrace.training.fit.encoders import paper_encoder
from sinktrace.training.fit.network import (
    DIRECTED_NETWORK,
    PAPER_NETWORK,
    Run,
    Subgraph,
    encode_all,
)
from tests.graphs import graph_of, measured, only_view, random_graph, views_of


def pyg_forward(network, x, adjacency, relations):
    """The same layers on the whole graph, from plain lists of edges."""
    edges = [torch.stack([adjacency[r].nodes, adjacency[r].owners]) for r in relations]
    hidden = sum(
        conv(x, each) for conv, each in zip(network.first.convs, edges, strict=True)
    ).relu()
    return sum(conv(hidden, each) for conv, each in zip(network.second.convs, edges, strict=True))


@pytest.mark.parametrize("settings", [PAPER_NETWORK, DIRECTED_NETWORK], ids=lambda s: s.name)
def test_training_on_the_subgraph_and_scoring_agree_with_the_whole_graph(settings):
    views = views_of(random_graph(3), InputSchema(), np.arange(40) % 2, PAPER_MEASURES)
    view, encoder, labelled = only_view(views), paper_encoder(views), torch.arange(0, 40, 3)
    x = encode_all(view, encoder)
    subgraph = Subgraph.within(views, encoder, settings.relations, labelled.numpy(), seed=0)
    run = Run(subgraph, labelled % 2, labelled >= 0, settings, seed=0)
    for _ in range(5):
        run.step()
    network, parameters = run.network, list(run.network.parameters())

    expected = pyg_forward(network, x, view.adjacency, settings.relations)
    found = network.logits(subgraph, network.hidden(subgraph).relu())

    torch.testing.assert_close(found, expected[labelled])
    torch.testing.assert_close(network.export(encoder).log_odds(view), expected.diff(dim=1)[:, 0])
    torch.testing.assert_close(
        torch.autograd.grad(found.square().sum(), parameters),
        torch.autograd.grad(expected[labelled].square().sum(), parameters),
    )


def test_a_relation_that_no_labelled_node_has_still_trains():
    adjacency = measured(graph_of(("a", "b"), ("c", "b"), ("d", "b"))).adjacency
    payers, label = torch.tensor([0, 1, 2]), torch.tensor([0, 1, 1])
    subgraph = Subgraph.around(adjacency, torch.eye(4), DIRECTED_NETWORK.relations, payers)
    run = Run(subgraph, label, label >= 0, DIRECTED_NETWORK, seed=0)

    for _ in range(30):
        run.step()

    assert (run.log_odds() > 0).tolist() == [False, True, True]
