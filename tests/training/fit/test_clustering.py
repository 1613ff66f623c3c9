import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from sinktrace.models.measures.structure import log_structure, pagerank_total
from sinktrace.training.fit.clustering import choose_sink, fit_clusters, name_archetype
from tests.graphs import graph_of, measured, random_graph


def test_the_stored_arrays_do_what_scikit_learn_does():
    structure = measured(random_graph(1, 400, 900)).structure_of()
    label = np.random.default_rng(0).choice([-1, 0, 1], 400)
    points = StandardScaler().fit_transform(log_structure(structure, pagerank_total(structure)))
    axis = LinearDiscriminantAnalysis().fit(points[label >= 0], label[label >= 0]).transform(points)
    kmeans = KMeans(10, n_init=10, random_state=0).fit(axis)

    clusters = fit_clusters(structure, label, seed=0)
    cluster, distance = clusters.assign(structure)

    sink_centre = kmeans.cluster_centers_[kmeans.labels_[cluster == clusters.sink][0]]
    expected = MinMaxScaler().fit_transform(abs(axis - sink_centre))
    assert adjusted_rand_score(cluster, kmeans.labels_) == 1
    np.testing.assert_allclose(distance, expected[:, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("clusters", "sink"),
    [
        ([(100, 10), (100, 20), (29, 29)], 1),
        ([(5000, 10), (100, 20), (40, 40)], 1),
        ([(100, 10), (100, 20), (30, 29)], 2),
        ([(8, 8), (20, 1)], 1),
    ],
)
def test_a_thinly_labelled_cluster_cannot_be_the_sink(clusters, sink):
    cluster = np.repeat(range(len(clusters)), [labelled for labelled, _ in clusters])
    label = np.concatenate([np.arange(labelled) < illicit for labelled, illicit in clusters])

    assert choose_sink(cluster, label.astype(np.int8)) == sink


def test_a_graph_of_two_shapes_gets_two_clusters():
    graph = graph_of(*((f"payer{i}", f"sink{i}") for i in range(40)))
    label = np.array([id.startswith("sink") for id in graph.ids.to_pylist()], np.int8)
    structure = measured(graph).structure_of()

    clusters = fit_clusters(structure, label, seed=0)

    assert (clusters.assign(structure)[0] == clusters.sink).tolist() == label.astype(bool).tolist()


@pytest.mark.parametrize(
    ("payers", "payees", "name"),
    [(1, 0, "sink"), (1, 1, "pass-through"), (1, 8, "fan-out"), (8, 1, "fan-in"), (40, 40, "hub")],
)
def test_archetypes_are_named_from_their_members(payers, payees, name):
    assert name_archetype(np.full(5, payers), np.full(5, payees), np.zeros(5), usual=1) == name
