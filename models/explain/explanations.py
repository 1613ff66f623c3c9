"""A node's explanation: its patterns, its reasons (factors put in words) and its neighbours."""

from typing import Any

import pyarrow as pa

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.explain.parties import key_counterparties
from sinktrace.models.explain.patterns import find_patterns
from sinktrace.models.explain.reasons import mark_slight, measure_reasons
from sinktrace.models.explain.transfers import (
    HighestTransfers,
    ranks_of,
    transfer_weights,
    with_transfer_reasons,
)
from sinktrace.models.graph import Array
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.measures.table import View
from sinktrace.models.progress import portion, tracked

_PARTY = pa.struct([("id", pa.string()), ("value", pa.float64()), ("via", pa.string())])
REASON = pa.struct(
    [
        ("factor", pa.string()),
        ("text", pa.string()),
        ("value", pa.float64()),
        ("typical", pa.float64()),
        ("weight", pa.float64()),
        ("measures", pa.list_(pa.string())),
        ("parties", pa.list_(_PARTY)),
    ]
)

# Blocks are large, because each one recomputes the neighbourhoods of the same hubs.
SHARES_PER_BLOCK = 1 << 24


def explain_nodes(
    model: RiskModel,
    view: View,
    nodes: Array,
    order: Array,
    highest: HighestTransfers | None = None,
) -> pa.Table:
    """A row for each of `nodes`. `order` gives all the view's nodes, best first. `highest` are the
    nodes' own, if the caller has them."""
    rank, highest = ranks_of(order), highest or HighestTransfers.of(model, view, nodes, order)
    reasons: list[list[dict[str, Any]]] = []
    shares_per_node = len(view.measures) * len(model.typical)
    blocks = list(row_blocks(len(nodes), SHARES_PER_BLOCK // shares_per_node))
    weights = transfer_weights(model, view, nodes)
    with portion(0.6):
        for block in tracked(blocks):
            reasons += measure_reasons(model, view, nodes[block], rank, weights[block])
    with portion(0.3):
        reasons = with_transfer_reasons(model, view, nodes, reasons, highest, weights)
    for each in reasons:
        mark_slight(each)
    neighbours = []
    for block in blocks:
        neighbours += key_counterparties(view, nodes[block], reasons[block], rank)
    positions = pa.array(neighbours, pa.list_(pa.int64()))
    named = view.graph.ids.take(positions.values).cast(pa.string())
    patterns = find_patterns(view.measured, view.adjacency.tensor(nodes), model.spec.measures)
    return pa.table(
        {
            "patterns": pa.array(patterns, pa.list_(pa.string())),
            "reasons": pa.array(reasons, pa.list_(REASON)),
            "neighbours": pa.ListArray.from_arrays(positions.offsets, named),
        }
    )
