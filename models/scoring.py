"""From a bundle and a graph to a ranked table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.adjacency import row_blocks
from sinktrace.models.bundle import Bundle
from sinktrace.models.conformance import conform
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array, Graph
from sinktrace.models.model import Model
from sinktrace.models.patterns import find_patterns
from sinktrace.models.ranking import (
    REASON,
    ScoreOptions,
    Scores,
    ScoreSummary,
    queue_size,
    rank_order,
)
from sinktrace.models.reasons import carrying_neighbours, describe, strongest_factors
from sinktrace.models.view import View

EXPLAINED_PER_BLOCK = 4096
TEXT_LIST = pa.list_(pa.string())


def _explanations(model: Model, view: View, nodes: Array, order: Array) -> dict[str, pa.Array]:
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    reasons: list[list[dict[str, Any]]] = [[] for _ in nodes]
    neighbours = []
    for block in row_blocks(len(nodes), EXPLAINED_PER_BLOCK):
        some = view.adjacency.tensor(nodes[block])
        factors = strongest_factors(model, view, some)
        for factor in factors:
            reasons[block.start + factor.row].append(describe(model, view, factor))
        neighbours += carrying_neighbours(view, some, factors, rank)
    positions = pa.array(neighbours, pa.list_(pa.int64()))
    named = view.graph.ids.take(positions.values).cast(pa.string())
    return {
        "patterns": pa.array(find_patterns(view.measured, view.adjacency.tensor(nodes)), TEXT_LIST),
        "reasons": pa.array(reasons, pa.list_(REASON)),
        "neighbours": pa.ListArray.from_arrays(positions.offsets, named),
    }


def _padded(lists: pa.ListArray, length: int) -> pa.ListArray:
    offsets = np.pad(lists.offsets.to_numpy(), (0, length - len(lists)), "edge")
    return pa.ListArray.from_arrays(offsets, lists.values)


def score(bundle: Bundle, graph: Graph, options: ScoreOptions | None = None) -> Scores:
    """Every node's score, best first, with reasons for those in the queue."""
    options = options or ScoreOptions()
    model, spec = bundle.model, bundle.manifest
    conformed = conform(graph, spec.inputs, options.allow_span_mismatch)
    view = model.view(conformed.graph)
    scores = model.score(view).cpu().numpy()
    order = rank_order(scores, graph.ids)
    count, queued = graph.node_count, queue_size(graph.node_count, options.queue_share)

    rank = np.arange(1, count + 1)
    cluster = view.cluster.cpu().numpy()[order]
    overflow = (rank > queued) & (scores[order] >= spec.risk_threshold)
    explained = _explanations(model, view, order[:queued], order)
    columns = {
        "rank": rank,
        "id": graph.ids.take(order),
        "score": scores[order],
        "in_queue": rank <= queued,
        "cluster": cluster,
        "in_sink_cluster": cluster == int(model.clusters.sink),
        "sink_distance": view.sink_distance.cpu().numpy()[order],
        "archetype": pa.array([profile.archetype for profile in spec.clusters]).take(cluster),
        "overflow": overflow,
        **{name: _padded(lists, count) for name, lists in explained.items()},
    }
    summary = ScoreSummary(
        nodes=count,
        queue_size=queued,
        overflow=int(overflow.sum()),
        device=model.device.type,
        notes=conformed.notes,
        span_overridden=conformed.span_overridden,
        filled_values=conformed.filled_values,
        unknown_amounts=conformed.unknown_amounts,
    )
    return Scores(pa.table(columns), summary, order)


def explain(
    bundle: Bundle, graph: Graph, ids: Sequence[str], options: ScoreOptions | None = None
) -> pa.Table:
    """`id, score, patterns, reasons, neighbours` for any nodes of the graph."""
    wanted = pa.array(ids, graph.ids.type)
    found = pc.index_in(wanted, graph.ids)
    if found.null_count:
        raise InputError(f"No node has the id {wanted.filter(found.is_null())[0].as_py()!r}.")
    allowed = (options or ScoreOptions()).allow_span_mismatch
    view = bundle.model.view(conform(graph, bundle.manifest.inputs, allowed).graph)
    scores = bundle.model.score(view).cpu().numpy()
    nodes = found.to_numpy().astype(np.int64)
    explained = _explanations(bundle.model, view, nodes, rank_order(scores, graph.ids))
    return pa.table({"id": wanted, "score": scores[nodes], **explained})
