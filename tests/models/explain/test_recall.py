from dataclasses import replace

import numpy as np
import pytest

from sinktrace.ingest.reader import read_graph
from sinktrace.models.bundle import load_bundle
from sinktrace.models.explain.recall import explain_from
from sinktrace.models.scoring.ranking import ScoreOptions
from sinktrace.models.scoring.scores import explain, plan_scoring, score_in_turn
from sinktrace.models.scoring.stopwatch import Stopwatch
from tests.fixtures.homes import ARCHIVES, unpack
from tests.graphs import random_graph, side_by_side

ANYHOW = ScoreOptions(allow_span_mismatch=True, allow_amount_mismatch=True)


@pytest.fixture
def released_bundle_dir(tmp_path):
    unpack(ARCHIVES[0], tmp_path)
    return tmp_path / "bundle"


@pytest.mark.parametrize("folder", ["bundle_dir", "paper_bundle_dir", "released_bundle_dir"])
def test_a_shards_workings_explain_a_node_as_the_whole_graph_does(request, folder, batch_dir):
    bundle, bank = load_bundle(request.getfixturevalue(folder)), read_graph(batch_dir / "edges.csv")
    odd = random_graph(seed=0)
    odd = replace(odd, time=odd.time * 3600 + np.nanmin(bank.graph.time))
    graph, kept = side_by_side(bank.graph, odd), {}
    shards, plan = plan_scoring(bundle, graph, ANYHOW, bank.graph.edge_count // 20)
    score_in_turn(bundle, graph, shards, plan, Stopwatch(), on_workings=kept.__setitem__)
    assert list(kept) == list(range(len(shards))) and len(kept) > 1

    for workings in kept.values():
        part = workings.graph
        busiest = np.bincount(np.concatenate([part.source, part.target])).argsort()[-2:]
        nodes = np.union1d(workings.order[:: max(1, part.node_count // 20)], busiest)
        whole = explain(bundle, graph, part.ids.take(nodes).to_pylist(), ANYHOW).to_pylist()
        for node, expected in zip(nodes.tolist(), whole, strict=True):
            [found] = explain_from(bundle.model, workings, node).to_pylist()
            assert workings.scores[node] == pytest.approx(expected["score"], rel=1e-9)
            for reason in expected["reasons"]:
                reason["weight"] = pytest.approx(reason["weight"], rel=1e-5)
            assert found == {name: expected[name] for name in found}
