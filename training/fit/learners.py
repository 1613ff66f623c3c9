"""How each detector is fitted: once for every fold, and then on all the training labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.detectors.base import Detector
from sinktrace.models.detectors.encoding import Encoder
from sinktrace.models.detectors.forest import ROWS_PER_BLOCK, Forest
from sinktrace.models.detectors.sage import Sage
from sinktrace.models.detectors.transfers import Transfers, margins
from sinktrace.models.detectors.trees import FlowTable, Trees
from sinktrace.models.graph import ILLICIT, UNLABELLED, Array
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.measures.table import View
from sinktrace.training.fit import large
from sinktrace.training.fit.boosting import (
    MOST_WEAK,
    WEAK_WEIGHT,
    WINDOWED_EFFORT,
    boost,
    choose_inputs,
    two_at_a_time,
)
from sinktrace.training.fit.calibration import fit_platt
from sinktrace.training.fit.encoders import flow_encoder, paper_encoder
from sinktrace.training.fit.folds import NEVER_HELD_OUT, Folds
from sinktrace.training.fit.network import (
    DIRECTED_NETWORK,
    PAPER_NETWORK,
    NetworkSettings,
    Subgraph,
    fit_network,
    stop_early,
)
from sinktrace.training.fit.transfers import TransferFitter, label_transfers, more_suspect_end
from sinktrace.training.fit.views import ShardView, Views
from sinktrace.training.settings import Progress


@dataclass(frozen=True)
class Task:
    """What every learner is given.

    truth           the labels of the `labelled` nodes
    unlabelled      nodes, in a random order, that may be learned from as ordinary traffic
    group           a number for each node, which the accounts of one scheme share
    transfer_label  the edges' own labels, where the file has any
    skipped_edges   a mask of those that are no examples
    account         in windows, the account that each node is a copy of
    """

    views: Views
    labelled: Array
    truth: Array
    folds: Folds
    seed: int
    progress: Progress
    unlabelled: Array
    group: Array
    transfer_label: Array | None = None
    skipped_edges: Array | None = None
    account: Array | None = None

    def thinned(self, most: int) -> tuple[Self, Array]:
        """With up to about so many nodes of each class, and how many each stands for."""
        fold = self.folds.held_out_in[self.labelled]
        kept, weight = large.thinned(self.truth, most, self.seed, fold)
        return replace(self, labelled=self.labelled[kept], truth=self.truth[kept]), weight

    def scored_by_fold(self, stage: str, score: Callable[[ShardView], Array]) -> Array:
        """Every node's log-odds, from those of each shard."""
        whole, done = np.zeros(self.views.node_count, np.float32), 0

        def fill(shard: ShardView) -> None:
            nonlocal done
            self.progress(stage, done, len(whole))
            whole[shard.nodes] = score(shard)
            done += len(shard.nodes)

        self.views.each(fill)
        self.progress(stage, done, len(whole))
        return whole

    def with_unlabelled(self, count: int) -> tuple[Array, Array, Array]:
        """The labelled nodes and up to `count` others, their targets, and which are the others."""
        label = np.full(self.views.node_count, UNLABELLED, np.int8)
        label[self.labelled] = self.truth
        nodes = np.union1d(self.labelled, self.unlabelled[:count])
        return nodes, (label[nodes] == ILLICIT).astype(np.int8), label[nodes] == UNLABELLED


class Learner(Protocol):
    """The fitting half of a detector's contract. Making one validates it on the task's folds."""

    @property
    def held_out(self) -> Array:
        """Each node's log-odds from the fold that did not learn its label; 0 if it is in none."""

    @property
    def epochs(self) -> int | None:
        """The number that early stopping chose, if it stops early."""

    def refit(self) -> Detector:
        """The detector, fitted on all the labels."""


class NetworkLearner:
    def __init__(
        self, task: Task, encoder: Encoder, settings: NetworkSettings, unlabelled: int = 0
    ) -> None:
        self.task, self.encoder, self.settings = task, encoder, settings
        # The loss weighs the two classes alike, so the nodes that are kept need no weight.
        fewer = task.thinned(large.MOST_IN_NETWORK)[0] if large.is_large(task.views.graph) else task
        nodes, target, _ = fewer.with_unlabelled(unlabelled)
        self.label = torch.as_tensor(target, device=task.views.fill.device).long()
        self.subgraph = Subgraph.within(task.views, encoder, settings.relations, nodes, task.seed)
        networks, self.epochs = stop_early(
            self.subgraph,
            encoder,
            self.label,
            task.folds.among(nodes),
            settings,
            task.seed,
            task.progress,
        )

        def score(shard: ShardView) -> Array:
            log_odds = np.zeros(len(shard.nodes), np.float32)
            for fold, network in enumerate(networks):
                if (held_out := task.folds.held_out_in[shard.nodes] == fold).any():
                    np.copyto(log_odds, network.log_odds(shard.view).cpu(), where=held_out)
            return log_odds

        self.held_out = task.scored_by_fold(f"Scoring the folds with {settings.name}", score)

    def refit(self) -> Sage:
        seed, progress = self.task.seed, self.task.progress
        return fit_network(
            self.subgraph, self.encoder, self.label, self.epochs, self.settings, seed, progress
        )


class TreeLearner:
    epochs = None

    def __init__(self, task: Task) -> None:
        self.inputs = choose_inputs(task.views.measures)
        *forests, whole = self._fit(task)
        self.trees = Trees(whole, self.inputs)

        def score(shard: ShardView) -> Array:
            adjacency, log_odds = shard.view.adjacency, np.zeros(len(shard.nodes), np.float32)
            table = FlowTable(shard.view, self.inputs)

            def columns(nodes: Array) -> Array:
                return table.columns(adjacency.tensor(nodes))

            for fold, forest in enumerate(forests):
                nodes = np.flatnonzero(task.folds.held_out_in[shard.nodes] == fold)
                log_odds[nodes] = margins(forest, columns, nodes, adjacency.device)
            return log_odds

        self.held_out = task.scored_by_fold("Validating the trees", score)

    def _fit(self, task: Task) -> list[Forest]:
        """Each fold's trees, and then those that learn from all the labels."""
        progress = partial(task.progress, "Fitting the trees")
        progress(0, task.folds.count + 1)
        fewer, stands_for = task.thinned(large.MOST_IN_TREES)
        learned, target, is_weak = fewer.with_unlabelled(MOST_WEAK)
        weight = np.full(len(learned), WEAK_WEIGHT)
        weight[~is_weak] = stands_for
        rows = task.views.of_nodes(learned, self._rows).cpu().numpy()
        effort = 1 if task.account is None else WINDOWED_EFFORT

        def fit(among: Array | slice) -> Forest:
            return Forest.of(boost(rows[among], target[among], task.seed, weight[among], effort))

        seen = [task.folds.learned_by(fold)[learned] for fold in range(task.folds.count)]
        parts: list[Array | slice] = [*seen, slice(None)]
        return two_at_a_time(fit, parts, progress)

    def _rows(self, view: View, nodes: Tensor) -> Tensor:
        table = FlowTable(view, self.inputs)
        blocks = row_blocks(len(nodes), ROWS_PER_BLOCK)
        return torch.cat([table.rows(nodes[block]) for block in blocks])

    def refit(self) -> Trees:
        return self.trees


class TransferLearner:
    epochs = None

    def __init__(self, task: Task) -> None:
        self.task, folds, graph = task, task.folds, task.views.graph
        self.label = np.full(graph.node_count, UNLABELLED, np.int8)
        self.label[task.labelled] = task.truth
        # An outside party's transfers are as ordinary as their other ends.
        unknown = (self.label == UNLABELLED) & ~graph.is_outside
        unknown[task.unlabelled] = False
        self.fitter = TransferFitter(
            task.views,
            self.label,
            task.transfer_label,
            task.group,
            task.seed,
            unknown,
            task.skipped_edges,
            task.account,
        )
        seen = [*map(folds.learned_by, range(folds.count)), np.ones(graph.node_count, bool)]
        *detectors, self.detector = self.fitter.fit(
            seen, partial(task.progress, "Fitting the transfers' trees")
        )
        # An edge is judged by the fold of its more suspect end, which has seen nothing of that.
        self.fold_of_edge = folds.held_out_in[more_suspect_end(graph, self.label)]
        self.of_edges = np.zeros(graph.edge_count, np.float32)

        def score(shard: ShardView) -> Array:
            view, log_odds = shard.view, np.zeros(len(shard.nodes), np.float32)
            of_nodes, of_edges = folds.held_out_in[shard.nodes], self.fold_of_edge[shard.edges]
            for fold, detector in enumerate(detectors):
                if (held_out := of_nodes == fold).any():
                    np.copyto(log_odds, detector.log_odds(view).cpu(), where=held_out)
                    own = of_edges == fold
                    self.of_edges[shard.edges[own]] = view.worked_out.pop(detector)[own]
            return log_odds

        self.held_out = task.scored_by_fold("Validating the transfers' trees", score)

    def refit(self) -> Transfers:
        task, graph, detector = self.task, self.task.views.graph, self.detector
        edges = self.fitter.order[self.fold_of_edge[self.fitter.order] != NEVER_HELD_OUT]
        truth = label_transfers(graph, self.label, task.transfer_label, task.account).label
        slope, intercept = fit_platt(truth[edges], self.of_edges[edges])
        is_ordinary = (self.label != ILLICIT) & ~graph.is_outside
        ordinary = self.held_out[task.folds.held_out & is_ordinary]
        settings = replace(
            detector.settings, slope=slope, intercept=intercept, typical=float(np.median(ordinary))
        )
        return replace(detector, settings=settings)


# A network's cost grows with its nodes, so it takes fewer unlabelled ones at their full weight.
_IN_NETWORK = round(MOST_WEAK * WEAK_WEIGHT)
LEARNERS: dict[str, Callable[[Task], Learner]] = {
    "paper": lambda task: NetworkLearner(task, paper_encoder(task.views), PAPER_NETWORK),
    "network": lambda task: NetworkLearner(
        task, flow_encoder(task.views), DIRECTED_NETWORK, _IN_NETWORK
    ),
    "trees": TreeLearner,
    "transfers": TransferLearner,
}
