"""The bounds on large graphs, lowered until they bind on a small one."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from sinktrace.ingest.reader import read_graph
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import PAPER_MEASURES
from sinktrace.training.data.simulate import simulate
from sinktrace.training.fit import boosting, large, learners, views
from sinktrace.training.fit.calibration import fit_weights
from sinktrace.training.fit.clustering import fit_lda
from sinktrace.training.fit.encoders import paper_encoder
from sinktrace.training.fit.network import PAPER_NETWORK, Subgraph
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train
from tests.graphs import graph_of, short_training, views_of


def train_in_windows():
    made = simulate(500, days=12, seed=2)
    reading = read_graph(made.edges, None, made.labels)
    with short_training():
        return train(reading.graph, reading.labels, TrainSettings(window="4d"), "cpu")


def test_shards_change_nothing_that_is_learned(monkeypatch):
    whole = train_in_windows()
    pack = views.Shards.pack
    monkeypatch.setattr(views.Shards, "pack", lambda graph, _: pack(graph, 3000))
    monkeypatch.setattr(views, "MOST_KEPT", 5000)

    sharded = train_in_windows()

    measured = sharded.fitted.views.measured
    assert len(measured.kept) < len(measured.shards)
    for name, scores in whole.fitted.held_out.items():
        np.testing.assert_allclose(sharded.fitted.held_out[name], scores, rtol=1e-5)
    torch.testing.assert_close(sharded.fitted.model.typical, whole.fitted.model.typical)
    assert sharded.fitted.model.transfers.settings == whole.fitted.model.transfers.settings
    assert sharded.report.importance == whole.report.importance


def test_a_sample_keeps_every_case_and_stands_for_all_the_nodes(monkeypatch):
    bounds = {"LARGE": 3000, "MOST_IN_TREES": 700, "MOST_IN_NETWORK": 200, "MOST_IN_CLUSTERS": 900}
    for name, value in bounds.items():
        monkeypatch.setattr(large, name, value)
    monkeypatch.setattr(boosting, "MANY_ACCOUNTS", 500)
    given = []
    monkeypatch.setattr(
        learners, "boost", lambda *each: given.append(each) or boosting.boost(*each)
    )

    trained = train_in_windows()

    label, (_, target, _, weight, _) = trained.sample.label, max(given, key=lambda x: len(x[0]))
    assert 700 <= (target == 0).sum() <= 705 and target.sum() == (label == 1).sum()
    np.testing.assert_allclose(np.bincount(target, weight), np.bincount(label))
    results = trained.report.validation
    assert results.data.nodes == len(label)
    assert results.calibration.mean_score == pytest.approx(label.mean(), rel=0.05)
    assert "about 700 for the accounts' trees" in " ".join(trained.report.training.notes)


def test_the_note_names_no_bound_that_kept_every_label(monkeypatch):
    def notes(licit):
        return large.sampling_notes(graph_of(("a", "b")), np.repeat([0, 1], [licit, 50]), True)

    assert notes(100_000) == []
    monkeypatch.setattr(large, "LARGE", 2)
    assert "samples of nodes and neighbours" in notes(20_000)[0]
    assert "labelled" not in notes(20_000)[0]
    assert "up to about 20,000 for a network. The calibration" in notes(20_001)[0]


def test_every_fold_is_sampled_and_weighs_what_it_did():
    fold = np.repeat([-1, 0, 1], [40, 60_000, 39_960])
    label = (np.arange(len(fold)) % 100 == 0).astype(np.int8)

    kept, weight = large.thinned(label, 1000, 0, fold)

    stratum = 2 * (fold + 1) + label
    assert np.bincount(stratum[kept]).tolist() == [30, 1, 600, 600, 400, 399]
    np.testing.assert_allclose(np.bincount(stratum[kept], weight), np.bincount(stratum))
    assert not np.array_equal(kept, large.thinned(label, 1000, 1, fold)[0])


def test_a_labelled_hub_brings_few_of_its_neighbours_into_a_network(monkeypatch):
    monkeypatch.setattr(large, "LARGE", 100)
    graph = graph_of(*(("hub", f"n{each}") for each in range(300)))
    found = views_of(graph, InputSchema(), np.arange(301) % 2, PAPER_MEASURES)

    subgraph = Subgraph.within(
        found, paper_encoder(found), PAPER_NETWORK.relations, np.array([0]), 0
    )

    assert len(subgraph.inputs[0]) == 1 + large.MOST_NEIGHBOURS


@pytest.mark.parametrize("columns", [1, 2])
def test_calibration_on_a_grid_is_that_on_every_row(monkeypatch, columns):
    random = np.random.default_rng(0)
    log_odds = random.normal(-3, 2, (20_000, columns))
    truth = random.random(len(log_odds)) < expit(0.7 * log_odds.sum(1) - 1)
    exact = np.append(*fit_weights(truth, log_odds))
    monkeypatch.setattr(large, "LARGE", 1000)

    np.testing.assert_allclose(np.append(*fit_weights(truth, log_odds)), exact, atol=1e-3)


def test_a_weighted_sample_gives_the_axis_of_all_the_nodes():
    random, label = np.random.default_rng(0), (np.arange(100_000) < 4000).astype(np.int8)
    points = random.normal(size=(len(label), 2))
    points[label == 1] = points[label == 1] * [5, 0.2] + 2
    kept, weight = large.thinned(label, 4000, seed=0)

    whole, weighted = fit_lda(points, label)[1], fit_lda(points[kept], label[kept], weight)[1]

    assert weighted @ whole / np.linalg.norm(whole) > 0.999
