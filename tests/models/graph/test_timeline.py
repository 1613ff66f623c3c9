from dataclasses import replace

import numpy as np
import pytest

from sinktrace.models.graph import timeline as module
from sinktrace.models.graph.sorting import order_within, sorted_within
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.measures.catalogue import MEASURES
from sinktrace.models.measures.table import Measured
from tests.graphs import CPU, measured, random_graph

NAMES = [name for name in MEASURES if name != "sink_distance"]


def with_gaps(graph, untimed=0.1):
    random = np.random.default_rng(0)
    amount, time = (
        np.where(random.random(graph.edge_count) < share, np.nan, values)
        for share, values in ((0.1, graph.amount), (untimed, graph.time))
    )
    return replace(graph, amount=amount, time=time)


def listed(postings):
    return [*zip(postings.nodes.owner, postings.time, postings.amount, postings.edge, strict=True)]


def test_each_range_is_sorted_as_a_stable_sort_would():
    random, counts = np.random.default_rng(0), [0, 1, 2, 15, 16, 17, 0, 33, 64, 1000, 3]
    owner = np.repeat(np.arange(len(counts)), counts)
    keys, ties = random.integers(12, size=(2, len(owner))).astype(float)
    starts = np.cumsum([0, *counts])

    assert order_within(starts, keys, ties).tolist() == np.lexsort((ties, keys, owner)).tolist()
    assert sorted_within(starts, keys).tolist() == keys[np.lexsort((keys, owner))].tolist()


@pytest.mark.parametrize("is_one_moment", [False, True])
def test_postings_go_by_node_then_time_then_amount(is_one_moment, monkeypatch):
    monkeypatch.setattr(module, "_POSTINGS_PER_BLOCK", 50)
    graph = with_gaps(random_graph(0, nodes=12, edges=400))
    time = np.zeros(graph.edge_count) if is_one_moment else graph.time
    timeline = Timeline.at_one_moment(graph) if is_one_moment else Timeline.of(graph)
    every_third = np.arange(graph.edge_count) % 3 == 0

    for side, ends in (("receipts", graph.target), ("payments", graph.source)):
        expected = sorted(
            (ends[edge], time[edge], np.nan_to_num(graph.amount[edge], nan=-1), edge)
            for edge in np.flatnonzero((graph.source != graph.target) & ~np.isnan(time))
        )
        narrowed = getattr(timeline.among(every_third), side)
        assert listed(getattr(timeline, side)) == expected
        assert listed(narrowed) == [each for each in expected if every_third[each[-1]]]


@pytest.mark.parametrize("untimed", [0, 0.1])
def test_a_narrowed_timeline_in_small_blocks_measures_as_its_own_graph_does(untimed, monkeypatch):
    graph = with_gaps(random_graph(1, nodes=40, edges=600), untimed)
    kept = np.arange(graph.edge_count) % 3 > 0
    part = graph.with_edges(np.flatnonzero(kept))
    own = measured(part)
    expected = own.table(NAMES)
    monkeypatch.setattr(module, "_POSTINGS_PER_BLOCK", 50)

    found = Measured(part, own.inputs, CPU, Timeline.of(graph).among(kept)).table(NAMES)

    assert min(own["relay_chain"].max(), own["relay_length"].max()) > 1
    np.testing.assert_array_equal(found, expected)
