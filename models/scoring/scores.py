"""From a bundle and a graph to a ranked table: shard by shard, and then merged."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.bundle import Bundle
from sinktrace.models.cases.grouping import with_cases
from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.detectors.sage import DIRECTED
from sinktrace.models.device import free_gpu_bytes
from sinktrace.models.errors import InputError
from sinktrace.models.explain.explanations import explain_nodes
from sinktrace.models.explain.recall import OnWorkings, Workings
from sinktrace.models.explain.roles import ROLES, role_codes
from sinktrace.models.explain.transfers import HighestTransfers
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.blocks import in_blocks_that_fit
from sinktrace.models.graph.owners import find_nodes
from sinktrace.models.graph.shards import Shards, around
from sinktrace.models.manifest import PLANTED_NOTE
from sinktrace.models.progress import portion, tracked
from sinktrace.models.scoring.conformance import Conformed, conform
from sinktrace.models.scoring.drift import SAMPLED_NODES, sample_measures
from sinktrace.models.scoring.queue_facts import QueueFacts, describe_queue
from sinktrace.models.scoring.ranking import (
    SHARD_SIZE,
    OnRanked,
    Ranking,
    ScoreOptions,
    Scores,
    ScoreSummary,
    by_score,
    queue_size,
    rank_order,
)
from sinktrace.models.scoring.stopwatch import Stopwatch
from sinktrace.models.scoring.transfers import scores_transfers, top_transfers
from sinktrace.models.summaries.context import SummaryContext
from sinktrace.models.summaries.writing import summaries_of, with_summaries
from sinktrace.models.transfers.table import TransferTable

# A shard cannot know its part of the queue, so it explains a little more than an even share.
SPARE_REASONS = 1.1
# An estimate, not measured on a GPU: a shard of the default size with this many node features
# takes 1 GB. The rest is room for its blocks.
_FEATURES_ESTIMATED, _BYTES_PER_SHARD = 165, 1.25e9
# Some of a shard's work stays in the machine's own memory, however large the card.
_MOST_GPU_FACTOR = 10
# By whether the graph is a ledger's, and whether it has owners.
_ELIGIBLE_AS = {
    (False, False): "nodes",
    (False, True): "owners",
    (True, False): "active accounts",
    (True, True): "active owners",
}


@dataclass(frozen=True)
class ShardScores:
    """`table` has `node, id, score, cluster, sink_distance, eligible, role` for every node of a
    shard, by rank, where `node` is the position in it, and `is_owner` where owners are known.
    `explanations` explains its first rows. `transfer_scores` follows the shard's edges."""

    table: pa.Table
    explanations: pa.Table
    measures: pa.Table
    transfer_scores: Array | None


def _conform(bundle: Bundle, graph: Graph, options: ScoreOptions) -> Conformed:
    inputs = bundle.manifest.inputs
    return conform(graph, inputs, options.allow_span_mismatch, options.allow_amount_mismatch)


def gpu_shard_size(shard_size: int, free_bytes: int, features: int) -> int:
    """A GPU needs larger shards than a CPU to be kept busy, as far as its memory allows."""
    factor = free_bytes / _BYTES_PER_SHARD / max(1, features / _FEATURES_ESTIMATED)
    # Below a tenth, the card is in use by others, and ever more shards would not help.
    return math.ceil(shard_size * min(max(factor, 0.1), _MOST_GPU_FACTOR))


def plan_scoring(
    bundle: Bundle, graph: Graph, options: ScoreOptions, shard_size: int = SHARD_SIZE
) -> tuple[Shards, ScoreSummary]:
    """Check the whole graph against the model, and split it. The summary lacks its overflow."""
    device = bundle.model.device.type
    conformed = _conform(bundle, graph, options)
    if device == "cuda":
        features = len(bundle.manifest.inputs.features)
        shard_size = gpu_shard_size(shard_size, free_gpu_bytes(), features)
    shards = Shards.pack(conformed.graph, shard_size)
    eligible = int(graph.eligible.sum())
    return shards, ScoreSummary(
        nodes=graph.node_count,
        edges=graph.edge_count,
        eligible=None if graph.new is None and graph.is_owner is None else eligible,
        eligible_as=_ELIGIBLE_AS[graph.new is not None, graph.is_owner is not None],
        queue_size=queue_size(eligible, options.queue_share),
        overflow=0,
        device=device,
        notes=conformed.notes + [PLANTED_NOTE] * (bundle.manifest.learned_from != "labels"),
        span_overridden=conformed.span_overridden,
        amount_overridden=conformed.amount_overridden,
        filled_values=conformed.filled_values,
        unknown_amounts=conformed.unknown_amounts,
        transfers_scored=scores_transfers(bundle.manifest),
        shards=len(shards),
    )


def score_shard(
    model: RiskModel,
    graph: Graph,
    plan: ScoreSummary,
    watch: Stopwatch,
    on_ranked: OnRanked | None = None,
    on_workings: Callable[[Workings], None] | None = None,
) -> ShardScores:
    eligible = graph.eligible
    share = int(eligible.sum()) / max(plan.eligible_count, 1)
    sampled = math.ceil(graph.node_count / plan.nodes * SAMPLED_NODES)

    def work() -> ShardScores:
        with watch.stage("features"), portion(0.3):
            view = model.view(graph)
        with watch.stage("model"), portion(0.55):
            scores = model.score(view).cpu().numpy()
            transfer_scores = model.transfer_scores(view)
        with watch.stage("ranking"):
            order = rank_order(scores, graph.ids, eligible)
            risky = int((scores[eligible] >= model.spec.risk_threshold).sum())
            explained = order[: plan.explained(risky, min(SPARE_REASONS * share, 1))]
            highest = by_score(order, scores[order])
            if on_workings:
                on_workings(Workings.of(model, view, scores, highest))
            top = HighestTransfers.of(model, view, explained, highest)
            # It is a third of the memory, which the reasons and the storing now need.
            TransferTable.forget(view)
            if on_ranked:
                on_ranked(Ranking(order, scores[order], transfer_scores))
            payers, payees = (view.adjacency[side].degree.cpu().numpy() for side in DIRECTED)
            roles = role_codes(payers, payees, view.adjacency.pays.diagonal())
            columns = {
                "node": order,
                "id": graph.ids.take(order),
                "score": scores[order],
                "cluster": view.cluster.cpu().numpy()[order],
                "sink_distance": view.sink_distance.cpu().numpy()[order],
                "eligible": eligible[order],
                "role": roles[order],
            }
            if graph.is_owner is not None:
                columns["is_owner"] = graph.is_owner[order]
        with watch.stage("reasons"), portion(0.15):
            explanations = explain_nodes(model, view, explained, highest, top)
        measures = sample_measures(view, sampled)
        return ShardScores(pa.table(columns), explanations, measures, transfer_scores)

    return in_blocks_that_fit(model.device, work)


def _explain(model: RiskModel, graph: Graph, nodes: Array, order: Array) -> pa.Table:
    return in_blocks_that_fit(
        model.device, lambda: explain_nodes(model, model.view(graph), nodes, order)
    )


def _first_explanations(
    model: RiskModel, scored: ShardScores, count: int, graph: Callable[[], Graph]
) -> pa.Table:
    if count <= len(scored.explanations):
        return scored.explanations.slice(0, count)
    order = scored.table["node"].to_numpy().copy()
    highest = by_score(order, scored.table["score"].to_numpy())
    more = _explain(model, graph(), order[len(scored.explanations) : count], highest)
    return pa.concat_tables([scored.explanations, more])


def _padded(column: pa.ChunkedArray, length: int) -> pa.ListArray:
    lists = column.combine_chunks()
    offsets = np.pad(lists.offsets.to_numpy(), (0, length - len(lists)), "edge")
    return pa.ListArray.from_arrays(offsets, lists.values)


def _in_graph_order(edges: Sequence[Array], scored: Sequence[ShardScores]) -> Array | None:
    if len(scored) == 1:
        return scored[0].transfer_scores
    merged = np.empty(sum(map(len, edges)), np.float32)
    for at, each in zip(edges, scored, strict=True):
        merged[at] = each.transfer_scores
    return merged


def merge_shards(
    bundle: Bundle,
    whole: Graph,
    plan: ScoreSummary,
    nodes: Sequence[Array],
    edges: Sequence[Array],
    scored: Sequence[ShardScores],
    graph_of: Callable[[int], Graph],
    watch: Stopwatch,
    on_ranked: OnRanked | None = None,
    described: Future[QueueFacts] | None = None,
) -> Scores:
    """`nodes` and `edges` place each shard in the `whole` graph; only transfer scores need `edges`.
    `graph_of` is asked only for a shard that has more of the queue than it explained. `described`
    is the result of `describe_queue`, where that has been begun."""
    model, spec, queued = bundle.model, bundle.manifest, plan.queue_size
    with watch.stage("ranking"):
        table = pa.concat_tables(each.table for each in scored).combine_chunks()
        score, rows = table["score"].to_numpy(), np.arange(len(table))
        order = np.concatenate(
            [at[each.table["node"].to_numpy()] for at, each in zip(nodes, scored, strict=True)]
        )
        transfer_scores = _in_graph_order(edges, scored) if plan.transfers_scored else None
        if len(scored) > 1:
            rows = rank_order(score, table["id"], table["eligible"].to_numpy())
            table, score, order = table.take(rows), score[rows], order[rows]
        ranking = Ranking(order, score, transfer_scores)
        if on_ranked:
            on_ranked(ranking)
    with watch.stage("reasons"):
        risky = int((score[: plan.eligible_count] >= spec.risk_threshold).sum())
        first = rows[: plan.explained(risky)]
        shard = np.searchsorted(np.cumsum(list(map(len, nodes))), first, "right")
        explanations = pa.concat_tables(
            _first_explanations(model, scored[number], count, partial(graph_of, number))
            for number, count in enumerate(np.bincount(shard, minlength=1).tolist())
        ).take(first.argsort().argsort())

    rank = np.arange(1, plan.nodes + 1)
    overflow = (rank > queued) & (rank <= plan.eligible_count) & (score >= spec.risk_threshold)
    columns = {
        "rank": rank,
        "id": table["id"],
        "score": score,
        "in_queue": rank <= queued,
        "cluster": table["cluster"],
        "in_sink_cluster": pc.equal(table["cluster"], int(model.clusters.sink)),
        "sink_distance": table["sink_distance"],
        "archetype": pa.array([each.archetype for each in spec.clusters]).take(table["cluster"]),
        "overflow": overflow,
        **{name: _padded(explanations[name], plan.nodes) for name in explanations.column_names},
        **{name: table[name] for name in ("eligible", "is_owner") if name in table.column_names},
        "role": pa.array(list(ROLES)).take(table["role"]),
    }
    measures = pa.concat_tables(each.measures for each in scored)
    with watch.stage("reasons"):
        queue = described.result() if described else describe_queue(bundle, whole, plan, ranking)
        table = with_summaries(with_cases(pa.table(columns), queue.groups), queue.summaries)
    summary = plan.model_copy(update={"overflow": int(overflow.sum()), "seconds": watch.seconds})
    return Scores(table, summary, order, measures, transfer_scores, queue.links)


def score_in_turn(
    bundle: Bundle,
    graph: Graph,
    shards: Shards,
    plan: ScoreSummary,
    watch: Stopwatch,
    on_ranked: OnRanked | None = None,
    on_workings: OnWorkings | None = None,
) -> Scores:
    """`on_ranked` hears of the whole graph's ranking as soon as there is one."""
    # A lone shard's ranking is the graph's, so all that needs no more runs beside its reasons.
    described: Future[QueueFacts] | None = None

    def begin(ranking: Ranking) -> None:
        nonlocal described
        described = other_core.submit(describe_queue, bundle, graph, plan, ranking)
        if on_ranked:
            on_ranked(ranking)

    early, late = (begin, None) if len(shards) == 1 else (None, on_ranked)
    with ThreadPoolExecutor(1) as other_core:
        with portion(0.9):
            scored = []
            for number in tracked(range(len(shards))):
                keep = on_workings and partial(on_workings, number)
                scored.append(score_shard(bundle.model, shards[number], plan, watch, early, keep))
        with portion(0.1):
            placed = shards.nodes, shards.edges, scored, shards.__getitem__
            return merge_shards(bundle, graph, plan, *placed, watch, late, described)


def score(
    bundle: Bundle, graph: Graph, options: ScoreOptions | None = None, shard_size: int = SHARD_SIZE
) -> Scores:
    """Every node's score, best first, with reasons for those in the queue."""
    shards, plan = plan_scoring(bundle, graph, options or ScoreOptions(), shard_size)
    return score_in_turn(bundle, graph, shards, plan, Stopwatch())


def explain(
    bundle: Bundle, graph: Graph, ids: Sequence[str], options: ScoreOptions | None = None
) -> pa.Table:
    """`id, score, patterns, reasons, neighbours, top_transfers, summary` for any nodes.

    An account's id stands for its owner.
    """
    wanted = pa.array(ids, graph.ids.type)
    found = find_nodes(graph, wanted)
    if found.null_count:
        raise InputError(f"No node has the id {wanted.filter(found.is_null())[0].as_py()!r}.")
    model, wanted, context = bundle.model, graph.ids.take(found), SummaryContext.of(graph)
    # Transfers are cited as they were read, with all that the model does not use.
    as_read = around(replace(graph, features=None, attributes=None), found.to_numpy())
    graph = around(_conform(bundle, graph, options or ScoreOptions()).graph, found.to_numpy())
    nodes = pc.index_in(wanted, graph.ids).to_numpy().astype(np.int64)

    def work() -> pa.Table:
        with portion(0.35):
            view = model.view(graph)
        with portion(0.55):
            scores = model.score(view).cpu().numpy()
        order = rank_order(scores, graph.ids, graph.eligible)
        transfer_scores = model.transfer_scores(view)
        top = pa.nulls(len(nodes))
        if transfer_scores is not None:
            top = top_transfers(as_read, transfer_scores, nodes, order)
        explanations = explain_nodes(model, view, nodes, by_score(order, scores[order]))
        explanations = explanations.append_column("top_transfers", top)
        said = summaries_of(as_read, nodes, transfer_scores, context)
        explanations = explanations.append_column("summary", said)
        return explanations.add_column(0, "score", [scores[nodes]]).add_column(0, "id", wanted)

    return in_blocks_that_fit(model.device, work)
