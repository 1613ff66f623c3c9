"""A batch's graph, stored beside its scores so that one node's surroundings are quick to read.

Nodes are named by their rank. `transfers` and `links` hold every edge twice, once under each end,
and `places` says where each node's rows are. An edge's details can be ten times its size, so
`details` holds them once, and `transfers` has their row there as `detail`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from sinktrace.app.batches.files.accounts import StoredAccounts
from sinktrace.app.batches.files.store import SCORES, ResultStore
from sinktrace.app.kit.context import Context
from sinktrace.models.graph import Array

Direction: TypeAlias = Literal["in", "out"]

GRAPH_FILES = ("transfers", "links", "places", "attributes", "details")
REVIEWED = "reviewed"
"""Only a thinned batch has it: the ranks whose evidence is kept."""

DIRECTIONS: tuple[Direction, ...] = ("in", "out")
_ROWS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Links:
    """`shown` holds the highest-scoring of a node's `total` counterparties, as rows of
    `rank, transfers, amount, asset`. The amount is None where assets are mixed or none is known."""

    total: int
    shown: list[dict[str, Any]]


class StoredGraph:
    """Of a thinned batch, whatever needs a dropped row raises `ThinnedError`."""

    def __init__(self, context: Context, batch_id: str, store: ResultStore | None = None) -> None:
        store = store or ResultStore(context, batch_id)
        self._scores, self._reviewed = store.rows(SCORES), store.rows(REVIEWED)
        self._transfers, self._links, self._places, self._attributes, self._details = map(
            store.rows, GRAPH_FILES
        )
        self.accounts = StoredAccounts(store)

    def nodes(self, ranks: Sequence[int], columns: list[str] | None = None) -> list[dict[str, Any]]:
        """Rows of the scores, in the order asked for. Naming the columns makes it quicker."""
        return self._scores.take([rank - 1 for rank in ranks], columns)

    def attributes(self, rank: int) -> dict[str, str | None]:
        """The node's columns that feed no model."""
        return self._attributes.take([rank - 1])[0] if len(self._attributes) else {}

    def transfers(self, rank: int, direction: Direction) -> pa.Table:
        """All that the node received, or all that it sent, as `rank, amount, asset, time`.

        `rank` is the counterparty's. The highest-scoring come first, each by time. A time is
        in the unit of the batch's read report, as `spell_time` takes it. A batch whose transfers
        were scored adds `score`, one of a ledger `new`, and one with details `detail`, for
        `with_details`.
        """
        return self._transfers.table_of(self._rows_of([rank], f"transfers_{direction}")[0])

    def transfers_of(self, ranks: Sequence[int]) -> pa.Table:
        """As `transfers`, for both sides of several nodes. It adds `node`, a position in `ranks`,
        and `direction`. A transfer to the node itself comes once, as sent."""
        sides = []
        for direction in DIRECTIONS:
            rows, counts = self._rows_of(ranks, f"transfers_{direction}")
            node = np.repeat(np.arange(len(ranks)), counts)
            side = self._transfers.table_of(rows).append_column("node", pa.array(node))
            if direction == "in":
                side = side.filter(side["rank"].to_numpy() != np.asarray(ranks, np.int64)[node])
            sides.append(side.append_column("direction", pa.repeat(direction, len(side))))
        return pa.concat_tables(sides)

    def with_details(self, transfers: pa.Table) -> pa.Table:
        """Some rows of `transfers`, with those columns of `Graph.details` that the batch has."""
        if "detail" not in transfers.column_names:
            return transfers
        details = self._details.table_of(transfers["detail"].to_numpy())
        for name, column in zip(details.column_names, details.columns, strict=True):
            transfers = transfers.append_column(name, column)
        return transfers.drop_columns("detail")

    def ids(self, ranks: Array) -> pa.ChunkedArray:
        return self._scores.table_of(ranks - 1, ["id"])["id"]

    def ends(self, source: Array, target: Array) -> dict[str, pa.ChunkedArray]:
        """The columns `source` and `target`, as ids, for these ranks."""
        ids = self.ids(np.concatenate([source, target]))
        return {"source": ids[: len(source)], "target": ids[len(source) :]}

    def whole_transfers(self, ranks: Sequence[int]) -> Iterator[pa.Table]:
        """All that these nodes received or sent, in parts, as `rank, source, target, amount, asset,
        time` and their details. `rank` is the node's own, the ends are ids, and a transfer to
        itself comes twice."""
        ranks = sorted(ranks)
        for direction in DIRECTIONS:
            rows, counts = self._rows_of(ranks, f"transfers_{direction}")
            owners = np.repeat(ranks, counts)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                table = self.with_details(self._transfers.table_of(rows[part]))
                own, other = owners[part], table["rank"].to_numpy()
                ends = self.ends(own, other) if direction == "out" else self.ends(other, own)
                kept = {name: table[name] for name in table.column_names[1:]}
                yield pa.table({"rank": own} | ends | kept)

    def links(self, ranks: Sequence[int], direction: Direction, most: int) -> dict[int, Links]:
        rows, counts = self._rows_of(ranks, f"links_{direction}", most)
        found = iter(self._links.take(rows.tolist()))
        return {
            rank: Links(count, list(islice(found, min(count, most))))
            for rank, count in zip(ranks, counts.tolist(), strict=True)
        }

    def rows_behind(self, ranks: Sequence[int]) -> dict[str, Array]:
        """By file, the rows that hold these nodes, their transfers and their counterparties."""
        own = np.array(ranks, np.int64) - 1
        rows = {}
        for kind in ("transfers", "links"):
            sides = [self._rows_of(ranks, f"{kind}_{direction}")[0] for direction in DIRECTIONS]
            rows[kind] = np.sort(np.concatenate(sides))
        transfers = self._transfers.table_of(rows["transfers"])
        rows[SCORES] = rows["places"] = np.union1d(own, transfers["rank"].to_numpy() - 1)
        rows["attributes"] = np.sort(own) if len(self._attributes) else own[:0]
        if "detail" in transfers.column_names:
            rows["details"] = np.unique(transfers["detail"].to_numpy())
        return rows

    def kept_ranks(self) -> Array:
        """Of a thinned batch, the nodes whose transfers it keeps."""
        return np.asarray(self._reviewed.held(["rank"])["rank"])

    def _rows_of(
        self, ranks: Sequence[int], side: str, most: int | None = None
    ) -> tuple[Array, Array]:
        """These nodes' rows, end to end and at `most` so many of each, and how many each has."""
        if not len(ranks):
            return np.arange(0), np.arange(0)
        places = self._places.table_of(np.asarray(ranks) - 1, [side, f"{side}_end"])
        counts, ends = places[side].to_numpy(), places[f"{side}_end"].to_numpy()
        taken = counts if most is None else np.minimum(counts, most)
        shifts = (ends - counts) - (taken.cumsum() - taken)
        return np.arange(taken.sum()) + np.repeat(shifts, taken), counts
