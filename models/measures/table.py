"""A graph as the models see it: a table of measures with a row for each node."""

from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.blocks import empty_table, row_blocks
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures import motifs
from sinktrace.models.measures.catalogue import FAMILIES, FAMILY_OF, MEASURES, Measure
from sinktrace.models.measures.clusters import Clusters
from sinktrace.models.measures.forms import GraphForms

Rows: TypeAlias = Tensor | slice

FEATURE_PREFIX = "column:"
FLOAT32_MAX = float(np.finfo(np.float32).max)


def pick_rows(table: Tensor, rows: Rows) -> Tensor:
    # Several times as fast as indexing with a tensor.
    return table[rows] if isinstance(rows, slice) else table.index_select(0, rows)


class Measured:
    """A graph's measures that need no fitted model. A family is worked out when first asked for.

    `timeline` spares making the graph's own. It may be a larger graph's, narrowed to these edges.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: InputSchema,
        device: torch.device,
        timeline: Timeline | None = None,
    ) -> None:
        self.graph, self.inputs = graph, inputs
        self._forms = GraphForms(graph, inputs.soon or 0.0, device, timeline)
        self.adjacency, self.structure = self._forms.adjacency, self._forms.structure
        self._families: dict[str, dict[str, Tensor]] = {}

    def __getitem__(self, name: str) -> Tensor:
        family = FAMILY_OF[name]
        if family not in self._families:
            self._families[family] = {
                name: self.adjacency.tensor(values).float().clamp(-FLOAT32_MAX, FLOAT32_MAX)
                for name, values in FAMILIES[family].compute(self._forms).items()
            }
        return self._families[family][name]

    def table(self, names: Sequence[str], given: Mapping[str, Tensor]) -> Tensor:
        """(nodes, names). The measures of amounts and times are worked out on a second core."""
        reads = {name: FAMILIES[FAMILY_OF[name]].reads for name in names if name not in given}
        with ThreadPoolExecutor(1) as other_core:
            aside = [name for name in reads if reads[name] == "transfers"]
            working = other_core.map(self.__getitem__, aside)
            found = {name: self[name] for name in reads if reads[name] == "links"}
            found |= dict(zip(aside, working, strict=True)) | dict(given)
        columns = [found[name] if name in found else self[name] for name in names]
        table = empty_table(self.graph.node_count, len(names), self.adjacency.device)
        for block in row_blocks(len(table)):
            table[block] = torch.stack([column[block] for column in columns]).T
        # Keep views of the table in place of the separate columns, so that those are freed.
        for name, column in zip(names, table.unbind(1), strict=True):
            if name not in given:
                self._families[FAMILY_OF[name]][name] = column
        return table

    def take_timeline(self) -> Timeline:
        """The caller decides how much of it to keep. It is made again if it is asked for."""
        timeline = self._forms.timeline
        del self._forms.timeline
        return timeline

    def motifs_of(self, nodes: Tensor) -> dict[str, Tensor]:
        """The motif counts of a few nodes, without counting everyone's if no model has."""
        found = self._families.get("motifs") or motifs.measure_motifs(self.adjacency, nodes)
        return {name: values[nodes] for name, values in found.items()}


class View:
    """Columns: the named measures, which begin with the paper's, then the graph's node features."""

    def __init__(
        self, measured: Measured, names: Sequence[str], clusters: Clusters, fill: Tensor
    ) -> None:
        self.measured, self.clusters, self.fill = measured, clusters, fill
        self.graph, self.adjacency = measured.graph, measured.adjacency
        self.node_count = self.graph.node_count
        self.cluster, self.sink_distance = clusters.assign(measured.structure)

        self.derived = measured.table(names, {"sink_distance": self.sink_distance})
        # What each encoder made of these columns: costly, and needed again for reasons.
        self.encoded: dict[Hashable, Tensor] = {}
        # The same for the transfers' inputs and scores.
        self.worked_out: dict[Hashable, Any] = {}
        given = [
            Measure(FEATURE_PREFIX + name, name, given=True) for name in self.graph.feature_names
        ]
        self.measures = (*(MEASURES[name] for name in names), *given)
        self.position = {measure.name: index for index, measure in enumerate(self.measures)}
        features = self.graph.features
        self.features = self.derived[:, :0] if features is None else self.adjacency.tensor(features)

    def values(self, rows: Rows) -> Tensor:
        """(rows, measures) float32, with missing node features filled."""
        features = pick_rows(self.features, rows)
        # A sum is NaN if any value is, and far quicker to take than a mask.
        if features.sum().isnan():
            features = torch.where(features.isnan(), self.fill, features)
        return torch.cat([pick_rows(self.derived, rows), features], 1)

    def cells(self, nodes: Tensor, measures: Tensor) -> Tensor:
        """The value of each of `nodes` in the matching one of `measures`, which are positions."""
        width = self.derived.shape[1]
        found, given = self.derived[nodes, measures.clamp(max=width - 1)], measures >= width
        columns = measures[given] - width
        features = self.features[nodes[given], columns]
        found[given] = torch.where(features.isnan(), self.fill[columns], features)
        return found

    def positions(self, names: Sequence[str]) -> Array:
        return np.array([self.position[name] for name in names], np.int64)

    def columns(self, names: Sequence[str], rows: Rows) -> Tensor:
        positions = self.positions(names)
        derived_only = positions.max() < self.derived.shape[1]
        table = pick_rows(self.derived, rows) if derived_only else self.values(rows)
        return table.gather(1, self.adjacency.tensor(positions).expand(len(table), -1))
