"""A batch's result files, laid out so that a page or one node costs one row group to read."""

from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sinktrace.app.batches.files.accounts import StoredAccounts
from sinktrace.app.batches.files.store import SCORES as SCORES
from sinktrace.app.batches.files.store import ResultRows, ResultStore
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import NotFoundError, ThinnedError
from sinktrace.ingest.values.ids import normalise_id
from sinktrace.models.graph.earlier_names import may_be_among, respelled
from sinktrace.models.graph.text_order import text_order

SET_ASIDE, MEASURES, RANKS_BY_ID = "set-aside", "measures", "ranks-by-id"
_BLOCK_BYTES = 2**20


class ResultFiles:
    """Of a thinned batch, whatever needs a dropped row raises `ThinnedError`."""

    def __init__(self, context: Context, batch_id: str, store: ResultStore | None = None) -> None:
        self._store = store or ResultStore(context, batch_id)

    def store_index(self, ids: pa.Array) -> None:
        """`ids` are by rank."""
        order = text_order(ids)
        self.rows(RANKS_BY_ID).write(pa.table({"id": ids.take(order), "rank": order + 1}))

    def store_measures(self, sample: pa.Table) -> None:
        """`sample` comes from `sample_measures`, and spares the drift check a second reading."""
        self.rows(MEASURES).write(sample)

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self.rows(name).open_whole() as file:
            return pq.ParquetFile(file).read(columns, use_threads=False)

    def ranked(self, start: int, stop: int) -> list[dict[str, Any]]:
        """The scores from position `start` up to `stop`, counted from 0."""
        return self.rows(SCORES).take(range(start, stop))

    def node(self, node_id: str) -> dict[str, Any]:
        """The node with this id, or else the owner of the account that has it."""
        sought = normalise_id(node_id)
        if not (found := self._ranks_of([sought])):
            if owner := self.owner_of(node_id):
                return owner
            if self._store.is_thinned:
                raise ThinnedError(self._store.batch_id)
            raise NotFoundError(f"The batch has no node {node_id!r}.")
        # A batch of release 0.1.0 may hold two spellings, as two nodes.
        rank = found.get(node_id) or found.get(sought) or min(found.values())
        return self.ranked(rank - 1, rank)[0]

    def owner_of(self, account: str) -> dict[str, Any] | None:
        rank = StoredAccounts(self._store).rank_of(normalise_id(account))
        return None if rank is None else self.ranked(rank - 1, rank)[0]

    def ids_among(self, ids: Collection[str]) -> set[str]:
        """Those of these normalised ids that are nodes of the batch, and not thinned away."""
        return set(map(respelled, self._ranks_of(ids)))

    def ranks_of(self, ids: pa.Array) -> pa.Array:
        """Null for an id that is no node's, or is thinned away."""
        index = self.rows(RANKS_BY_ID).held()
        # Arrow hashes the set that it looks in, which had better be the smaller.
        if len(ids) < len(index):
            index = index.filter(pc.is_in(index["id"], ids))
        return index["rank"].take(pc.index_in(ids, index["id"])).combine_chunks()

    def rows(self, name: str) -> ResultRows:
        return self._store.rows(name)

    def parquet(self, name: str) -> Iterator[bytes]:
        with self.rows(name).open_whole() as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    def _ranks_of(self, ids: Collection[str]) -> dict[str, int]:
        """By the id as it is stored."""
        found = self.rows(RANKS_BY_ID).held(None, may_be_among(ids)).to_pylist()
        return {row["id"]: row["rank"] for row in found if respelled(row["id"]) in ids}

    def pieces(self, name: str, start: int = 0, stop: int | None = None) -> Iterator[pa.Table]:
        """The rows, a row group at a time. No rows give one empty piece, for its columns."""
        try:
            file = self.rows(name).open_whole()
        except ThinnedError:
            if stop is None:
                raise
            yield self.rows(name).table_of(range(start, stop))
            return
        with file:
            parquet = pq.ParquetFile(file)
            stop = parquet.metadata.num_rows if stop is None else stop
            if start >= stop:
                yield parquet.schema_arrow.empty_table()
            group_start = 0
            for group in range(parquet.num_row_groups):
                group_stop = group_start + parquet.metadata.row_group(group).num_rows
                first, last = max(start, group_start), min(stop, group_stop)
                if first < last:
                    rows = parquet.read_row_group(group, use_threads=False)
                    yield rows.slice(first - group_start, last - first)
                group_start = group_stop
