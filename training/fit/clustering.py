"""Fitting the paper's scaler, LDA and k-means, and naming the clusters."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import Tensor

from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array
from sinktrace.models.manifest import ClusterProfile
from sinktrace.models.measures.clusters import Clusters
from sinktrace.models.measures.structure import log_structure, pagerank_total
from sinktrace.training.fit import large
from sinktrace.training.fit.views import assign_clusters

CLUSTER_COUNT = 10
RESTARTS = 10
SINK_SUPPORT_SHARE = 0.01
SINK_SUPPORT = 30


def fit_lda(points: Array, labels: Array, weight: Array | None = None) -> tuple[Array, Array]:
    """The centre, and the axis that points from licit to illicit. `weight` says how many each
    labelled point stands for, which is the same throughout a class."""
    known = labels != UNLABELLED
    illicit, licit = points[labels == ILLICIT], points[labels == LICIT]
    gap = illicit.mean(0) - licit.mean(0)
    spread = max(np.ptp(illicit, axis=0).max(), np.ptp(licit, axis=0).max())
    # LDA is undefined where the classes have the same mean or neither has any spread.
    if spread < 1e-9 or np.abs(gap).max() < 1e-9:
        return points[known].mean(0), gap
    if weight is not None and weight.max() > 1:
        sizes = np.bincount(labels[known], weight)
        # Only this solver weighs the classes' spreads by their priors.
        lda = LinearDiscriminantAnalysis("lsqr", priors=sizes / sizes.sum())
        axis = lda.fit(points[known], labels[known]).coef_[0]
        return lda.priors_ @ lda.means_, axis / np.linalg.norm(axis) if axis.any() else gap
    lda = LinearDiscriminantAnalysis(n_components=1).fit(points[known], labels[known])
    axis = lda.scalings_[:, 0] if lda.scalings_.size else gap
    return lda.xbar_, axis if axis @ gap >= 0 else -axis


def fit_kmeans(points: Array, count: int, seed: int) -> KMeans:
    distinct = len(np.unique(points.round(9), axis=0 if points.shape[1] > 1 else None))
    # Threads add their partial sums in any order, and one seed must give one result.
    with threadpool_limits(1):
        return KMeans(min(count, distinct), n_init=RESTARTS, random_state=seed).fit(points)


def choose_sink(cluster: Array, labels: Array) -> int:
    """The cluster with the highest illicit rate among those with enough labels to trust it."""
    labelled = np.bincount(cluster, labels != UNLABELLED)
    illicit = np.bincount(cluster, labels == ILLICIT)
    needed = min(max(SINK_SUPPORT, SINK_SUPPORT_SHARE * labelled.sum()), labelled.max())
    return int(np.where(labelled >= needed, illicit / labelled.clip(min=1), -1).argmax())


def fit_clusters(structure: Tensor, labels: Array, seed: int, sampled: bool = False) -> Clusters:
    """If `sampled`, only the choice of the sink and the distances to it take every node."""
    total = pagerank_total(structure)

    def logged(rows: Array | slice) -> Array:
        return log_structure(structure[rows], total).cpu().numpy()

    anyone: Array | slice = slice(None)
    known, weight = np.flatnonzero(labels != UNLABELLED), None
    if sampled:
        anyone = large.drawn(len(labels), large.MOST_IN_CLUSTERS, seed)
        known, weight = large.thinned(labels, large.MOST_IN_CLUSTERS, seed)
    scaler = StandardScaler().fit(logged(anyone))
    centre, axis = fit_lda(scaler.transform(logged(known)), labels[known], weight)
    blocks = large.large_blocks(len(labels))
    position = np.concatenate([(scaler.transform(logged(each)) - centre) @ axis for each in blocks])
    kmeans = fit_kmeans(position[anyone, None], CLUSTER_COUNT, seed)
    centroids = np.sort(kmeans.cluster_centers_[:, 0])

    def tensor(values: Array | float) -> Tensor:
        return torch.tensor(np.array(values), device=structure.device)

    fitted = (total, scaler.mean_, scaler.scale_, centre, axis, centroids, 0, 0.0, 1.0)
    clusters = Clusters(*map(tensor, fitted))
    sink = choose_sink(assign_clusters(clusters, structure), labels)
    distance = np.abs(position - centroids[sink])
    return replace(
        clusters,
        sink=tensor(sink),
        distance_min=tensor(distance.min()),
        distance_max=tensor(distance.max()),
    )


def name_archetype(payers: Array, payees: Array, clustering: Array, usual: float) -> str:
    """The role that most of a cluster's nodes have, or the two commonest where none has half.

    `usual` is the graph's median number of payers or payees, against which "many" is judged.
    """
    many = max(3, 2 * usual)
    many_in, many_out = payers >= many, payees >= many
    roles = {
        "isolated": (payers == 0) & (payees == 0),
        "collecting sink": many_in & (payees == 0),
        "sink": payees == 0,
        "distributing source": many_out & (payers == 0),
        "source": payers == 0,
        "hub": (payers >= 3 * many) & (payees >= 3 * many),
        "close-knit": clustering >= 0.5,
        "fan-in": many_in & (payers >= 2 * payees),
        "fan-out": many_out & (payees >= 2 * payers),
        "mixer": many_in & many_out,
        "pass-through": np.ones(len(payers), bool),
    }
    names = list(roles)
    count = np.bincount(np.argmax(list(roles.values()), axis=0), minlength=len(names))
    first, second = np.argsort(-count, kind="stable")[:2]
    return names[first] if 2 * count[first] >= len(payers) else f"{names[first]} or {names[second]}"


def profile_clusters(
    clusters: Clusters, structure: Tensor, labels: Array
) -> tuple[ClusterProfile, ...]:
    cluster = assign_clusters(clusters, structure)
    usual = float(structure[:, :2].median())
    profiles = []
    for index in range(len(clusters.centroids)):
        members = cluster == index
        payers, payees, _, clustering, _ = structure.cpu().numpy()[members].astype(float).T
        size = max(1, len(payers))
        profiles.append(
            ClusterProfile(
                cluster=index,
                archetype=name_archetype(payers, payees, clustering, usual),
                is_sink=index == int(clusters.sink),
                nodes=len(payers),
                labelled=int((labels[members] != UNLABELLED).sum()),
                illicit=int((labels[members] == ILLICIT).sum()),
                mean_payers=payers.sum() / size,
                mean_payees=payees.sum() / size,
                mean_clustering=clustering.sum() / size,
                share_without_payers=(payers == 0).sum() / size,
                share_without_payees=(payees == 0).sum() / size,
            )
        )
    return tuple(profiles)
