"""Ranking scores into a queue. Needs no PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import Field

from sinktrace.models.graph import Array
from sinktrace.models.graph.text_order import order_by
from sinktrace.models.manifest import Record

DEFAULT_QUEUE_SHARE = 0.01
SHARD_SIZE = 500_000
# A ledger tops up its queue from the overflow, and reasons on request cost a whole scoring.
QUEUES_EXPLAINED = 5


class ScoreOptions(Record):
    queue_share: float = Field(
        DEFAULT_QUEUE_SHARE, gt=0, le=1, description="The share of nodes that enter the queue."
    )
    allow_span_mismatch: bool = Field(
        False, description="Score a batch under half or over twice the span the model learned."
    )
    allow_amount_mismatch: bool = Field(
        False,
        description="Score a batch whose amounts are orders of magnitude off the model's, where "
        "either declares no asset.",
    )

    def unchecked(self) -> Self:
        """For data that must be scored whether it fits or not."""
        return self.model_copy(update={"allow_span_mismatch": True, "allow_amount_mismatch": True})


class ScoreSummary(Record):
    nodes: int
    edges: int | None = Field(None, description="Null for a batch that 0.1.0 scored.")
    eligible: int | None = Field(
        None,
        description="The nodes that could be queued: the owners, and in a ledger those with a new "
        "transfer. They take the first ranks. Null where every node could.",
    )
    eligible_as: Literal["nodes", "owners", "active accounts", "active owners"] = Field(
        "nodes", description="What those are."
    )
    queue_size: int
    overflow: int
    device: str
    notes: list[str]
    span_overridden: bool
    amount_overridden: bool = False
    filled_values: int
    unknown_amounts: int
    transfers_scored: bool = Field(False, description="The model gives each transfer a score.")
    shards: int = Field(1, description="The parts that the batch was scored in.")
    seconds: dict[str, float] = Field({}, description="Time by stage, added up over the shards.")

    @property
    def eligible_count(self) -> int:
        return self.nodes if self.eligible is None else self.eligible

    def explained(self, risky: int, share: float = 1) -> int:
        """How many of the first ranks get reasons, where `risky` reach the risk threshold. A shard
        gives its `share` of the queue."""
        queued = round(share * self.queue_size)
        in_ledger = self.eligible_as.startswith("active")
        return max(queued, min(risky, QUEUES_EXPLAINED * queued)) if in_ledger else queued

    @property
    def overflow_positions(self) -> range:
        """In the scores, counted from 0."""
        return range(self.queue_size, self.queue_size + self.overflow)


@dataclass(frozen=True)
class Ranking:
    """What is known before any reason is. `order` gives the graph's nodes by rank, `score` follows
    it, and `transfer_scores` follow the graph's edges."""

    order: Array
    score: Array
    transfer_scores: Array | None = None


OnRanked: TypeAlias = Callable[[Ranking], None]


@dataclass(frozen=True)
class Scores:
    """A row for every node, best first. `order` gives each row's position in the graph, and
    `measures` a sample of what the model saw, for the drift check. `transfer_scores` follows the
    graph's edges, and is None where the model scores no transfers. `case_links` has the ids,
    `source, target`, of the pairs of nodes that are of one case."""

    table: pa.Table
    summary: ScoreSummary
    order: Array
    measures: pa.Table
    transfer_scores: Array | None
    case_links: pa.Table

    @property
    def queue(self) -> pa.Table:
        return self.table.slice(0, self.summary.queue_size)


def queue_size(node_count: int, share: float = DEFAULT_QUEUE_SHARE) -> int:
    # In floating point 7% of 100 is 7.000000000000001, which would round up to 8.
    return math.ceil(node_count * Fraction(str(share)))


def rank_order(score: Array, ids: pa.Array, eligible: Array | None = None) -> Array:
    """Positions from the highest score down, with ties broken by id as text. Any `eligible`
    nodes come before all others."""
    order = order_by(np.fmin(-np.asarray(score, np.float64), np.inf), ids)
    if eligible is not None and not eligible.all():
        order = np.concatenate([order[eligible[order]], order[~eligible[order]]])
    return order


def by_score(order: Array, score: Array) -> Array:
    """A ranking without its preference for eligible nodes. `score` follows `order`.

    Evidence lists counterparties so: an idle or outside one may be the most suspect.
    """
    highest_first: Array = order[np.argsort(-score, kind="stable")]
    return highest_first
