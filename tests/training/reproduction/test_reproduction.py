from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from sinktrace.training.data.samples import labelled_history, split_at
from sinktrace.training.reproduction import networks
from sinktrace.training.reproduction.comparison import compare
from sinktrace.training.reproduction.descriptions import stability
from sinktrace.training.reproduction.experiments import run_experiments
from sinktrace.training.reproduction.quality import agreement, consensus
from sinktrace.training.reproduction.results import Tally
from sinktrace.training.reproduction.study import LDA_LOG, Clustering, Pair, Study
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train
from tests.training.histories import stepped_reading


@pytest.fixture(scope="module")
def reading():
    # Long enough to be validated by time, which takes one network where folds take five.
    return stepped_reading(features=("risk",), steps=9)


@pytest.fixture(scope="module")
def found(reading):
    return run_experiments(labelled_history(reading), 8, seeds=2)


@pytest.fixture(scope="module")
def trained(reading):
    return train(reading.graph, reading.labels, TrainSettings(method="paper", until=8), "cpu")


def test_the_lda_clustering_is_the_one_in_a_bundle(found, trained):
    result, sink = found.clustering(LDA_LOG, 10), trained.test.sink_profile()
    assert (result.sink, result.sink_tally.illicit) == (sink.cluster, sink.illicit)
    assert result.sink_tally.labelled == sink.labelled
    assert found.sink.true_sinks_inside == sink.true_sinks_inside


def test_the_proposed_configuration_is_the_papers_method_with_f1_at_argmax(found, trained):
    trial, test = found.configurations[5].trials[0], trained.test
    known = test.label >= 0
    log_odds = test.views.of_all(test.model.detectors["paper"].log_odds)[test.nodes][known]
    assert trial.epochs == trained.fitted.epochs["paper"]
    assert trial.metrics.pr_auc == pytest.approx(test.metrics().pr_auc, abs=1e-3)
    assert trial.metrics.f1_illicit == pytest.approx(
        metrics.f1_score(test.label[known], log_odds > 0)
    )


def test_the_test_labels_do_not_choose_the_epoch(reading):
    training, test = split_at(labelled_history(reading), 8)
    inputs = [Study.of(training, test).logged]
    flipped = replace(test, label=np.where(test.label < 0, test.label, 1 - test.label))
    one, other = (networks.run_trial(training, each, inputs, 0, False) for each in (test, flipped))
    assert one.epochs == other.epochs
    assert one.metrics.roc_auc == pytest.approx(1 - other.metrics.roc_auc)


def test_tails_and_profiles_match_networkx(found, reading):
    graph = nx.DiGraph(zip(reading.graph.source, reading.graph.target, strict=True))
    graph.add_nodes_from(range(reading.graph.node_count))
    out_degree = np.array([graph.out_degree[n] for n in sorted(graph)])
    assert found.distributions[1].kurtosis == pytest.approx(stats.kurtosis(out_degree))
    pagerank = nx.pagerank(graph, tol=1e-12, max_iter=1000)
    illicit = np.flatnonzero((reading.labels.value == 1) & (reading.graph.node_time > 8))
    groups = [group for group in (found.sink.caught, found.sink.missed) if group.count]
    assert sum(g.count * g.out_degree for g in groups) == pytest.approx(out_degree[illicit].sum())
    total = sum(g.count * g.pagerank_per_mille for g in groups)
    assert total == pytest.approx(1000 * sum(pagerank[n] for n in illicit), rel=1e-4)


def test_agreement_by_hand():
    label = np.array([1, 1, 0, 0, -1])
    assert agreement(label, np.array([3, 3, 5, 5, 3])) == pytest.approx(
        {"Purity": 1, "NMI": 1, "NVI": 0, "Rand": 1}
    )
    assert agreement(label, np.array([0, 1, 0, 1, 0])) == pytest.approx(
        {"Purity": 0.5, "NMI": 0, "NVI": 1, "Rand": 1 / 3}
    )


def test_the_consensus_ranks_each_of_nine_metrics_in_its_own_direction(found):
    base = found.clustering(LDA_LOG, 2)
    higher = base.model_copy(update={"quality": {n: v + 1 for n, v in base.quality.items()}})
    ranks = consensus([base, higher])[0].ranks
    assert len(ranks) == 9
    assert {n for n, rank in ranks.items() if rank == 1} == {"WCSS", "BIC", "NVI", "Davies-Bouldin"}


def test_renumbering_the_clusters_is_no_instability():
    def run(cluster, sink):
        return Clustering(None, None, Pair(None, np.array(cluster)), sink)

    study = Study(Pair(None, np.array([1, 1, 0, 0, 0])), None, None)
    result = stability(study, [run([0, 0, 1, 1, 1], 0), run([1, 1, 1, 0, 0], 1)])
    assert (result.nodes_that_never_move, result.sink_size_mean) == (4, 2.5)
    assert [(t.labelled, t.illicit) for t in result.test_by_runs] == [(2, 0), (1, 0), (2, 2)]


@pytest.mark.parametrize(("lift", "verdict"), [(0.05, "does not exceed"), (0.15, "on PR-AUC, and")])
def test_the_verdict_weighs_the_gain_against_the_spread(found, lift, verdict):
    def trials(values):
        first = found.configurations[0].trials[0]
        scored = [first.metrics.model_copy(update={"pr_auc": value}) for value in values]
        return [first.model_copy(update={"metrics": each}) for each in scored]

    values = np.array([0.4, 0.5, 0.6])
    gains = networks.gains(trials(values), trials(values + lift))
    assert (gains[0].gain, gains[0].spread) == pytest.approx((lift, 0.1))
    assert verdict in compare(found.model_copy(update={"gains": gains})).verdict


def test_only_elliptic_is_comparable_and_its_networks_only_with_165_features(found):
    def comparable(**changes):
        topics = compare(found.model_copy(update=changes)).comparisons
        return {topic for topic, rows in topics.items() if all(row.comparable for row in rows)}

    test = Tally(labelled=16_670, illicit=1_083)
    elliptic = {"nodes": 203_769, "edges": 234_355, "until": 34, "test": test}
    assert comparable() == set()
    assert comparable(**elliptic, features=165) - comparable(**elliptic) == {"Classification"}
    assert "The sink cluster" in comparable(**elliptic)
