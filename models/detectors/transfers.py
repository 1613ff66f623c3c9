"""Scoring each transfer with boosted trees. An account takes the highest of its transfers'.

A second round looks again at the transfers that the first found likely. It sees the first
round's scores of each and of the transfers around it, and the two rounds count alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from sinktrace.models.detectors.base import BundleParts
from sinktrace.models.detectors.forest import Forest
from sinktrace.models.graph import Array, Graph
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import View
from sinktrace.models.progress import portion
from sinktrace.models.transfers.table import TransferTable

# Beyond these, float32 would round a score to 0 or 1.
_SCORE_RANGE = (float(np.finfo(np.float32).tiny), 1 - float(np.finfo(np.float32).epsneg))


@dataclass(frozen=True)
class TransferSettings:
    """
    measures          those that the trees see of each end
    screen            the first round's log-odds from which a transfer gets the second
    floor             the log-odds of an account with no transfer, and the least of any account
    typical           those of a typical account
    slope, intercept  turn a transfer's log-odds into those of its score
    """

    measures: Sequence[str]
    screen: float
    floor: float
    typical: float = 0.0
    slope: float = 1.0
    intercept: float = 0.0


def margins(
    forest: Forest, columns: Callable[[Array], Array], edges: Array, device: torch.device
) -> Array:
    return forest.margins(lambda block: columns(edges[block]), len(edges), device)


def highest_of_each_node(graph: Graph, log_odds: Array, floor: float) -> Array:
    highest = np.full(graph.node_count, floor, np.float32)
    for ends in (graph.source, graph.target):
        np.maximum.at(highest, ends, log_odds)
    return highest


@dataclass(frozen=True, eq=False)
class Transfers:
    first: Forest
    second: Forest
    settings: TransferSettings

    def save(self, name: str, parts: BundleParts) -> None:
        parts.files[f"{name}_1.ubj"] = self.first.save(settings=asdict(self.settings))
        parts.files[f"{name}_2.ubj"] = self.second.save()

    @classmethod
    def load(cls, name: str, parts: BundleParts) -> Self:
        first, second = (Forest.load(parts.files.pop(f"{name}_{n}.ubj")) for n in (1, 2))
        return cls(first, second, TransferSettings(**first.saved("settings")))

    def table(self, view: View) -> TransferTable:
        return TransferTable.of(view, self.settings.measures)

    def of_transfers(self, view: View) -> Array:
        """(edges,) float32 log-odds, not yet calibrated."""
        if self not in view.worked_out:
            with portion(0.5):
                table = self.table(view)
            device, edges = view.adjacency.device, np.arange(view.graph.edge_count, dtype=np.int32)
            with portion(0.35):
                log_odds = margins(self.first, table.columns, edges, device)
            likely = edges[log_odds >= self.settings.screen]
            del edges
            with portion(0.02):
                columns = table.around(expit(log_odds))
            with portion(0.13):
                second = margins(self.second, columns, likely, device)
            log_odds[likely] = (log_odds[likely] + second) / 2
            view.worked_out[self] = log_odds
        found: Array = view.worked_out[self]
        return found

    def calibrated(self, log_odds: Array | float) -> Array:
        line = self.settings.slope * np.asarray(log_odds, np.float64) + self.settings.intercept
        scores: Array = expit(line).clip(*_SCORE_RANGE).astype(np.float32)
        return scores

    def log_odds(self, view: View) -> Tensor:
        if (key := (self, "nodes")) not in view.worked_out:
            log_odds, floor = self.of_transfers(view), self.settings.floor
            view.worked_out[key] = highest_of_each_node(view.graph, log_odds, floor)
        return view.adjacency.tensor(view.worked_out[key].copy())

    def scopes(self) -> list[Scope]:
        return []

    def attribute(self, view: View, nodes: Tensor, typical: Tensor) -> dict[Scope, Tensor]:
        """A node's log-odds are a transfer's, and no measure's: see `RiskModel.transfer_share`."""
        return {}
