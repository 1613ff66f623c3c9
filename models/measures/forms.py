"""A graph in the forms that measures are worked out from."""

import torch

from sinktrace.models.cores import shared_property
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.graph.triangles import Triangles
from sinktrace.models.graph.walks import find_rings


class GraphForms:
    """Each form is made when first asked for, and shared by every family of measures."""

    def __init__(
        self, graph: Graph, soon: float, device: torch.device, timeline: Timeline | None = None
    ) -> None:
        self.graph, self.soon, self.device = graph, soon, device
        if timeline is not None:
            vars(self)["timeline"] = timeline

    @shared_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.graph, self.device)

    @shared_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.graph)

    @shared_property
    def rings(self) -> Array:
        return find_rings(self.adjacency.pays, self.adjacency.paid_by)

    @shared_property
    def triangles(self) -> Triangles:
        return Triangles.of(self.adjacency, bounded=False)

    @shared_property
    def bounded_triangles(self) -> Triangles:
        return Triangles.of(self.adjacency, bounded=True)
