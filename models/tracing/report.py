"""Exposure to all the lists together, and to each list and category, as tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import run_starts
from sinktrace.models.progress import portion, tracked
from sinktrace.models.tracing.exposure import Exposure, exposure_table, follow_both_ways, roles
from sinktrace.models.tracing.lists import ListedGroup, Listing
from sinktrace.models.tracing.network import AccountGraph
from sinktrace.models.tracing.rule import Flow
from sinktrace.models.tracing.timeline import PurseTimeline

Look = Callable[[ListedGroup, Sequence[tuple[Flow, Exposure]]], None]


def exposure_by_list(
    network: AccountGraph, timeline: PurseTimeline, listing: Listing, look: Look | None = None
) -> Iterator[pa.Table]:
    """An empty table, and then the `exposure_table` of each group, with its `list` and `category`.

    `look` sees each group's flows.
    """
    yield _named(exposure_table(network, timeline, [Exposure.none()] * 2), "", "")
    for group in tracked(list(listing.groups())):
        role = roles(timeline, listing.mask(group.parties), listing.stops(group.sanctioned))
        with portion(0.2):
            ways = follow_both_ways(timeline, role)
        if look:
            look(group, ways)
        sums = [exposure for _, exposure in ways]
        del ways
        table = exposure_table(network, timeline, sums)
        yield _named(table, group.watchlist.name, group.category)


def _named(table: pa.Table, watchlist: str, category: str) -> pa.Table:
    table = table.append_column("list", pa.repeat(watchlist, len(table)))
    return table.append_column("category", pa.repeat(category, len(table)))


@dataclass(frozen=True)
class Exposures:
    """
    overall  a row for each node and asset that is exposed to any list, the most received first
    listed   the ids of the nodes that are themselves on a list
    """

    overall: pa.Table
    listed: pa.Array
    _by_list: pa.Table

    @cached_property
    def by_list(self) -> pa.Table:
        """The same for each list and category."""
        return _sorted(self._by_list)


def trace_lists(network: AccountGraph, listing: Listing, look: Look | None = None) -> Exposures:
    """Overall, all the listed parties are traced at once, so that no money counts twice."""
    timeline = PurseTimeline.of(network)
    none, *groups = exposure_by_list(network, timeline, listing, look)
    if len(groups) <= 1:
        overall = [none, *groups][-1].drop_columns(["list", "category"])
    else:
        role = roles(timeline, listing.listed, listing.services)
        sums = [exposure for _, exposure in follow_both_ways(timeline, role)]
        overall = exposure_table(network, timeline, sums)
    by_list, is_listed = pa.concat_tables([none, *groups]), network.nodes_of(listing.listed)
    overall = overall.append_column("listed", pa.array(is_listed[overall["node"].to_numpy()]))
    overall = overall.append_column("lists", _lists_of(overall, groups, len(is_listed)))
    return Exposures(_sorted(overall), network.node_ids.filter(is_listed), by_list)


def _lists_of(overall: pa.Table, groups: Sequence[pa.Table], count: int) -> pa.Array:
    """Such as "ofac: sanctions; thefts: stolen funds"."""
    names, which = [""], np.zeros(count, np.int64)
    for table in filter(len, groups):
        nodes, own = table["node"].to_numpy(), f"{table['list'][0]}: {table['category'][0]}"
        before, place = np.unique(which[nodes], return_inverse=True)
        which[nodes] = len(names) + place
        names += [f"{names[each]}; {own}".removeprefix("; ") for each in before]
    return pa.array(names).take(which[overall["node"].to_numpy()])


def _sorted(table: pa.Table) -> pa.Table:
    keys = [("received", "descending"), ("paid", "descending"), ("id", "ascending")]
    keys += [(name, "ascending") for name in ("asset", "list") if name in table.column_names]
    return table.drop_columns("node").sort_by(keys)


def with_exposure(scores: pa.Table, exposures: Exposures) -> pa.Table:
    """A node with several assets shows the one in which its share is highest."""
    table = exposures.overall.drop_columns("listed")
    row = pc.index_in(table["id"], scores["id"]).fill_null(-1).to_numpy()
    share: Array = np.maximum(table["share"].to_numpy(), table["paid_share"].to_numpy())
    order = np.lexsort((-share, row))
    first = order[run_starts(row[order]) & (row[order] >= 0)]
    place = np.full(len(scores), -1)
    place[row[first]] = first
    own = table.drop_columns("id").take(pa.array(place, mask=place < 0))
    scores = scores.append_column("listed", pc.is_in(scores["id"], exposures.listed))
    for name, column in zip(own.column_names, own.columns, strict=True):
        is_sum = not name.endswith(("hops", "asset", "lists"))
        scores = scores.append_column(f"exposure_{name}", column.fill_null(0) if is_sum else column)
    return scores
