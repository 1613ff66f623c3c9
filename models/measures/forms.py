"""A graph in the forms that measures are worked out from."""

from functools import cached_property

import torch

from sinktrace.models.graph import Graph
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.graph.triangles import Triangles
from sinktrace.models.measures.structure import measure_structure


class GraphForms:
    """Each form is made once, and shared by every family of measures that reads it."""

    def __init__(
        self, graph: Graph, soon: float, device: torch.device, timeline: Timeline | None = None
    ) -> None:
        self.graph, self.soon = graph, soon
        if timeline is not None:
            self.timeline = timeline
        self.adjacency = Adjacency(graph, device)
        self.triangles = Triangles(self.adjacency)
        self.structure = measure_structure(self.adjacency, self.triangles)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.graph)
