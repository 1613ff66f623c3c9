"""From transfers to summaries."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sinktrace.models.graph import Array, Graph
from sinktrace.models.summaries.context import SummaryContext
from sinktrace.models.summaries.facts import facts_of
from sinktrace.models.summaries.sentences import Sentences
from sinktrace.models.summaries.transfers import OwnTransfers

# A queue may be the whole graph, and its transfers are not all held at once.
_NODES_AT_ONCE = 2**15


def summarise(
    own: OwnTransfers, context: SummaryContext, ids: Callable[[Array], pa.Array]
) -> list[str]:
    """`ids` names some of `own.other`."""
    facts = list(facts_of(own, context.time_unit))
    sides = (
        side for each in facts for some in (each.sides, each.notable) for side in some.values()
    )
    alone = list({side.party for side in sides if side.parties == 1})
    names = dict(zip(alone, ids(np.array(alone, np.int64)).to_pylist(), strict=True))
    return list(map(Sentences(context, names).of, facts))


def summaries_of(
    graph: Graph, nodes: Array, scores: Array | None, context: SummaryContext | None = None
) -> pa.Array:
    """`scores` follow the graph's edges. Give the whole graph's `context` with a part of it."""
    context, said = context or SummaryContext.of(graph), []
    distinct, repeat = np.unique(nodes, return_inverse=True)
    for start in range(0, len(distinct), _NODES_AT_ONCE):
        own = OwnTransfers.of(graph, distinct[start : start + _NODES_AT_ONCE], scores)
        said += summarise(own, context, graph.ids.take)
    return pa.array(said, pa.string()).take(repeat)


def with_summaries(table: pa.Table, summaries: pa.Array) -> pa.Table:
    """Adds `summary` to the scores. Only the first rows have one."""
    column = [summaries, pa.nulls(len(table) - len(summaries), pa.string())]
    place = table.column_names.index("case") + 1
    return table.add_column(place, "summary", pa.concat_arrays(column))
