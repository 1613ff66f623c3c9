"""Scoring with boosted trees over a node's measures and those of its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.cores import on_all_cores
from sinktrace.models.detectors.base import BundleParts
from sinktrace.models.detectors.forest import ROWS_PER_BLOCK, Forest
from sinktrace.models.detectors.sage import DIRECTED
from sinktrace.models.graph import Array
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.graph.neighbours.columns import copy_rows
from sinktrace.models.measures.neighbourhood import (
    STATISTICS,
    Neighbourhoods,
    Scope,
    summarise,
    summary_picks,
)
from sinktrace.models.measures.table import Rows, View
from sinktrace.models.progress import portion


@dataclass(frozen=True)
class TreeInputs:
    """Which measures the trees see of the node itself, one step away, and two steps away."""

    own: Sequence[str]
    near: Sequence[str]
    far: Sequence[str]

    def groups(self) -> list[tuple[Scope, Sequence[str]]]:
        """The table's columns, in order."""
        groups = [(Scope(), self.own)]
        for first in DIRECTED:
            groups += [(Scope((first,), statistic), self.near) for statistic in STATISTICS]
            for statistic in STATISTICS:
                groups += [(Scope((first, second), statistic), self.far) for second in DIRECTED]
        return groups


class FlowTable:
    """Gives the trees' inputs for any nodes, without ever holding them for all."""

    def __init__(self, view: View, inputs: TreeInputs) -> None:
        self.view, self._own = view, view.positions(inputs.own)
        self._derived = view.derived.cpu().numpy()
        near, width = view.positions(inputs.near), self._derived.shape[1]
        self._near = np.concatenate([summary_picks(each, near, width) for each in STATISTICS])
        # The second step takes the same statistic as the first did.
        self._one_step = self._first_step(inputs.far)
        width = self._one_step.shape[1]
        by_statistic = zip(STATISTICS, np.split(np.arange(width), len(STATISTICS)), strict=True)
        self._far = np.concatenate([summary_picks(*each, width) for each in by_statistic])

    def _first_step(self, names: Sequence[str]) -> Array:
        """(nodes, statistics · relations · names)"""
        view = self.view
        table = view.columns(names, slice(0, view.node_count)).cpu().numpy()
        shape = len(STATISTICS), len(DIRECTED), len(names)
        found, picks = np.empty((view.node_count, *shape), np.float32), np.arange(3 * len(names))

        def fill(block: slice) -> None:
            part = np.empty((len(picks), block.stop - block.start), np.float32)
            for at, relation in enumerate(DIRECTED):
                summarise(view.adjacency[relation].take(block), table, picks, part)
                found[block, :, at] = part.T.reshape(-1, len(STATISTICS), len(names))

        on_all_cores(fill, row_blocks(view.node_count, ROWS_PER_BLOCK))
        return found.reshape(view.node_count, -1)

    def columns(self, nodes: Rows) -> Array:
        """(inputs, nodes)"""
        own, near, far = self._own, self._near, self._far
        values = self.view.values(nodes).cpu().numpy()
        found = np.empty((len(own) + 2 * (len(near) + len(far)), len(values)), np.float32)
        copy_rows(values, np.arange(len(values)), own, found[: len(own)])
        for relation, into in zip(DIRECTED, np.split(found[len(own) :], 2), strict=True):
            neighbours = self.view.adjacency[relation].take(nodes)
            summarise(neighbours, self._derived, near, into[: len(near)])
            summarise(neighbours, self._one_step, far, into[len(near) :])
        return found

    def rows(self, nodes: Rows) -> Tensor:
        return self.view.adjacency.tensor(self.columns(nodes).T.copy())


@dataclass(frozen=True)
class Trees:
    forest: Forest
    inputs: TreeInputs

    def save(self, name: str, parts: BundleParts) -> None:
        parts.files[f"{name}.ubj"] = self.forest.save(layout=vars(self.inputs))

    @classmethod
    def load(cls, name: str, parts: BundleParts) -> Self:
        forest = Forest.load(parts.files.pop(f"{name}.ubj"))
        return cls(forest, TreeInputs(**forest.saved("layout")))

    def log_odds(self, view: View) -> Tensor:
        with portion(0.2):
            table = FlowTable(view, self.inputs)
        with portion(0.8):
            margins = self.forest.margins(table.columns, view.node_count, view.adjacency.device)
        return view.adjacency.tensor(margins)

    def scopes(self) -> list[Scope]:
        return [scope for scope, _ in self.inputs.groups()]

    def attribute(self, view: View, nodes: Tensor, typical: Tensor) -> dict[Scope, Tensor]:
        """(nodes, measures) log-odds for each scope: exact TreeSHAP values."""
        groups, around = self.inputs.groups(), Neighbourhoods.of(view, nodes)
        rows = torch.cat([around.values(*group, STATISTICS) for group in groups], 1)
        shap = self.forest.shares(rows.cpu().numpy(), rows.device)
        parts = view.adjacency.tensor(shap).split([len(names) for _, names in groups], 1)
        shares = {}
        for (scope, names), part in zip(groups, parts, strict=True):
            shares[scope] = typical.new_zeros(len(nodes), len(view.measures))
            shares[scope][:, [view.position[name] for name in names]] = part
        return shares
