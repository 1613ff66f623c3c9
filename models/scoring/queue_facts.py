"""A queue's cases and summaries. They need the ranking, and nothing that the model saw."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sinktrace.models.bundle import Bundle
from sinktrace.models.cases.grouping import groups_of
from sinktrace.models.cases.links import find_links
from sinktrace.models.cases.suspicion import Suspicion
from sinktrace.models.graph import Graph
from sinktrace.models.scoring.ranking import Ranking, ScoreSummary
from sinktrace.models.summaries.writing import summaries_of


class QueueFacts(NamedTuple):
    """From `find_links` and `groups_of`, and a summary for each node of the queue."""

    links: pa.Table
    groups: pa.Table
    summaries: pa.Array


def describe_queue(
    bundle: Bundle, graph: Graph, plan: ScoreSummary, ranking: Ranking
) -> QueueFacts:
    queue, transfer_scores = ranking.order[: plan.queue_size], ranking.transfer_scores
    score, queued = np.empty_like(ranking.score), np.zeros(graph.node_count, bool)
    score[ranking.order], queued[queue] = ranking.score, True
    threshold, weight = bundle.manifest.risk_threshold, bundle.model.transfer_weight
    links = find_links(graph, Suspicion(score, queued, threshold, transfer_scores, weight))
    return QueueFacts(links, groups_of(links), summaries_of(graph, queue, transfer_scores))
