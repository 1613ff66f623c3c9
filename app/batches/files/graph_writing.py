"""Storing a batch's graph, in the files that `StoredGraph` reads."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sinktrace.app.batches.files.accounts import StoredAccounts
from sinktrace.app.batches.files.graph import DIRECTIONS
from sinktrace.app.batches.files.store import ResultStore
from sinktrace.models.graph import NO_ASSET, Array, Graph, count_unknown
from sinktrace.models.graph.groups import run_starts, stable_order
from sinktrace.models.scoring.ranking import Ranking, by_score

_EDGES_AT_ONCE = 2**20
# Alike numbers share their leading bytes. With those set apart, they are thrice as quick to write.
_SPLIT = ("rank", "amount", "time")


def store_graph(store: ResultStore, graph: Graph, ranking: Ranking) -> None:
    rank = np.empty(graph.node_count, np.int32)
    rank[ranking.order] = np.arange(1, graph.node_count + 1)
    place = np.empty(graph.node_count, np.int32)
    place[by_score(ranking.order, ranking.score)] = np.arange(graph.node_count)
    by_time = _by_time(graph)
    ends = (graph.target, graph.source), (graph.source, graph.target)
    edges = [_in_order(rank, own, place, other, by_time) for own, other in ends]
    del by_time
    detail = _store_details(store, graph, *edges)
    extra = {"score": ranking.transfer_scores, "new": graph.new, "detail": detail}
    extra_columns = {name: values for name, values in extra.items() if values is not None}

    nothing = np.arange(0, dtype=np.int32)
    transfers, links, _ = _rows(graph, nothing, nothing, nothing, extra_columns)
    counts: dict[tuple[str, str], Array] = {}
    with (
        store.file("transfers").appending(transfers.schema, _SPLIT) as add,
        store.file("links").appending(links.schema, _SPLIT) as add_links,
    ):
        for direction, (own, other), its in zip(DIRECTIONS, ends, edges, strict=True):
            count = np.bincount(own, minlength=graph.node_count)[ranking.order]
            link_count = np.zeros_like(count)
            for nodes, rows in _blocks(count):
                size, some = nodes.stop - nodes.start, its[rows]
                node = np.repeat(np.arange(size, dtype=np.int32), count[nodes])
                others = rank.take(other.take(some))
                transfers, links, linked = _rows(graph, node, others, some, extra_columns)
                add(transfers)
                add_links(links)
                link_count[nodes] = np.bincount(linked, minlength=size)
            counts["transfers", direction], counts["links", direction] = count, link_count
    store.rows("places").write(_places(counts))
    attributes = graph.attributes.take(ranking.order) if graph.attributes else pa.table({})
    store.rows("attributes").write(attributes)
    StoredAccounts(store).store(graph, ranking.order)


def _by_time(graph: Graph) -> Array | None:
    """None where the edges are in that order already."""
    if graph.time is None or (graph.time[1:] >= graph.time[:-1]).all():
        return None
    return np.argsort(graph.time, kind="stable").astype(np.int32)


def _in_order(rank: Array, own: Array, place: Array, other: Array, by_time: Array | None) -> Array:
    """The edges by the `rank` of one end, then by the `place` of the other, then by time."""
    if by_time is None:
        edges = stable_order(_at(place, other)).astype(np.int32)
    else:
        edges = _at(by_time, stable_order(_at(place, _at(other, by_time))))
    return _at(edges, stable_order(_at(rank, _at(own, edges))))


def _at(values: Array, rows: Array) -> Array:
    """`take` is twice as quick as indexing, but would copy all of `rows` to int64."""
    found = np.empty(len(rows), values.dtype)
    for start in range(0, len(rows), _EDGES_AT_ONCE):
        found[start : start + _EDGES_AT_ONCE] = values.take(rows[start : start + _EDGES_AT_ONCE])
    return found


def _blocks(count: Array) -> Iterator[tuple[slice, slice]]:
    """Runs of whole nodes, and their rows, where each node has `count`."""
    starts = np.append(0, count.cumsum())
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _EDGES_AT_ONCE))
    for first, stop in pairwise(np.unique(np.append(cuts, len(count))).tolist()):
        yield slice(first, stop), slice(starts[first], starts[stop])


def _store_details(store: ResultStore, graph: Graph, received: Array, sent: Array) -> Array | None:
    """Gives each edge's row in `details`.

    They lie under the edge's busier end. So a hub's are together, and only a node with few
    transfers has them scattered.
    """
    if graph.details is None or not graph.details.num_columns:
        return None
    receipts, payments = np.bincount(graph.target), np.bincount(graph.source)
    under_target = receipts[graph.target] > payments[graph.source]
    order = np.concatenate([received[under_target[received]], sent[~under_target[sent]]])
    store.rows("details").write_text(graph.details, order)
    detail = np.empty(graph.edge_count, np.int32)
    detail[order] = np.arange(graph.edge_count)
    return detail


def _rows(
    graph: Graph, node: Array, other: Array, edges: Array, extra: dict[str, Array]
) -> tuple[pa.Table, pa.Table, Array]:
    """These edges as transfers and as links, and each link's `node`. `other` are ranks."""
    edges = edges.astype(np.intp)
    starts = np.flatnonzero(run_starts(node, other))
    amount, time = (
        np.full(len(edges), np.nan) if values is None else values.take(edges)
        for values in (graph.amount, graph.time)
    )
    known, unknown = amount, np.zeros(len(starts), bool)
    if count_unknown(amount):
        known, unknown = np.nan_to_num(amount), np.logical_and.reduceat(np.isnan(amount), starts)
    if graph.edge_asset is None:
        assets = pa.repeat(pa.scalar(next(iter(graph.assets), None), pa.string()), len(edges))
        link_assets = assets[: len(starts)]
    else:
        asset = graph.asset_codes(edges)
        mixed = np.minimum.reduceat(asset, starts) != np.maximum.reduceat(asset, starts)
        unknown |= mixed
        assets = graph.asset_names(asset)
        link_assets = graph.asset_names(np.where(mixed, NO_ASSET, asset[starts]))

    transfers = {"rank": other, "amount": _nullable(amount), "asset": assets}
    transfers |= {"time": _nullable(time)} | {
        name: each.take(edges) for name, each in extra.items()
    }
    links = {
        "rank": other.take(starts),
        "transfers": np.diff(starts, append=len(edges)),
        "amount": pa.array(np.add.reduceat(known, starts), mask=unknown if unknown.any() else None),
        "asset": link_assets,
    }
    return pa.table(transfers), pa.table(links), node.take(starts)


def _nullable(values: Array) -> pa.Array:
    """Null for NaN. Arrow's own search for them is slow."""
    return pa.array(values, from_pandas=bool(np.isnan(values.min(initial=0))))


def _places(counts: dict[tuple[str, str], Array]) -> pa.Table:
    places = {}
    for kind in ("transfers", "links"):
        before = 0
        for direction in DIRECTIONS:
            count = counts[kind, direction]
            places[f"{kind}_{direction}"] = count
            places[f"{kind}_{direction}_end"] = before + count.cumsum()
            before += count.sum()
    return pa.table(places)
