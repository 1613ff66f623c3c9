"""A graph as the models see it: a table of measures with a row for each node."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.cores import on_all_cores
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.adjacency import Adjacency
from sinktrace.models.graph.blocks import empty_table, row_blocks
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures import motifs
from sinktrace.models.measures.catalogue import (
    FAMILIES,
    FAMILY_OF,
    FITTED,
    MEASURES,
    SINK_DISTANCE,
    Measure,
    in_working_order,
)
from sinktrace.models.measures.clusters import Clusters
from sinktrace.models.measures.forms import GraphForms
from sinktrace.models.measures.structure import STRUCTURE

Rows: TypeAlias = Tensor | slice

FEATURE_PREFIX = "column:"
FLOAT32_MAX = float(np.finfo(np.float32).max)
_ROWS_FILLED_AT_ONCE = 8192


def pick_rows(table: Tensor, rows: Rows) -> Tensor:
    # Several times as fast as indexing with a tensor.
    return table[rows] if isinstance(rows, slice) else table.index_select(0, rows)


def measures_of(names: Sequence[str], graph: Graph) -> tuple[Measure, ...]:
    """A view's columns."""
    given = [Measure(FEATURE_PREFIX + name, name, given=True) for name in graph.feature_names]
    return (*(MEASURES[name] for name in names), *given)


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
        self.graph, self.inputs, self.device = graph, inputs, device
        self._forms = GraphForms(graph, inputs.soon or 0.0, device, timeline)
        self._columns: dict[str, Tensor] = {}

    @property
    def adjacency(self) -> Adjacency:
        return self._forms.adjacency

    def structure_of(self, measures: Sequence[str] = STRUCTURE) -> Tensor:
        """The columns that clusters are made of, with which a model's `measures` begin."""
        return self.table(measures[: len(STRUCTURE)])

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._columns:
            self._work_out(FAMILY_OF[name])
        return self._columns[name]

    def _work_out(self, family: str) -> None:
        """Rounding to float32 hides the order of sums."""
        for name, values in FAMILIES[family].compute(self._forms).items():
            column = torch.as_tensor(values, device=self.device).float()
            self._columns[name] = column.clamp_(-FLOAT32_MAX, FLOAT32_MAX)

    def table(self, names: Sequence[str], blank: Collection[str] = ()) -> Tensor:
        """(nodes, names), worked out on all cores. The `blank` columns are the caller's to fill."""
        table = empty_table(self.graph.node_count, len(names), self.device)
        places: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, place in zip(names, table.unbind(1), strict=True):
            if name not in blank:
                places[FAMILY_OF[name]][name] = place

        def fill(family: str) -> None:
            pairs = [(place, self[name]) for name, place in places[family].items()]
            for block in row_blocks(len(table), _ROWS_FILLED_AT_ONCE):
                for place, column in pairs:
                    place[block] = column[block]
            # Views of the table take the place of the separate columns, so that those are freed.
            self._columns.update(places[family])

        on_all_cores(fill, in_working_order(places))
        return table

    def take_timeline(self) -> Timeline:
        """The caller decides how much of it to keep. It is made again if it is asked for."""
        timeline = self._forms.timeline
        del self._forms.timeline
        return timeline

    def motifs_of(self, nodes: Tensor) -> dict[str, Tensor]:
        """The motif counts of a few nodes, without counting everyone's if no model has."""
        names = [measure.name for measure in FAMILIES["motifs"].measures]
        if names[0] in self._columns:
            return {name: self[name][nodes] for name in names}
        picks = nodes.cpu().numpy()
        found = motifs.measure_motifs(self.adjacency, picks)
        return {name: self.adjacency.tensor(found[name][picks]).float() for name in names}


class View:
    """Columns: the named measures, which begin with the paper's, then the graph's node features."""

    def __init__(
        self, measured: Measured, names: Sequence[str], clusters: Clusters, fill: Tensor
    ) -> None:
        self.measured, self.clusters, self.fill = measured, clusters, fill
        self.derived = measured.table(names, blank=[FITTED.name])
        self.graph, self.adjacency = measured.graph, measured.adjacency
        self.node_count = self.graph.node_count
        self.structure = self.derived[:, : len(STRUCTURE)]
        self.cluster, self.sink_distance = clusters.assign(self.structure)
        self.derived[:, SINK_DISTANCE] = self.sink_distance
        # What each encoder made of these columns: costly, and needed again for reasons.
        self.encoded: dict[Hashable, Tensor] = {}
        # The same for the transfers' inputs and scores.
        self.worked_out: dict[Hashable, Any] = {}
        self.measures = measures_of(names, self.graph)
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
