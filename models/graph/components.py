"""Connected components of a few links, whichever way they point. The web process can load this.
`walks.find_components` is several times as quick on a whole graph, but needs numba."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from sinktrace.models.graph.core import Array


def components_of(count: int, source: Array, target: Array) -> Array:
    """The component of each of `count` nodes, numbered from 0."""
    links = (np.ones(len(source), bool), (source, target))
    matrix = scipy.sparse.csr_array(links, shape=(count, count))
    component: Array = connected_components(matrix, connection="weak")[1]
    return component
