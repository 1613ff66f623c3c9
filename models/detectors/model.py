"""Everything that was fitted, and how it turns a graph into scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from sinktrace.models.detectors.base import Detector
from sinktrace.models.detectors.transfers import Transfers
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array, Graph
from sinktrace.models.manifest import Calibration, ModelSpec
from sinktrace.models.measures.clusters import Clusters
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import Measured, View
from sinktrace.models.progress import portion

# In float64 the sigmoid of 37 or more is exactly 1, so the riskiest nodes would all tie.
# Log-odds above this value grow only logarithmically.
COMPRESS_FROM = 25.0
# For progress: scoring the transfers takes about this many times as long as another detector.
_TRANSFERS_COST = 5


def calibrated(calibration: Calibration, log_odds: Mapping[str, Tensor]) -> Tensor:
    parts = [weight * log_odds[name].double() for name, weight in calibration.weights.items()]
    total = calibration.intercept + torch.stack(parts).sum(0)
    excess = (total - COMPRESS_FROM).clamp(min=0)
    # Equal log-odds must get equal scores, but PyTorch's sigmoid can differ in the last bit with
    # a value's position in the tensor. So each distinct value is converted once.
    distinct, repeat = (total.clamp(max=COMPRESS_FROM) + excess.log1p()).unique(return_inverse=True)
    score: Tensor = distinct.sigmoid()[repeat]
    return score


@dataclass(frozen=True)
class RiskModel:
    """`fill` holds the node features' training medians. `typical` holds, for each scope's name,
    every measure's median over licit training nodes, or, if the model learned planted schemes,
    over the real graph's nodes that are not labelled illicit."""

    spec: ModelSpec
    clusters: Clusters
    fill: Tensor
    typical: Mapping[str, Tensor]
    detectors: Mapping[str, Detector]

    @property
    def device(self) -> torch.device:
        return self.fill.device

    def view(self, graph: Graph) -> View:
        """`graph` must already fit `spec.inputs`."""
        measured = Measured(graph, self.spec.inputs, self.device)
        return View(measured, self.spec.measures, self.clusters, self.fill)

    def score(self, view: View) -> Tensor:
        calibration = self.spec.calibration
        weights = calibration.weights
        costs = {name: _TRANSFERS_COST if name == "transfers" else 1 for name in weights}
        log_odds = {}
        for name, cost in costs.items():
            with portion(cost / sum(costs.values())):
                log_odds[name] = self.detectors[name].log_odds(view)
        if not all(values.isfinite().all() for values in log_odds.values()):
            raise InputError("Some node features are too large for the model to score.")
        return calibrated(calibration, log_odds)

    @property
    def transfers(self) -> Transfers | None:
        detector = self.detectors.get("transfers")
        return detector if isinstance(detector, Transfers) else None

    @property
    def transfer_weight(self) -> float:
        """What a node's log-odds gain for each unit in those of its highest transfer's score."""
        if self.transfers is None:
            return 0.0
        return self.spec.calibration.weights["transfers"] / self.transfers.settings.slope

    def transfer_scores(self, view: View) -> Array | None:
        """(edges,) float32, where the model scores transfers."""
        if self.transfers is None:
            return None
        return self.transfers.calibrated(self.transfers.of_transfers(view))

    def transfer_share(self, view: View, nodes: Tensor) -> Tensor | None:
        """(nodes,) what each one's highest transfer adds to its calibrated log-odds, against a
        typical node's. With the shares of `attribute`, that makes the whole, less a constant."""
        if self.transfers is None:
            return None
        above = self.transfers.log_odds(view)[nodes] - self.transfers.settings.typical
        return self.spec.calibration.weights["transfers"] * above

    def attribute(self, view: View, nodes: Tensor) -> dict[Scope, Tensor]:
        """(nodes, measures) shares of the calibrated log-odds, for each scope."""
        shares: dict[Scope, Tensor] = {}
        for name, weight in self.spec.calibration.weights.items():
            for scope, share in (
                self.detectors[name].attribute(view, nodes, self.typical["own"]).items()
            ):
                share.mul_(weight)
                shares[scope] = share.add_(shares[scope]) if scope in shares else share
        return shares
