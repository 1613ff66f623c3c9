"""The data that every experiment shares, and the clusterings that are fitted to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from sinktrace.models.graph import ILLICIT, UNLABELLED, Array
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.clusters import MINMAX_EPSILON
from sinktrace.models.measures.structure import (
    STRUCTURE,
    log_structure,
    pagerank_total,
)
from sinktrace.models.measures.table import Measured
from sinktrace.training.data.samples import Sample
from sinktrace.training.fit.clustering import choose_sink, fit_kmeans, fit_lda
from sinktrace.training.reproduction.results import Representation, Tally

RAW = Representation(projection="none", logged=False)
LOG = Representation(projection="none", logged=True)
PCA_RAW = Representation(projection="PCA", logged=False)
PCA_LOG = Representation(projection="PCA", logged=True)
LDA_RAW = Representation(projection="LDA", logged=False)
LDA_LOG = Representation(projection="LDA", logged=True)


@dataclass(frozen=True)
class Pair:
    """One array for the training graph's nodes, and one for the whole graph's."""

    training: Array
    whole: Array


def tally(label: Array) -> Tally:
    return Tally(labelled=int((label != UNLABELLED).sum()), illicit=int((label == ILLICIT).sum()))


def standardised(values: Pair) -> Pair:
    scaler = StandardScaler().fit(values.training)
    return Pair(scaler.transform(values.training), scaler.transform(values.whole))


@dataclass(frozen=True)
class Study:
    """`label.whole` holds the test labels alone. `raw` has PageRank as its unscaled mass."""

    label: Pair
    raw: Pair
    logged: Pair

    @classmethod
    def of(cls, training: Sample, test: Sample) -> Self:
        cpu = torch.device("cpu")
        raw = [Measured(each.graph, InputSchema(), cpu).structure_of() for each in (training, test)]
        total = pagerank_total(raw[0])
        return cls(
            Pair(training.label, test.label),
            Pair(*(each.double().numpy() for each in raw)),
            Pair(*(log_structure(each, total).numpy() for each in raw)),
        )

    def measure(self, name: str) -> Array:
        """Over the whole graph, where PageRank sums to 1 as it does in the paper."""
        values: Array = self.raw.whole[:, STRUCTURE.index(name)]
        return values / values.sum() if name == "pagerank" else values

    def points(self, representation: Representation) -> Pair:
        points = standardised(self.logged if representation.logged else self.raw)
        if representation.projection == "none":
            return points
        if representation.projection == "LDA":
            centre, axis = fit_lda(points.training, self.label.training)
        else:
            pca = PCA(1, svd_solver="full").fit(points.training)
            centre, axis = pca.mean_, pca.components_[0]
        return Pair(*(((each - centre) @ axis)[:, None] for each in vars(points).values()))


@dataclass(frozen=True)
class Clustering:
    points: Pair
    centroids: Array
    cluster: Pair
    sink: int

    @classmethod
    def fit(cls, study: Study, representation: Representation, k: int, seed: int) -> Self:
        """Clusters are numbered along the first axis, as a bundle's are."""
        points = study.points(representation)
        kmeans = fit_kmeans(points.training, k, seed)
        order = np.argsort(kmeans.cluster_centers_[:, 0])
        number = np.argsort(order)
        cluster = Pair(*(number[kmeans.predict(each)] for each in vars(points).values()))
        sink = choose_sink(cluster.training, study.label.training)
        return cls(points, kmeans.cluster_centers_[order], cluster, sink)

    @property
    def in_sink(self) -> Array:
        """Over the whole graph."""
        inside: Array = self.cluster.whole == self.sink
        return inside

    def one_hot(self) -> Pair:
        identity = np.eye(len(self.centroids), dtype=np.float32)
        return Pair(identity[self.cluster.training], identity[self.cluster.whole])

    def sink_distance(self) -> Pair:
        training, whole = (
            np.linalg.norm(each - self.centroids[self.sink], axis=1, keepdims=True)
            for each in vars(self.points).values()
        )
        lowest, spread = training.min(), np.ptp(training) + MINMAX_EPSILON
        return Pair((training - lowest) / spread, (whole - lowest) / spread)
