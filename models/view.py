"""A graph as the models see it: a table of measures with a row for each node."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.adjacency import Adjacency
from sinktrace.models.clusters import Clusters
from sinktrace.models.flow import amounts, chains, motifs, relays, timing
from sinktrace.models.flow.catalogue import FAMILY_OF, MEASURES, Family, Measure
from sinktrace.models.graph import Array, Graph
from sinktrace.models.manifest import InputSchema
from sinktrace.models.structure import STRUCTURE, measure_structure

Rows: TypeAlias = Tensor | slice

FEATURE_PREFIX = "column:"
FLOAT32_MAX = float(np.finfo(np.float32).max)


class Measured:
    """The measures that nothing fitted enters, each family worked out when first asked for."""

    def __init__(self, graph: Graph, inputs: InputSchema, device: torch.device) -> None:
        self.graph, self.inputs = graph, inputs
        self.adjacency = Adjacency(graph, device)
        self.structure = measure_structure(self.adjacency)
        self._families: dict[Family, dict[str, Tensor]] = {
            "structure": dict(zip(STRUCTURE, self.structure.unbind(1), strict=True))
        }

    def __getitem__(self, name: str) -> Tensor:
        family = FAMILY_OF[name]
        if family not in self._families:
            self._families[family] = {
                name: self.adjacency.tensor(values).float().clamp(-FLOAT32_MAX, FLOAT32_MAX)
                for name, values in self._measure(family).items()
            }
        return self._families[family][name]

    def motifs_of(self, nodes: Tensor) -> dict[str, Tensor]:
        """The motif counts of a few nodes, without counting everyone's if no model has."""
        found = self._families.get("motifs") or motifs.measure_motifs(self.adjacency, nodes)
        return {name: values[nodes] for name, values in found.items()}

    @cached_property
    def _timeline(self) -> timing.Timeline:
        return timing.Timeline.of(self.graph)

    def _measure(self, family: Family) -> Mapping[str, Array | Tensor]:
        soon = self.inputs.soon or 0.0
        measurers: dict[Family, Callable[[], Mapping[str, Array | Tensor]]] = {
            "depths": lambda: chains.measure_depths(self.adjacency),
            "rings": lambda: chains.measure_rings(self.adjacency),
            "peeling": lambda: chains.measure_peeling(self.adjacency),
            "motifs": lambda: motifs.measure_motifs(self.adjacency),
            "counts": lambda: amounts.measure_counts(self.graph),
            "amounts": lambda: amounts.measure_amounts(self.graph),
            "timing": lambda: timing.measure_timing(self._timeline, soon),
            "cycles": lambda: timing.measure_timed_cycles(self._timeline, self.adjacency),
            "relays": lambda: relays.measure_relays(self._timeline, soon),
        }
        return measurers[family]()


class View:
    """Columns: the named measures, which begin with the paper's, then the graph's node features."""

    def __init__(
        self, measured: Measured, names: Sequence[str], clusters: Clusters, fill: Tensor
    ) -> None:
        self.measured, self.clusters, self.fill = measured, clusters, fill
        self.graph, self.adjacency = measured.graph, measured.adjacency
        self.node_count = self.graph.node_count
        self.cluster, self.sink_distance = clusters.assign(measured.structure)

        self.derived = torch.stack(
            [self.sink_distance if name == "sink_distance" else measured[name] for name in names], 1
        )
        given = [
            Measure(FEATURE_PREFIX + name, name, given=True) for name in self.graph.feature_names
        ]
        self.measures = (*(MEASURES[name] for name in names), *given)
        self.position = {measure.name: index for index, measure in enumerate(self.measures)}
        features = self.graph.features
        self.features = self.derived[:, :0] if features is None else self.adjacency.tensor(features)

    def values(self, rows: Rows) -> Tensor:
        """(rows, measures) float32, with missing node features filled."""
        features = self.features[rows]
        # A sum is NaN if any value is, and far quicker to take than a mask.
        if features.sum().isnan():
            features = torch.where(features.isnan(), self.fill, features)
        return torch.cat([self.derived[rows], features], 1)

    def columns(self, names: Sequence[str], rows: Rows) -> Tensor:
        positions = [self.position[name] for name in names]
        derived_only = max(positions) < self.derived.shape[1]
        return (self.derived[rows] if derived_only else self.values(rows))[:, positions]
