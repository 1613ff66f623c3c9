"""From links between nodes to groups, and to the scores' `case` column. Needs no PyTorch."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.graph.components import components_of

NO_LINKS = pa.schema({"source": pa.string(), "target": pa.string()}).empty_table()


def groups_of(links: pa.Table, stops: Collection[str] | pa.Array = ()) -> pa.Table:
    """`id, group` for each node that `links` join to another. `stops` join nothing.

    `links` has `source, target`. Groups are numbered from 0, and the rows are in order of id.
    """
    stopped = pa.array(stops, pa.string())
    links = links.filter(~(pc.field("source").isin(stopped) | pc.field("target").isin(stopped)))
    ends = pa.chunked_array([*links["source"].chunks, *links["target"].chunks], pa.string())
    coded = ends.combine_chunks().dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    source, target = order.argsort()[coded.indices.to_numpy()].reshape(2, -1)
    group = components_of(len(order), source, target)
    return pa.table({"id": coded.dictionary.take(order), "group": group})


def with_cases(scores: pa.Table, groups: pa.Table) -> pa.Table:
    """`case` numbers the queue's groups from 1, by their best rank. A node in none has its own."""
    queue = scores["id"].filter(scores["in_queue"])
    group = groups["group"].take(pc.index_in(queue, groups["id"])).fill_null(-1).to_numpy()
    group = np.where(group < 0, -1 - np.arange(len(queue)), group)
    _, best, member = np.unique(group, return_index=True, return_inverse=True)
    number = pa.array(best.argsort().argsort()[member] + 1, pa.int64())
    case = pa.chunked_array([number, pa.nulls(len(scores) - len(queue), pa.int64())])
    if "case" in scores.column_names:
        scores = scores.drop_columns("case")
    return scores.add_column(scores.column_names.index("eligible") + 1, "case", case)
