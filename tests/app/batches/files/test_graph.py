from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from sinktrace.app.batches.files import graph_writing
from sinktrace.app.batches.files import top_transfers as top_files
from sinktrace.app.batches.files.graph import Links, StoredGraph
from sinktrace.app.batches.files.graph_writing import store_graph
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.store import SCORES, ResultStore
from sinktrace.app.batches.tables import Batch
from sinktrace.app.home import open_context
from sinktrace.app.kit.files import row_files
from sinktrace.app.kit.scratch import moved_to_disk
from sinktrace.app.kit.settings import Settings
from sinktrace.models.graph import Graph
from sinktrace.models.graph.arrow_file import read_graph_file, write_graph
from sinktrace.models.scoring.ranking import Ranking, ScoreSummary
from sinktrace.models.scoring.transfers import top_transfers
from tests.graphs import graph_of

NAN = float("nan")


@pytest.fixture
def context(tmp_path, monkeypatch):
    for name, rows in {"ROWS_PER_GROUP": 3, "TEXT_ROWS_PER_GROUP": 4, "_ROWS_IN_MEMORY": 8}.items():
        monkeypatch.setattr(row_files, name, rows)
    monkeypatch.setattr(graph_writing, "_EDGES_AT_ONCE", 4)
    with open_context(Settings(home=tmp_path, database_url=None, storage_url=None)) as context:
        yield context


@pytest.fixture
def stored(context):
    """Ranks: c 1, a 2, b 3, d 4."""
    graph = Graph(
        pa.array(["a", "b", "c", "d"]),
        source=np.array([0, 0, 0, 0, 0, 1], np.int32),
        target=np.array([1, 2, 1, 2, 0, 2], np.int32),
        amount=np.array([1, 2, 4, 8, NAN, 16]),
        assets=("EUR", "USD"),
        edge_asset=np.array([0, 0, 0, 1, 0, 1], np.int32),
        time=np.array([9, 5, 3, NAN, 1, 2]),
        attributes=pa.table({"name": ["Ann", "Bo", None, "Di"]}),
    )
    files = StoredGraph(context, "batch")
    store_graph(ResultStore(context, "batch"), graph, Ranking(np.array([2, 0, 1, 3]), np.ones(4)))
    return files


def test_a_counterparty_that_cannot_be_queued_is_shown_by_its_score(context):
    graph = graph_of(("a", "active"), ("a", "idle"), ("a", "outside"))
    files = StoredGraph(context, "batch")
    ranking = Ranking(np.arange(4), np.array([0.8, 0.1, 0.9, 0.05]))
    store_graph(ResultStore(context, "batch"), graph, ranking)

    assert [row["rank"] for row in files.links([1], "out", 2)[1].shown] == [3, 2]
    assert files.transfers(1, "out")["rank"].to_pylist() == [3, 2, 4]


def test_transfers_come_by_counterparty_and_then_by_time(stored):
    assert [tuple(row.values()) for row in stored.transfers(2, "out").to_pylist()] == [
        (1, 2, "EUR", 5),
        (1, 8, "USD", None),
        (2, None, "EUR", 1),
        (3, 4, "EUR", 3),
        (3, 1, "EUR", 9),
    ]
    assert stored.transfers(4, "in").to_pylist() == []


def test_links_never_add_two_assets(stored):
    assert [tuple(row.values()) for row in stored.links([2], "out", 5)[2].shown] == [
        (1, 2, None, None),
        (2, 1, None, "EUR"),
        (3, 2, 5, "EUR"),
    ]


def test_links_are_capped_and_counted(stored):
    links = stored.links([4, 1], "in", 1)
    assert links[4] == Links(0, [])
    assert (links[1].total, [row["rank"] for row in links[1].shown]) == (2, [2])


def test_attributes_follow_the_rank(stored):
    assert [stored.attributes(rank)["name"] for rank in (1, 2, 4)] == [None, "Ann", "Di"]


def test_details_are_stored_once_and_found_from_both_ends(context, tmp_path):
    """Each edge's amount is its number. Node 0 is a hub."""
    random, count = np.random.default_rng(0), 90
    source, target = random.integers(0, 12, (2, count), np.int32)
    target[::2] = 0

    def details_of(edge):
        return {
            "reference": f"0x{edge}" if edge % 5 else None,
            "attributes": {"Memo": f"memo {edge}"},
            "original_amount": edge / 2 if edge % 7 else None,
        }

    details = pa.Table.from_pylist([details_of(edge) for edge in range(count)])
    details = moved_to_disk(pa.concat_tables([details[:40], details[40:]]), tmp_path)
    graph = Graph(pa.array(list("abcdefghijkl")), source, target, np.arange(count, dtype=float))
    # This is how a batch that was scored in shards reaches the worker that stores it.
    write_graph(replace(graph, details=details), tmp_path / "whole")
    files = StoredGraph(context, "batch")
    ranking = Ranking(np.arange(12), np.ones(12))
    store_graph(ResultStore(context, "batch"), read_graph_file(tmp_path / "whole"), ranking)

    assert len(ResultFiles(context, "batch").rows("details")) == count
    assert set(np.diff(files.transfers(1, "in")["detail"])) == {1}
    for direction, ends in (("in", target), ("out", source)):
        for node in range(12):
            rows = files.with_details(files.transfers(node + 1, direction)[::-1]).to_pylist()
            assert sorted(row["amount"] for row in rows) == np.flatnonzero(ends == node).tolist()
            assert all(details_of(int(row["amount"])).items() <= row.items() for row in rows)
    assert "reference" in files.with_details(files.transfers(1, "in")[:0]).column_names


def test_top_transfers_stored_or_picked_later_are_the_librarys_even_in_ties(context, monkeypatch):
    monkeypatch.setattr(top_files, "_NODES_AT_ONCE", 7)
    random = np.random.default_rng(0)
    source, target = random.integers(0, 28, (2, 300), np.int32)
    amount, time = random.choice([1, 2, np.nan], (2, 300))
    scores, order = random.choice(np.float32([0.1, 0.4, 0.6, 0.9]), 300), random.permutation(30)
    ids = pa.array([f"n{n}" for n in range(30)])
    details = pa.table({"reference": [f"r{n}" for n in range(300)]})
    graph = Graph(ids, source, target, amount, time=time, details=details)
    summary = ScoreSummary.model_construct(queue_size=20, transfers_scored=True)
    batch = Batch(id="top-transfers", summary=summary)

    ranked = pa.table({"id": ids.take(order), "rank": np.arange(1, 31)})
    store = ResultStore(context, batch.id)
    store.rows(SCORES).write(ranked)
    store_graph(store, graph, Ranking(order, np.ones(len(order)), scores))
    top_files.store_top_transfers(context, batch.id, summary.queue_size)

    names = ("reference", "counterparty", "direction", "amount", "score")
    for rank, expected in enumerate(top_transfers(graph, scores, order, order).to_pylist(), 1):
        found = top_files.node_top_transfers(context, batch, rank)
        assert [[getattr(each, name) for name in names] for each in found] == [
            [each[name] for name in names] for each in expected
        ]
