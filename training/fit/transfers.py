"""Training the trees that score transfers, from labels on transfers or on their accounts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sinktrace.models.detectors.forest import Forest
from sinktrace.models.detectors.transfers import Transfers, TransferSettings, margins
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array, Graph
from sinktrace.models.measures.table import View
from sinktrace.models.transfers.table import TransferTable
from sinktrace.training.fit.boosting import MOST_WEAK, WEAK_WEIGHT, boost_transfers, two_at_a_time
from sinktrace.training.fit.views import ShardView, Views, located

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


@dataclass(frozen=True)
class _Lesson:
    """What one detector learns from. `known` marks the edges that could teach it, and the `chosen`
    ones have `examples`. `side` puts every edge in one of two halves."""

    known: Array
    chosen: Array
    examples: Examples
    side: Array


class TransferFitter:
    """`group` keeps a scheme's accounts together. `order` is of the edges, whatever the file's.

    An unlabelled edge is not learned as ordinary if it touches an `unknown` node, such as a later
    copy of a known case. A `skipped` edge is never learned.
    """

    def __init__(
        self,
        views: Views,
        label: Array,
        given: Array | None,
        group: Array,
        seed: int,
        unknown: Array | None = None,
        skipped: Array | None = None,
        account: Array | None = None,
    ) -> None:
        self.account, self.device = account, views.fill.device
        self.unknown = np.zeros(len(label), bool) if unknown is None else unknown
        self.views, self.label, self.given, self.group, self.seed = views, label, given, group, seed
        self.measures = [
            m.name for m in views.measures if not m.given and m.name != "sink_distance"
        ]
        self.graph = graph = views.graph
        order = np.lexsort((graph.edge_amounts, graph.edge_times, graph.target, graph.source))
        order = order if skipped is None else order[~skipped[order]]
        self.order = np.random.default_rng(seed).permutation(order)

    def fit(
        self, seen: Sequence[Array], progress: Callable[[int, int], None] = lambda *_: None
    ) -> list[Transfers]:
        """A detector for each mask of nodes: from their labels, and no edge that touches another.

        They are fitted in step, so that a round goes through the graph's shards once for them all.
        """
        count, steps = len(seen), 2 * len(seen) + 1
        progress(0, steps)
        lessons = [self._lesson(each) for each in seen]
        edges = np.unique(np.concatenate([lesson.chosen for lesson in lessons]))
        rows = self.views.of_edges(edges, lambda view, own: self._table(view).rows(own))
        forests = two_at_a_time(
            lambda lesson: self._first_round(rows[np.searchsorted(edges, lesson.chosen)], lesson),
            lessons,
            lambda done, _: progress(done, steps),
        )

        log_odds = np.empty((count, self.graph.edge_count), np.float32)
        halves = [each[1:] for each in forests]
        around = self.views.each(lambda shard: self._look_around(shard, lessons, halves, log_odds))

        def with_second(at: int) -> Transfers:
            places, own = map(np.concatenate, zip(*(each[at] for each in around), strict=True))
            in_order = own[np.argsort(places)]
            return self._with_second(forests[at][0], lessons[at], log_odds[at], in_order)

        return two_at_a_time(
            with_second, range(count), lambda done, _: progress(count + 1 + done, steps)
        )

    def _table(self, view: View) -> TransferTable:
        return TransferTable.of(view, self.measures)

    def _lesson(self, seen: Array) -> _Lesson:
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
        is_known = np.zeros(graph.edge_count, bool)
        is_known[known] = True
        half = (np.searchsorted(np.unique(self.group[seen]), self.group) % 2).astype(np.int8)
        taught = Examples(examples.label[chosen], examples.weight[chosen])
        return _Lesson(is_known, chosen, taught, half[more_suspect_end(graph, label)])

    def _first_round(self, rows: Array, lesson: _Lesson) -> list[Forest]:
        """Its trees, and then those for each side.

        The second round must learn from scores such as new data gets: by trees that saw none of
        the same scheme. So each half of the accounts is scored by the other half's trees.
        """
        found = [self._boost(rows, lesson, slice(None))]
        for own in (0, 1):
            others = lesson.side[lesson.chosen] != own
            found.append(self._boost(rows, lesson, others, haste=2) if others.any() else found[0])
        return found

    def _look_around(
        self,
        shard: ShardView,
        lessons: list[_Lesson],
        halves: list[list[Forest]],
        log_odds: Array,
    ) -> list[tuple[Array, Array]]:
        """Fills in the shard's `log_odds`. Gives, for each lesson, which of its chosen edges lie
        in the shard, and their rows for the second round."""
        table, found = self._table(shard.view), []
        for lesson, pair, of_all in zip(lessons, halves, log_odds, strict=True):
            scores = np.empty(len(shard.edges), np.float32)
            for own, trees in enumerate(pair):
                edges = np.flatnonzero(lesson.side[shard.edges] == own)
                scores[edges] = margins(trees, table.columns, edges, self.device)
            of_all[shard.edges] = scores
            which, edges = located(lesson.chosen, shard.edges)
            found.append((which, table.around(expit(scores))(edges).T))
        return found

    def _with_second(
        self, first: Forest, lesson: _Lesson, log_odds: Array, rows: Array
    ) -> Transfers:
        floor, screen = np.quantile(
            log_odds[lesson.known], [FLOOR_QUANTILE, 1 - SCREENED_SHARE], method="lower"
        )
        scores = log_odds[lesson.chosen]
        second = self._boost(rows, lesson, scores >= min(screen, scores.max()))
        return Transfers(
            first, second, TransferSettings(self.measures, float(screen), float(floor))
        )

    def _boost(self, rows: Array, lesson: _Lesson, among: Array | slice, haste: int = 1) -> Forest:
        label, weight = lesson.examples.label[among], lesson.examples.weight[among]
        return Forest.of(boost_transfers(rows[among], label, weight, self.seed, haste))


def _sampled(edges: Array, examples: Examples) -> Array:
    """The first of each kind, as the edges are shuffled."""
    label, is_weak = examples.label[edges], examples.weight[edges] == UNLABELLED_WEIGHT
    known = (edges[kind][:MOST_EXAMPLES] for kind in (label, ~label & ~is_weak))
    return np.concatenate([*known, edges[~label & is_weak][:MOST_UNLABELLED]])
