"""From users' files to exposure. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import counted, listed
from sinktrace.ingest.formats.folders import each_file
from sinktrace.ingest.formats.opening import name_of
from sinktrace.ingest.formats.sources import Source, Sources
from sinktrace.ingest.options import Limits, ReadOptions
from sinktrace.ingest.reader import Reading, read_graph
from sinktrace.ingest.watchlists.matching import Matcher
from sinktrace.ingest.watchlists.notes import gaps_in
from sinktrace.ingest.watchlists.reading import PartyList, read_watchlist, with_category
from sinktrace.models.cases.grouping import groups_of, with_cases
from sinktrace.models.cases.traced import TIES, main_sources, ties_of, with_sources
from sinktrace.models.errors import InputError
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.ranking import Scores
from sinktrace.models.summaries.exposure import with_exposure_said
from sinktrace.models.tracing.exposure import Exposure
from sinktrace.models.tracing.lists import ListedGroup, Listing, ListKind
from sinktrace.models.tracing.look_back import trace_start
from sinktrace.models.tracing.network import AccountGraph
from sinktrace.models.tracing.report import Exposures, trace_lists, with_exposure
from sinktrace.models.tracing.rule import Flow


@dataclass(frozen=True)
class GivenLists:
    """Read before the edges, so that a wrong one is refused at once.

    `options` are what is left for the other files.
    """

    lists: list[tuple[str, ListKind, PartyList]]
    options: ReadOptions

    @classmethod
    def read(
        cls,
        watchlists: Sources,
        stop_at: Sources | None = None,
        options: ReadOptions | None = None,
        limits: Limits | None = None,
    ) -> "GivenLists":
        limits = limits or Limits.from_environment()
        given = [
            (each, kind)
            for sources, kind in ((watchlists, ListKind.RISK), (stop_at, ListKind.SERVICES))
            if sources is not None
            for each in each_file(sources, "watchlist", limits)
        ]
        names = [name_of(source, "watchlist") for source, _ in given]
        own, others = (options or ReadOptions()).apart("watchlist", names)
        lists: list[tuple[str, ListKind, PartyList]] = []
        for (source, kind), name in zip(given, names, strict=True):
            found = read_watchlist(source, own, limits)
            if not len(found.parties):
                raise InputError(f"{name} is an empty list, so nothing would be screened by it.")
            stem = PurePath(name).stem
            is_taken = any(stem == each for each, *_ in lists)
            lists.append((f"{stem} ({len(lists) + 1})" if is_taken else stem, kind, found))
        return cls(lists, others)

    def trace(self, reading: Reading, days: int | None = None) -> tuple[Exposures, list[str]]:
        """With what a user should know. With `days`, it looks back as far as a ledger does."""
        network, listing, notes = self._match(reading, days)
        return trace_lists(network, listing), notes

    def beside(self, scores: Scores, reading: Reading, days: int | None) -> Scores:
        """Adds each node's exposure, and regroups the queue by its traced money."""
        network, listing, notes = self._match(reading, days)
        queue, ties = scores.queue["id"], [TIES.empty_table()]
        queued = np.asarray(pc.is_in(network.node_ids, queue))

        def look(group: ListedGroup, ways: Sequence[tuple[Flow, Exposure]]) -> None:
            ties.append(ties_of(network, listing, group, ways, queued))

        exposures = trace_lists(network, listing, look)
        sources = main_sources(pa.concat_tables(ties))
        sources = sources.take(pc.index_in(queue, sources["id"]).drop_null())
        stops = listing.mask(*(each.parties for each in listing.lists if each.kind.stops))
        groups = groups_of(scores.case_links, network.node_ids.filter(network.nodes_of(stops)))
        table = with_exposure(with_cases(scores.table, with_sources(groups, sources)), exposures)
        table = with_exposure_said(table, len(queue), network.accounts, days)
        summary = scores.summary.model_copy(update={"notes": scores.summary.notes + notes})
        return replace(scores, table=table, summary=summary)

    def _match(self, reading: Reading, days: int | None) -> tuple[AccountGraph, Listing, list[str]]:
        graph = reading.graph
        if days is not None:
            time = graph.edge_times
            start = trace_start(float(np.nanmax(time)), days, graph.time_unit)
            graph = graph.with_edges(np.flatnonzero(time > start))
        network = AccountGraph.of(graph)
        matcher = Matcher(network, reading.report.has_bank_columns or bool(self.options.bank))
        matched, notes = [], []
        for name, kind, found in self.lists:
            matched.append(matcher.match(name, kind, with_category(found.parties, "other")))
            ids, count = matched[-1].parties["id"].unique(), len(found.parties["id"].unique())
            among = f"{name}: {len(ids):,} of {counted(count, 'id')} found"
            named = "" if kind.stops or not len(ids) else listed(ids[:3].to_pylist(), 3, len(ids))
            notes += [*found.notes, f"{among}: {named}." if named else f"{among}."]
        return network, Listing(matched, network.accounts.node_count), notes + gaps_in(graph)


def trace_files(
    edges: Sources,
    watchlists: Sources,
    stop_at: Sources | None = None,
    nodes: Source | None = None,
    read_options: ReadOptions | None = None,
    limits: Limits | None = None,
    rates: Source | None = None,
) -> tuple[Reading, Exposures, list[str]]:
    """How the files or frames were read, their exposure to the lists, and notes on the tracing."""
    lists = GivenLists.read(watchlists, stop_at, read_options, limits)
    begin_stage("reading")
    reading = read_graph(edges, nodes, None, lists.options, limits, rates)
    begin_stage("tracing")
    return reading, *lists.trace(reading)
