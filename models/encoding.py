"""Turning a node's measures into a network's input."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from sinktrace.models.clusters import Clusters
from sinktrace.models.flow.catalogue import SINK_DISTANCE
from sinktrace.models.structure import STRUCTURE

LARGEST_DEVIATION = 8.0


@dataclass(frozen=True)
class Encoder:
    """input = [the view's `columns`, standardised | one-hot cluster | sink distance].

    With no columns, the paper's five standardised measures stand in. With `unit`, a column is
    first compressed to asinh(value / unit). `gain` is 0 for a column that never varied, whose
    weights have learned nothing.
    """

    columns: Tensor
    mean: Tensor
    gain: Tensor
    unit: Tensor | None = None

    def __call__(self, values: Tensor, clusters: Clusters) -> Tensor:
        structure = values[:, : len(STRUCTURE)]
        cluster, distance = clusters.assign(structure)
        body = self._standardise(values) if len(self.columns) else clusters.standardise(structure)
        return torch.cat([body, one_hot(cluster, len(clusters.centroids)), distance[:, None]], 1)

    def _standardise(self, values: Tensor) -> Tensor:
        chosen = values.index_select(1, self.columns).double()
        if self.unit is None:
            return chosen.sub_(self.mean).mul_(self.gain)
        chosen.div_(self.unit).asinh_().sub_(self.mean).mul_(self.gain)
        return chosen.nan_to_num_().clamp_(-LARGEST_DEVIATION, LARGEST_DEVIATION)

    def origins(self, clusters: Clusters) -> Tensor:
        """The view's column behind each input. Cluster membership goes with the sink distance."""
        body = self.columns if len(self.columns) else self.columns.new_tensor(range(len(STRUCTURE)))
        return torch.cat([body, body.new_full((len(clusters.centroids) + 1,), SINK_DISTANCE)])
