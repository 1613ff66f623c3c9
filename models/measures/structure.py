"""The paper's five structural measures."""

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.triangles import Triangles

STRUCTURE = ("payers", "payees", "pagerank", "clustering", "degree_ratio")
# The same, in time that is linear in the edges. They differ only inside a dense core.
BOUNDED_STRUCTURE = ("payers", "payees", "pagerank", "bounded_clustering", "degree_ratio")


def measure_degrees(adjacency: Adjacency) -> dict[str, Array]:
    payers, payees = np.diff(adjacency.paid_by.indptr), np.diff(adjacency.pays.indptr)
    return {"payers": payers, "payees": payees, "degree_ratio": payers / (payees + 1)}


def clustering_coefficient(adjacency: Adjacency, triangles: Triangles) -> Array:
    degree = adjacency.others(adjacency.deals).astype(np.float64)
    share: Array = 2 * triangles.count / np.maximum(degree * (degree - 1), 1)
    return share


def pagerank_total(structure: Tensor) -> float:
    return float(structure[:, STRUCTURE.index("pagerank")].double().sum())


def log_structure(structure: Tensor, training_total: float) -> Tensor:
    """The measures as the paper transforms them, with PageRank on the training graph's scale."""
    payers, payees, mass, clustering, ratio = structure.double().unbind(1)
    rank = 1000 * mass / training_total
    return torch.stack([payers.log1p(), payees.log1p(), rank.log1p(), clustering, ratio.log1p()], 1)
