"""When two rows are the same transfer.

They are if they have the same source, target, time, original amount and asset, and their references
do not differ. Real files have wholly equal rows, and one hash may cover several transfers, so of
equal rows as many count as any one file holds.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import distinct, flags
from sinktrace.models.graph import NO_ASSET, Array, Graph
from sinktrace.models.graph.groups import run_starts

_ROWS_IN_CACHE = 2**15


def held_before(graph: Graph, ends: Array, *more: Array) -> tuple[Array, Array]:
    """The edges that an earlier file holds too, and for each whether a reference says so.

    The files' edges lie one after another, up to `ends`. Edges that differ in any of `more` differ.
    """
    graph = as_first_read(graph)
    rows = _alike_edges(graph)
    if not len(rows):
        return rows, np.zeros(0, bool)
    file, reference = np.searchsorted(ends, rows, side="right"), reference_numbers(graph, rows)
    payment = _payment_numbers(graph, rows, *(each[rows] for each in more))
    cited = number_alike(payment, reference)
    is_first = places(number_alike(cited, places(number_alike(cited, file)))) == 0
    fresh, is_certain = is_first & (reference >= 0), ~is_first & (reference >= 0)

    # A run is one file's rows of one payment, those most likely to be new first.
    order = np.lexsort((is_certain, ~fresh, file, payment))
    starts = np.flatnonzero(run_starts(payment[order], file[order]))
    sizes, whose = np.diff(starts, append=len(rows)), payment[order][starts]
    opens = run_starts(whose)
    # After each file, a payment counts as often as it has references, or rows in any one file.
    most_in_a_file = np.maximum.accumulate(sizes + whose * len(rows)) - whose * len(rows)
    found = np.add.reduceat(fresh[order].astype(np.int64), starts)
    references = found.cumsum() - (found.cumsum() - found)[opens][opens.cumsum() - 1]
    count = np.maximum(most_in_a_file, references)
    added = np.where(opens, count, np.diff(count, prepend=0))
    place = np.arange(len(rows)) - np.repeat(starts, sizes)
    again = np.sort(order[place >= np.repeat(added, sizes)])
    return rows[again], is_certain[again]


def count_parallel(graph: Graph) -> int:
    """The edges that have the same source and target as an earlier one."""
    return _count_equal(_pair_numbers(graph))


def count_repeats(graph: Graph) -> int:
    """The edges that are like an earlier one in all that identifies them."""
    if graph.references is not None:
        if not len(rows := _alike_edges(graph)):
            return 0
        alike = _payment_numbers(graph, rows, reference_numbers(graph, rows))
        return len(rows) - int(alike.max()) - 1
    return _count_equal(_fingerprints(graph))


def _count_equal(numbers: Array) -> int:
    """Sorts them in place."""
    numbers.sort()
    return int(np.count_nonzero(numbers[1:] == numbers[:-1]))


def as_first_read(graph: Graph) -> Graph:
    """With the amounts and assets that its files gave, as a rate may be revised."""
    if graph.details is None or "original_amount" not in graph.details.column_names:
        return graph
    asset = graph.details["original_asset"].cast(pa.string())
    assets = asset.unique().drop_null()
    return replace(
        graph,
        amount=graph.details["original_amount"].to_numpy(),
        assets=tuple(assets.to_pylist()),
        edge_asset=pc.index_in(asset, assets).fill_null(NO_ASSET).to_numpy(),
    )


def payment_keys(graph: Graph, rows: Array) -> tuple[Array, ...]:
    amounts = np.nan_to_num(graph.edge_amounts[rows], nan=-1)
    return graph.source[rows], graph.target[rows], amounts, graph.asset_codes(rows)


def reference_numbers(graph: Graph, rows: Array) -> Array:
    """A number for each reference, and -1 for none."""
    if graph.references is None:
        return np.full(len(rows), -1)
    text = graph.references.take(rows)
    return np.where(flags(text.is_null()), -1, distinct(text.fill_null(""))[1])


def number_alike(*keys: Array) -> Array:
    order = np.lexsort(keys)
    group = np.empty(len(order), np.int64)
    group[order] = run_starts(*(key[order] for key in keys)).cumsum() - 1
    return group


def _payment_numbers(graph: Graph, rows: Array, *more: Array) -> Array:
    times = np.nan_to_num(graph.edge_times[rows], nan=-np.inf)
    return number_alike(*payment_keys(graph, rows), times, *more)


def _pair_numbers(graph: Graph) -> Array:
    pairs = graph.source.astype(np.int64)
    pairs *= graph.node_count
    pairs += graph.target
    return pairs


def _fingerprints(graph: Graph) -> Array:
    """64 mixed bits for each edge, as sorting on several keys takes ten times as long."""
    prints = _pair_numbers(graph).view(np.uint64)
    given = [each for each in (graph.amount, graph.time, graph.edge_asset) if each is not None]
    for start in range(0, len(prints), _ROWS_IN_CACHE):
        block = slice(start, start + _ROWS_IN_CACHE)
        mixed = prints[block]
        for values in given:
            for _ in range(2):
                mixed *= np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> np.uint64(32)
            mixed ^= np.nan_to_num(values[block].astype(np.float64), nan=-1.0).view(np.uint64)
    return prints


def _alike_edges(graph: Graph) -> Array:
    """The edges that may be equal to another in their ends, amount, asset and time."""
    prints = _fingerprints(graph)
    ordered = np.sort(prints)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.empty(0, np.int64)
    return np.flatnonzero(flags(pc.is_in(prints, pa.array(repeated))))


def places(group: Array) -> Array:
    """How many earlier rows each row's group has."""
    order = np.argsort(group, kind="stable")
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return place
