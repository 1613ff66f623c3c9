"""Training the trees that score transfers, from labels on transfers or on their accounts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sinktrace.models.detectors.forest import Forest
from sinktrace.models.detectors.transfers import Transfers, TransferSettings, margins
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array, Graph
from sinktrace.models.measures.table import View
from sinktrace.models.transfers.table import TransferTable
from sinktrace.training.fit.boosting import MOST_WEAK, WEAK_WEIGHT, boost_transfers

# Of illicit transfers, and of licit ones.
MOST_EXAMPLES = 20_000
# Fewer unlabelled ones, for speed, with the weight in all that unlabelled nodes have.
MOST_UNLABELLED = 8_000
UNLABELLED_WEIGHT = MOST_WEAK * WEAK_WEIGHT / MOST_UNLABELLED
# An illicit account with no illicit counterparty counts as this many transfers at most.
WEIGHT_OF_A_LONE_ACCOUNT = 3
# The share of the training transfers that get the second round.
SCREENED_SHARE = 0.2
FLOOR_QUANTILE = 0.01


@dataclass(frozen=True)
class Examples:
    """What each edge teaches: its `label`, with a `weight` that is 0 where it teaches nothing."""

    label: Array
    weight: Array


def flagged_transfers(graph: Graph, label: Array, given: Array | None) -> Array:
    """Those that are labelled illicit, or have no label and join two illicit accounts."""
    flagged: Array = (label[graph.source] == ILLICIT) & (label[graph.target] == ILLICIT)
    flagged &= graph.source != graph.target
    return flagged if given is None else np.where(given == UNLABELLED, flagged, given == ILLICIT)


def label_transfers(
    graph: Graph, label: Array, given: Array | None, account: Array | None = None
) -> Examples:
    """`label` is the nodes', and `given` the edges' own labels, which come first.

    Laundering is a few transfers among an account's many: those between two illicit accounts. Of an
    illicit account that has none, any transfer may be the one. `account` is the same for a
    node's copies in windows: one that has such a transfer only in other windows is ordinary here.
    """
    flagged = flagged_transfers(graph, label, given)
    if account is not None:
        shown = graph.ends_of(flagged)
        elsewhere = (label == ILLICIT) & ~shown & np.isin(account, account[shown])
        label = np.where(elsewhere, LICIT, label)
    ends = np.stack([graph.source, graph.target])
    illicit = label[ends] == ILLICIT
    stated = np.zeros(graph.edge_count, bool) if given is None else given != UNLABELLED
    is_lone = label == ILLICIT
    is_lone[ends[:, flagged]] = False
    degree = np.bincount(ends.ravel(), minlength=graph.node_count)
    doubt = (
        np.where(is_lone, WEIGHT_OF_A_LONE_ACCOUNT / degree.clip(min=1), 0).clip(max=1)[ends].max(0)
    )
    is_licit = (label[ends] == LICIT).any(0)
    weight = np.select(
        [flagged | stated, doubt > 0, is_licit, illicit.any(0)], [1, doubt, 1, 0], UNLABELLED_WEIGHT
    )
    return Examples(flagged | (~stated & (doubt > 0)), weight)


def more_suspect_end(graph: Graph, label: Array) -> Array:
    return np.where(label[graph.target] > label[graph.source], graph.target, graph.source)


class TransferFitter:
    """`group` keeps a scheme's accounts together. `order` is of the edges, whatever the file's.

    An unlabelled edge is not learned as ordinary if it touches an `unknown` node, such as a later
    copy of a known case. A `skipped` edge is never learned.
    """

    def __init__(
        self,
        view: View,
        label: Array,
        given: Array | None,
        group: Array,
        seed: int,
        unknown: Array | None = None,
        skipped: Array | None = None,
        account: Array | None = None,
    ) -> None:
        self.account, self.device = account, view.adjacency.device
        self.unknown = np.zeros(len(label), bool) if unknown is None else unknown
        self.graph, self.label, self.given, self.group, self.seed = (
            view.graph,
            label,
            given,
            group,
            seed,
        )
        self.measures = [m.name for m in view.measures if not m.given and m.name != "sink_distance"]
        self.table = TransferTable.of(view, self.measures)
        graph = self.graph
        order = np.lexsort((graph.edge_amounts, graph.edge_times, graph.target, graph.source))
        order = order if skipped is None else order[~skipped[order]]
        self.order = np.random.default_rng(seed).permutation(order)

    def fit(self, seen: Array) -> Transfers:
        """From the labels of the nodes in `seen`, and no edge that touches another node."""
        graph = self.graph
        inside = seen[graph.source] & seen[graph.target]
        given = None if self.given is None else np.where(inside, self.given, UNLABELLED)
        label = np.where(seen, self.label, UNLABELLED)
        examples = label_transfers(graph, label, given, self.account)
        is_unknown = self.unknown[graph.source] | self.unknown[graph.target]
        examples.weight[is_unknown & ~examples.label & (examples.weight < 1)] = 0
        known = self.order[(inside & (examples.weight > 0))[self.order]]
        if not len(known):
            # As where every edge touches one hub. Trees grown on one row score all edges alike.
            known = self.order[:1]
            examples = Examples(np.zeros(graph.edge_count, bool), np.ones(graph.edge_count))
        chosen = _sampled(known, examples)
        rows = self.table.rows(chosen)
        first = self._boost(rows, chosen, examples)

        # The second round must learn from scores such as new data gets: by trees that saw none of
        # the same scheme. So each half of the accounts is scored by the other half's trees.
        half = np.searchsorted(np.unique(self.group[seen]), self.group) % 2
        side = half[more_suspect_end(graph, label)]
        log_odds = np.empty(graph.edge_count, np.float32)
        for own in (0, 1):
            others, edges = side[chosen] != own, np.flatnonzero(side == own)
            trees = (
                self._boost(rows[others], chosen[others], examples, haste=2)
                if others.any()
                else first
            )
            log_odds[edges] = margins(trees, self.table.columns, edges, self.device)
        floor, screen = np.quantile(
            log_odds[known], [FLOOR_QUANTILE, 1 - SCREENED_SHARE], method="lower"
        )
        chosen = chosen[log_odds[chosen] >= min(screen, log_odds[chosen].max())]
        rows = self.table.around(expit(log_odds))(chosen).T.copy()
        second = self._boost(rows, chosen, examples)
        return Transfers(
            first, second, TransferSettings(self.measures, float(screen), float(floor))
        )

    def _boost(self, rows: Array, edges: Array, examples: Examples, haste: int = 1) -> Forest:
        label, weight = examples.label[edges], examples.weight[edges]
        return Forest.of(boost_transfers(rows, label, weight, self.seed, haste))


def _sampled(edges: Array, examples: Examples) -> Array:
    """The first of each kind, as the edges are shuffled."""
    label, is_weak = examples.label[edges], examples.weight[edges] == UNLABELLED_WEIGHT
    known = (edges[kind][:MOST_EXAMPLES] for kind in (label, ~label & ~is_weak))
    return np.concatenate([*known, edges[~label & is_weak][:MOST_UNLABELLED]])
