"""`Measured` and `View` for a graph of any size: a shard of whole components at a time.

A measure depends on its node's component alone, so shards change no value. Windows share no
component, so a long history takes about the working memory of one window.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.shards import Shards
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.clusters import Clusters
from sinktrace.models.measures.structure import STRUCTURE
from sinktrace.models.measures.table import Measured, View, measures_of
from sinktrace.training.fit import large

Result = TypeVar("Result")

# The largest shards keep their measures, up to this many nodes and edges. The others are measured
# each time that they are needed.
MOST_KEPT = 8_000_000
MOST_OF_A_GRAPH = 0.8


class ShardView(NamedTuple):
    """`nodes` and `edges` are the view's positions in the whole graph, ascending."""

    view: View
    nodes: Array
    edges: Array


def located(wanted: Array, held: Array) -> tuple[Array, Array]:
    """Which of `wanted` are in `held`, which ascends, and their positions there."""
    place = np.searchsorted(held, wanted)
    which = np.flatnonzero(place < len(held))
    which = which[held[place[which]] == wanted[which]]
    return which, place[which]


class MeasuredShards:
    def __init__(
        self, graph: Graph, inputs: InputSchema, names: Sequence[str], device: torch.device
    ) -> None:
        self.graph, self.inputs, self.names, self.device = graph, inputs, names, device
        self.shards = Shards.pack(graph, large.LARGE)
        sizes = np.add([*map(len, self.shards.nodes)], [*map(len, self.shards.edges)])
        # The largest must fit in memory anyway, and would cost the most to measure again.
        by_size = np.argsort(-sizes, kind="stable")
        self.kept = {int(by_size[0]), *by_size[sizes[by_size].cumsum() <= MOST_KEPT].tolist()}
        self._measured: dict[int, Measured] = {}

    def __getitem__(self, number: int) -> Measured:
        found = self._measured.get(number) or Measured(
            self.shards[number], self.inputs, self.device
        )
        if number in self.kept:
            self._measured[number] = found
        return found

    @cached_property
    def structure(self) -> Tensor:
        whole = torch.empty(self.graph.node_count, len(STRUCTURE), device=self.device)
        for number, nodes in enumerate(self.shards.nodes):
            whole[nodes] = self[number].structure_of(self.names)
        return whole

    def release(self) -> None:
        self._measured.clear()


class Views:
    def __init__(self, measured: MeasuredShards, clusters: Clusters, fill: Tensor) -> None:
        self.measured, self.clusters, self.fill = measured, clusters, fill
        self.graph, self.node_count = measured.graph, measured.graph.node_count
        self.measures = measures_of(measured.names, self.graph)
        self._views: dict[int, View] = {}

    @classmethod
    def of(cls, model: RiskModel, graph: Graph) -> Self:
        """As `model.view`."""
        measured = MeasuredShards(graph, model.spec.inputs, model.spec.measures, model.device)
        return cls(measured, model.clusters, model.fill)

    @cached_property
    def cluster(self) -> Array:
        return assign_clusters(self.clusters, self.measured.structure)

    def measure_kept(self, progress: Callable[[int, int], None]) -> None:
        """Now, and not when they are first asked for."""
        for done, number in enumerate(sorted(self.measured.kept), 1):
            self._on(number, lambda _: None)
            progress(done, len(self.measured.kept))

    def each(self, work: Callable[[ShardView], Result]) -> list[Result]:
        """The results may not hold on to a view, or all the shards would be in memory at once."""
        return [self._on(number, work) for number in range(len(self.measured.shards))]

    def of_nodes(self, nodes: Array, work: Callable[[View, Tensor], Tensor]) -> Tensor:
        """A row for each of `nodes`. `work` gives those of a view's own."""
        return self._gathered(
            nodes, self.measured.shards.nodes, lambda v, own: work(v, v.adjacency.tensor(own))
        )

    def of_edges(self, edges: Array, work: Callable[[View, Array], Array]) -> Array:
        held = self.measured.shards.edges
        return self._gathered(edges, held, lambda v, own: torch.from_numpy(work(v, own))).numpy()

    def of_all(self, work: Callable[[View], Tensor]) -> Array:
        """The same for every node."""
        return self.of_nodes(np.arange(self.node_count), lambda view, _: work(view)).cpu().numpy()

    def release(self) -> None:
        """Frees a large graph's measures. They are worked out again if they are asked for."""
        if large.is_large(self.graph):
            self._views.clear()
            self.measured.release()

    def _gathered(
        self, wanted: Array, held: list[Array], work: Callable[[View, Array], Tensor]
    ) -> Tensor:
        if len(held) == 1 or not len(wanted):
            return self._on(0, lambda shard: work(shard.view, wanted))
        whole = None
        for number, members in enumerate(held):
            which, own = located(wanted, members)
            if len(own):
                rows = self._on(number, lambda shard, own=own: work(shard.view, own))  # type: ignore[misc]
                whole = rows.new_empty(len(wanted), *rows.shape[1:]) if whole is None else whole
                whole[which] = rows
        assert whole is not None
        return whole

    def _on(self, number: int, work: Callable[[ShardView], Result]) -> Result:
        shards = self.measured.shards
        view = self._views.get(number) or View(
            self.measured[number], self.measured.names, self.clusters, self.fill
        )
        if number in self.measured.kept:
            self._views[number] = view
        result = work(shard := ShardView(view, shards.nodes[number], shards.edges[number]))
        # The transfers' inputs take more memory than the measures, so one shard at most keeps them.
        if len(shard.edges) < MOST_OF_A_GRAPH * self.graph.edge_count:
            view.encoded.clear()
            view.worked_out.clear()
        return result


def assign_clusters(clusters: Clusters, structure: Tensor) -> Array:
    parts = [clusters.assign(structure[block])[0] for block in large.large_blocks(len(structure))]
    return torch.cat(parts).cpu().numpy()
