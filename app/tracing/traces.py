"""Traces on request. They run in the web process, as the workers may be busy for minutes.

Import it only when one is asked for: it loads numba.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import NotFoundError, TooManyError
from sinktrace.app.tracing.asking import TraceQuery
from sinktrace.app.tracing.followed import Followed, ids_on
from sinktrace.app.tracing.marks import MarkIndex, listing_on, lists_in_force
from sinktrace.app.tracing.schemas import RestingPlace, Trace, TracedTotal
from sinktrace.app.tracing.sources import TraceSource
from sinktrace.ingest.cells import flags
from sinktrace.ingest.values.ids import normalise_id
from sinktrace.models.errors import LimitError
from sinktrace.models.graph import Array
from sinktrace.models.tracing.backward import backward
from sinktrace.models.tracing.exposure import follow_both_ways, roles, rounded
from sinktrace.models.tracing.lists import Listing
from sinktrace.models.tracing.paths import Path, Receipts
from sinktrace.models.tracing.resting import Rests, follow_transfers
from sinktrace.models.tracing.rule import follow
from sinktrace.models.tracing.timeline import PurseTimeline

_PATHS, _ASSETS, _MOST_TRANSFERS = 3, 20, 1000
_ROWS_AT_ONCE = 2**18
# Beside the latest source, earlier ones stay in memory up to this many transfers in all.
_KEPT_TRANSFERS, _KEPT_SOURCES = 3_000_000, 8
# Each waiting trace holds one of the threads that all the pages share.
_MOST_WAITING = 12

_turn, _waiting = threading.Lock(), threading.Semaphore(_MOST_WAITING)
_tracers: dict[str, "Tracer"] = {}


@contextmanager
def tracer_of(context: Context, source: TraceSource) -> Iterator["Tracer"]:
    """One at a time, which bounds the memory."""
    if not _waiting.acquire(blocking=False):
        raise TooManyError("Too many traces are waiting. Try again in a moment.")
    try:
        with _turn:
            tracer = _tracers.pop(source.key, None)
            while len(_tracers) >= _KEPT_SOURCES or _transfers_kept() > _KEPT_TRANSFERS:
                del _tracers[next(iter(_tracers))]
            tracer = _tracers[source.key] = tracer or Tracer(Followed(source))
            tracer.use_lists_in_force(context)
            yield tracer
    finally:
        _waiting.release()


def _transfers_kept() -> int:
    return sum(each.followed.graph.edge_count for each in _tracers.values())


@dataclass
class Tracer:
    followed: Followed
    lists: list[str] | None = None
    _listing: Listing = field(init=False)
    _marks: MarkIndex = field(init=False)
    _stops: Array = field(init=False)

    def use_lists_in_force(self, context: Context) -> None:
        versions = lists_in_force(context)
        if (names := [each.full_name for each in versions]) != self.lists:
            self._listing = listing_on(context, self.followed.matcher, versions)
            self._marks = MarkIndex(self.followed.network, self._listing)
            self.lists, self._stops = names, self._find_stops()

    def trace(self, query: TraceQuery, offset: int, limit: int) -> Trace:
        followed = self.followed
        rests, subject, edges = self._rests(query)
        rows = self._table(rests).slice(offset, limit).to_pylist()
        receipts = Receipts(rests.flow)
        found = [receipts.paths_to_rest(at, _PATHS) for at in rests.holding[offset:][:limit]]
        items = [
            RestingPlace(**row, paths=paths)
            for row, paths in zip(rows, followed.paths(found), strict=True)
        ]
        transfers = followed.transfers(edges)
        ids = ids_on([path for each in items for path in each.paths]) | {each.id for each in items}
        ids |= {end for each in transfers for end in (each.source, each.target)}
        return Trace(
            direction=query.direction,
            id=subject,
            transfers=transfers,
            period=followed.period,
            lists=self.lists or [],
            reached=rests.reached,
            totals=self._totals(rests),
            total=len(rests.holding),
            items=items,
            marks=self._marks.of(ids | ({subject} if subject else set())),
        )

    def heaviest_paths(self, query: TraceQuery, places: int) -> list[Path]:
        """One to each of the largest resting places."""
        rests = self._rests(query)[0]
        receipts = Receipts(rests.flow)
        return [path for at in rests.holding[:places] for path in receipts.paths_to_rest(at, 1)]

    def resting_places(self, query: TraceQuery) -> pa.Table:
        """All of them, with what the lists call each, and no paths."""
        table = self._table(self._rests(query)[0])
        marks = self._marks.of(ids := table["id"].to_pylist())
        told = (
            "; ".join(
                ": ".join(filter(None, (m.list, m.category, m.name))) for m in marks.get(at, ())
            )
            for at in ids
        )
        return table.append_column("lists", pa.array(told, pa.string()))

    def starting_ids(self, query: TraceQuery) -> list[str]:
        """As they are stored: the account's, or those at the transfers' ends."""
        if query.id:
            return [self._accounts(query.id)[1]]
        transfers = self.followed.transfers(self._edges(query))
        return sorted({end for each in transfers for end in (each.source, each.target)})

    def _rests(self, query: TraceQuery) -> tuple[Rests, str | None, Array]:
        line = self.followed.timeline if query.direction == "out" else self._backward
        stops = self._stops
        if query.id:
            origins, subject = self._accounts(query.id)
            return Rests.of(follow(line, roles(line, origins, stops))), subject, np.arange(0)
        edges = self._edges(query)
        return Rests.of(follow_transfers(line, edges, stops)), None, edges

    @cached_property
    def _backward(self) -> PurseTimeline:
        return backward(self.followed.timeline)

    def _find_stops(self) -> Array:
        """A cleared party with any exposure to sanctions is no stop, whatever is traced."""
        listing, cleared, line = self._listing, self._listing.cleared.copy(), self.followed.timeline
        sanctioned = listing.mask(*(each.parties for each in listing.groups() if each.sanctioned))
        if cleared.any() and sanctioned.any():
            for flow, _ in follow_both_ways(line, roles(line, sanctioned, listing.services)):
                cleared[line.account[flow.timeline.target[flow.reached]]] = False
        stops: Array = listing.services | cleared
        return stops

    def _accounts(self, typed: str) -> tuple[Array, str]:
        """As a mask, with the id as it is stored."""
        matcher, network = self.followed.matcher, self.followed.network
        # Release 0.1.0 stored some ids otherwise than they are now read.
        for sought in (typed, normalise_id(typed)):
            if len(found := matcher.exactly(pa.array([sought]))[1]):
                break
        else:
            found = matcher.accounts(pa.array([sought]), strictly=True)[1]
            if not len(found):
                raise NotFoundError(f"{typed[:100]!r} is on none of the transfers that are traced.")
            sought = network.accounts.ids[int(found[0])].as_py()
        mask = np.zeros(network.accounts.node_count, bool)
        mask[found] = True
        return mask, sought

    def _edges(self, query: TraceQuery) -> Array:
        followed, graph = self.followed, self.followed.graph
        fits = graph.source != graph.target
        for typed, end in ((query.source, graph.source), (query.target, graph.target)):
            if typed:
                fits &= self._accounts(typed)[0][end]
        if query.amount is not None:
            fits &= graph.edge_amounts == query.amount
        edges = np.flatnonzero(fits)
        if query.reference:
            edges = np.concatenate([edges[:0], *self._with_reference(edges, query.reference)])
        if query.time and len(edges) <= 100 * _MOST_TRANSFERS:
            spelled = map(followed.spelled, graph.edge_times[edges].tolist())
            edges = edges[np.array([each == query.time.strip() for each in spelled], bool)]
        if not len(edges):
            raise NotFoundError("No transfer between two accounts fits that, among those traced.")
        if len(edges) > _MOST_TRANSFERS:
            raise LimitError(
                f"{len(edges):,} transfers fit that, and a trace starts from at most "
                f"{_MOST_TRANSFERS:,}. Narrow them down, or trace the account."
            )
        return edges

    def _with_reference(self, edges: Array, typed: str) -> Iterator[Array]:
        for start in range(0, len(edges), _ROWS_AT_ONCE):
            some = edges[start : start + _ROWS_AT_ONCE]
            if (given := self.followed.references(some)) is not None:
                yield some[flags(pc.equal(pc.utf8_lower(given), pc.utf8_lower(typed.strip())))]

    def _why(self, rests: Rests) -> Array:
        network = self.followed.network
        node = rests.flow.timeline.node[rests.holding]
        stop = np.where(network.nodes_of(self._listing.services)[node], "service", "cleared")
        return np.where(rests.stopped, stop, "held")

    def _table(self, rests: Rests) -> pa.Table:
        line, unknown = rests.flow.timeline, rests.amount == 0
        return pa.table(
            {
                "id": self.followed.network.node_ids.take(line.node[rests.holding]),
                "why": pa.array(self._why(rests), pa.string()),
                "amount": pa.array(rounded(rests.amount), mask=unknown),
                "asset": self.followed.graph.asset_names(line.asset[rests.holding]),
                "share": pa.array(rounded(rests.share), mask=unknown),
                "hops": rests.hops,
            }
        )

    def _totals(self, rests: Rests) -> list[TracedTotal]:
        asset, size = rests.flow.timeline.asset[rests.holding] + 1, len(rests.traced)
        why = self._why(rests)
        sums = {"traced": rests.traced, "returned": rests.returned}
        for name in ("service", "cleared", "held"):
            sums[name] = np.bincount(asset, np.where(why == name, rests.amount, 0), size)
        sums = {name: rounded(each.astype(float)) for name, each in sums.items()}
        order = np.argsort(-np.bincount(asset, minlength=size), kind="stable")
        return [
            TracedTotal(
                asset=self.followed.asset_name(at - 1), **{k: v[at] for k, v in sums.items()}
            )
            for at in order[rests.traced[order] > 0][:_ASSETS].tolist()
        ]
