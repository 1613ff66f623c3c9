"""Packing a graph's connected components into shards. No edge leaves one, so no score changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sinktrace.models.graph.core import Array, Graph
from sinktrace.models.graph.groups import group_by
from sinktrace.models.graph.walks import connected_to, find_components


@dataclass(frozen=True)
class Shards:
    """`nodes` and `edges` hold each shard's positions in the graph, ascending."""

    graph: Graph
    nodes: list[Array]
    edges: list[Array]

    @classmethod
    def pack(cls, graph: Graph, size: int) -> Self:
        """Shards of about `size` nodes and edges together. A component is never cut."""
        total = graph.node_count + graph.edge_count
        if total <= size or not (component := find_components(graph)).any():
            edges = np.arange(graph.edge_count, dtype=np.int32)
            return cls(graph, [np.arange(graph.node_count)], [edges])
        cost = np.bincount(component)
        cost += np.bincount(component[graph.source], minlength=len(cost))
        # With the components laid end to end, each goes to the shard in which its middle falls.
        middle = cost.cumsum() - cost // 2 - 1
        place = middle * math.ceil(total / size) // total
        shard = np.unique(place, return_inverse=True)[1][component]
        return cls(graph, _members(shard), _members(shard[graph.source], shard.max() + 1))

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, number: int) -> Graph:
        if len(self) == 1:
            return self.graph
        return self.graph.part(self.nodes[number], self.edges[number], self._position)

    @cached_property
    def _position(self) -> Array:
        position = np.empty(self.graph.node_count, np.int32)
        for nodes in self.nodes:
            position[nodes] = np.arange(len(nodes))
        return position


def around(graph: Graph, nodes: Array) -> Graph:
    """The components that hold these nodes."""
    wanted = connected_to(graph, nodes)
    return graph if len(wanted) == graph.node_count else graph.subgraph(wanted)


def _members(shard: Array, count: int = 0) -> list[Array]:
    groups, order = group_by(shard, count)
    return np.split(order, groups.count.cumsum()[:-1])
