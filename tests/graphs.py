"""Small graphs for the tests of the method."""

import os
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
import torch

from sinktrace.ingest.reader import read_graph
from sinktrace.models.graph import Graph
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import measures_for
from sinktrace.models.measures.table import Measured
from tests.shortened import sitecustomize

CPU = torch.device("cpu")


@contextmanager
def short_training():
    """For tests of what holds however long a model learns. It covers processes that they start."""
    modules = list(map(import_module, sitecustomize.MODULES))
    with pytest.MonkeyPatch.context() as patch:
        for module in modules:
            for name, value in sitecustomize.shorter(module).items():
                patch.setattr(module, name, value)
        patch.setenv("PYTHONPATH", str(Path(sitecustomize.__file__).parent), prepend=os.pathsep)
        yield


def views_of(graph, inputs, label, names=None):
    """With clusters fitted to these labels, and by default all that a new model would measure."""
    from sinktrace.training.fit.clustering import fit_clusters
    from sinktrace.training.fit.inputs import feature_medians
    from sinktrace.training.fit.views import MeasuredShards, Views

    measured = MeasuredShards(graph, inputs, names or measures_for(inputs), CPU)
    clusters = fit_clusters(measured.structure, label, 0)
    return Views(measured, clusters, feature_medians(graph, CPU))


def only_view(views):
    [view] = views.each(lambda shard: shard.view)
    return view


def graph_of(*transfers, **fields):
    """From rows of (source, target) or (source, target, amount, time)."""
    source, target, *numbers = zip(*transfers, strict=True)
    ids = list(dict.fromkeys(source + target))
    ends = (np.array([ids.index(end) for end in side], np.int32) for side in (source, target))
    given = dict(zip(("amount", "time"), (np.array(n, float) for n in numbers), strict=False))
    return Graph(pa.array(ids), *ends, **given, **fields)


def random_graph(seed, nodes=40, edges=90):
    """With self-loops, parallel edges, isolated nodes, tied and unknown amounts and times."""
    random = np.random.default_rng(seed)
    source, target = random.integers(nodes - 3, size=(2, edges), dtype=np.int32)
    target[:3] = source[:3]
    source[-8:], target[-8:] = source[3:11], target[3:11]
    amount = random.choice([0, 0.1, 0.3, 8.5, 9, 10, 1234.56, np.nan], edges)
    time = random.choice([*range(8), np.nan], edges)
    return Graph(pa.array([f"n{i}" for i in range(nodes)]), source, target, amount, time=time)


def as_networkx(graph):
    oracle = nx.DiGraph()
    oracle.add_nodes_from(range(graph.node_count))
    oracle.add_edges_from(zip(graph.source.tolist(), graph.target.tolist(), strict=True))
    return oracle


def measured(graph, soon=1.0):
    return Measured(graph, InputSchema(uses_amounts=True, uses_times=True, soon=soon), CPU)


def measure_of(graph, name, node, soon=1.0):
    return float(measured(graph, soon)[name][graph.ids.to_pylist().index(node)])


def disguised(graph, seed, time_shift=0.0):
    """The same graph in another order, under other ids and at another time; and each node's old
    position."""
    random = np.random.default_rng(seed)
    old = random.permutation(graph.node_count)
    moved = graph.subgraph(old)
    rows = random.permutation(moved.edge_count)
    return replace(
        moved,
        ids=pa.array([f"renamed{i}" for i in range(len(old))]),
        source=moved.source[rows],
        target=moved.target[rows],
        amount=None if moved.amount is None else moved.amount[rows],
        time=None if moved.time is None else moved.time[rows] + time_shift,
    ), old


def side_by_side(first, second):
    def joined(name):
        parts = getattr(first, name), getattr(second, name)
        return None if parts[0] is None else np.concatenate(parts)

    return replace(
        first,
        ids=pa.array(first.ids.to_pylist() + [f"other-{id}" for id in second.ids.to_pylist()]),
        source=np.concatenate([first.source, second.source + first.node_count]),
        target=np.concatenate([first.target, second.target + first.node_count]),
        attributes=None,
        **{name: joined(name) for name in ("amount", "time", "node_time", "features")},
    )


def read_simulation(simulation):
    reading = read_graph(simulation.edges, simulation.nodes, simulation.labels)
    return reading.graph, reading.labels


def by_node(table, graph, column):
    """A column of a scores table, in the order of the graph's nodes."""
    values = dict(zip(table["id"].to_pylist(), table[column].to_pylist(), strict=True))
    return np.array([values[id] for id in graph.ids.to_pylist()])


def assert_same_scores(table, expected, tolerance=1e-6):
    """The same ranking, clusters, reasons and neighbours."""
    numbers = ["score", "sink_distance"]
    for column in numbers:
        np.testing.assert_allclose(table[column], expected[column], atol=tolerance)
    others = [name for name in expected.column_names if name not in (*numbers, "reasons")]
    assert table.select(others).to_pydict() == expected.select(others).to_pydict()
    said, meant = (
        [[reason["text"] for reason in row] for row in each["reasons"].to_pylist()]
        for each in (table, expected)
    )
    assert said == meant


def without_loops(graph):
    oracle = as_networkx(graph)
    oracle.remove_edges_from(list(nx.selfloop_edges(oracle)))
    return oracle
