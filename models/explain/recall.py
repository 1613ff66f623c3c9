"""Explaining a node from what scoring worked out, without measuring its component again.

Reasons compare a node with those up to two steps away, and some of their measures, such as
PageRank, rest on the whole component. So no smaller graph would give the same ones.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.explain.explanations import explain_nodes
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.blocks import in_blocks_that_fit
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.measures.table import Measured, View
from sinktrace.models.transfers.table import TransferTable


@dataclass(frozen=True)
class Workings:
    """What a shard's scores were made from. Rows follow its `graph`, as the model saw it.

    order     its nodes, the highest-scoring first
    derived   the view's
    log_odds  the transfers', not yet calibrated, where the model scores them
    one_off   there too: the measures on the pairs that dealt once
    """

    graph: Graph
    scores: Array
    order: Array
    derived: Array
    log_odds: Array | None = None
    one_off: Array | None = None

    @classmethod
    def of(cls, model: RiskModel, view: View, scores: Array, order: Array) -> Self:
        graph = replace(view.graph, attributes=None)
        found = cls(graph, scores, order, view.derived.cpu().numpy())
        if (detector := model.transfers) is None:
            return found
        one_off = detector.table(view).one_off
        return replace(found, log_odds=detector.of_transfers(view), one_off=one_off)


OnWorkings: TypeAlias = Callable[[int, Workings], None]
"""Takes each shard's, with its number."""


class _Recalled(Measured):
    """It has the links of the whole graph, and of the transfers only the `edges`."""

    def __init__(self, model: RiskModel, workings: Workings, edges: Array) -> None:
        super().__init__(workings.graph, model.spec.inputs, model.device)
        whole = workings.graph
        bare = replace(whole, features=None).with_edges(edges)
        self.graph = replace(bare, features=whole.features)
        self._derived = torch.as_tensor(workings.derived, device=model.device)
        self._columns.update(zip(model.spec.measures, self._derived.unbind(1), strict=True))

    def table(self, names: Sequence[str], blank: Collection[str] = ()) -> Tensor:
        return self._derived

    def take_timeline(self) -> Timeline:
        return Timeline.of(self.graph)


def _around_highest(graph: Graph, log_odds: Array | None, node: int) -> Array:
    """Every transfer of the node, and of the other ends of its highest-scoring ones."""
    if log_odds is None:
        return np.arange(0)
    own = np.flatnonzero((graph.source == node) | (graph.target == node))
    is_end = graph.ends_of(own[log_odds[own] == log_odds[own].max(initial=-np.inf)])
    return np.flatnonzero(is_end[graph.source] | is_end[graph.target])


def explain_from(model: RiskModel, workings: Workings, node: int) -> pa.Table:
    """The row that `explain_nodes` gives on the whole shard."""
    edges = _around_highest(workings.graph, workings.log_odds, node)

    def work() -> pa.Table:
        measured = _Recalled(model, workings, edges)
        view = View(measured, model.spec.measures, model.clusters, model.fill)
        if model.transfers and workings.log_odds is not None:
            view.worked_out[model.transfers] = workings.log_odds[edges]
            TransferTable.of(view, model.transfers.settings.measures, workings.one_off)
        return explain_nodes(model, view, np.array([node]), workings.order)

    return in_blocks_that_fit(model.device, work)
