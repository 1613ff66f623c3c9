"""The one path from users' files to scores, for Python, the command line and the service alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from sinktrace.ingest.cells import counted
from sinktrace.ingest.formats.sources import Source, Sources
from sinktrace.ingest.options import Kind, Limits, ReadOptions
from sinktrace.ingest.reader import Reading, read_sources
from sinktrace.ingest.values.ids import normalise_id
from sinktrace.ingest.values.owners import check_has_owners
from sinktrace.ingest.values.time_option import parse_time_option
from sinktrace.ingest.values.times import spell_time
from sinktrace.models.bundle import Bundle
from sinktrace.models.errors import InputError
from sinktrace.models.explain.recall import OnWorkings
from sinktrace.models.graph import count_unknown
from sinktrace.models.graph.owners import by_owner
from sinktrace.models.graph.shards import Shards
from sinktrace.models.manifest import Manifest
from sinktrace.models.mentions import option
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.conformance import has_values
from sinktrace.models.scoring.look_back import look_back, with_new_after
from sinktrace.models.scoring.ranking import (
    SHARD_SIZE,
    OnRanked,
    ScoreOptions,
    Scores,
    ScoreSummary,
)
from sinktrace.models.scoring.scores import explain, plan_scoring, score_in_turn
from sinktrace.models.scoring.stopwatch import Stopwatch
from sinktrace.models.scoring.transfers import NO_TRANSFER_SCORES, edge_table
from sinktrace.models.tracing.look_back import TRACE_DAYS
from sinktrace.training.arguments import check_type


@dataclass(frozen=True)
class PreparedBatch:
    """Read, checked against the bundle, and split. Several workers can share out its shards."""

    bundle: Bundle
    reading: Reading
    shards: Shards
    plan: ScoreSummary
    watch: Stopwatch

    def score(
        self, on_ranked: OnRanked | None = None, on_workings: OnWorkings | None = None
    ) -> Scores:
        begin_stage("scoring")
        graph = self.reading.graph
        return score_in_turn(
            self.bundle, graph, self.shards, self.plan, self.watch, on_ranked, on_workings
        )


def read_for(
    manifest: Manifest,
    edges: Sources,
    nodes: Source | None = None,
    labels: Sources | None = None,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    check_dates: bool = True,
    rates: Source | None = None,
    *,
    for_ledger: bool = False,
    every_row: bool = False,
) -> Reading:
    """As `read_graph`, but the bundle alone decides which node columns are features."""
    inputs = manifest.inputs
    options = (options or ReadOptions()).model_copy(update={"features": inputs.features})
    roles = ("amount",) * inputs.uses_amounts + ("time",) * inputs.uses_times
    sources: dict[Kind, Sources | None] = {
        "edges": edges,
        "nodes": nodes,
        "labels": labels,
        "rates": rates,
    }
    return read_sources(
        sources,
        options,
        limits,
        roles,
        check_dates,
        inputs.asset,
        for_ledger=for_ledger,
        every_row=every_row,
    )


def _read_files(
    manifest: Manifest,
    edges: Sources,
    nodes: Source | None,
    options: ReadOptions | None,
    limits: Limits | None,
    rates: Source | None,
    after: str | float | None,
    look: Callable[[Reading], None] = lambda _: None,
) -> Reading:
    """With `after`, the graph is the look-back that a ledger of these transfers would give.

    `look` sees all that was read.
    """
    reading = read_for(
        manifest, edges, nodes, None, options, limits, rates=rates, for_ledger=after is not None
    )
    if after is None:
        look(reading)
        return reading
    whole = reading.graph
    if not has_values(whole.time):
        raise InputError(f"The edges have no times, which {option('after')} needs.")
    moment = parse_time_option(after, whole.time_unit, options) if isinstance(after, str) else after
    if (last := float(np.nanmax(whole.edge_times))) <= moment:
        raise InputError(
            f"No transfer is later than {option('after', str(after))}: the last is at "
            f"{spell_time(last, whole.time_unit)}."
        )
    look(reading)
    graph = by_owner(look_back(with_new_after(whole, moment), manifest.inputs))
    check_has_owners(graph, options or ReadOptions())
    unscored = int((whole.edge_times > moment).sum()) - graph.new_count
    untimed = count_unknown(whole.time)
    notes = {
        f"Not scored: {counted(unscored, 'new transfer')} from before the look-back.": unscored,
        f"Left out: {counted(untimed, 'transfer')} with no time.": untimed,
    }
    said = reading.report.notes + [note for note, applies in notes.items() if applies]
    return replace(reading, graph=graph, report=reading.report.model_copy(update={"notes": said}))


def prepare_batch(
    bundle: Bundle,
    read: Callable[[Manifest], Reading],
    options: ScoreOptions,
    shard_size: int = SHARD_SIZE,
) -> PreparedBatch:
    watch = Stopwatch()
    begin_stage("reading")
    with watch.stage("reading"):
        reading = read(bundle.manifest)
    with watch.stage("checking"):
        shards, plan = plan_scoring(bundle, reading.graph, options, shard_size)
    return PreparedBatch(bundle, reading, shards, plan, watch)


def _check_arguments(bundle: object, read_options: object, score_options: object) -> None:
    check_type("bundle", bundle, Bundle, "what `load_bundle` returns")
    check_type("read_options", read_options or ReadOptions(), ReadOptions, "a ReadOptions")
    check_type("score_options", score_options or ScoreOptions(), ScoreOptions, "a ScoreOptions")


def score_files(
    bundle: Bundle,
    edges: Sources,
    nodes: Source | None = None,
    read_options: ReadOptions | None = None,
    score_options: ScoreOptions | None = None,
    limits: Limits | None = None,
    rates: Source | None = None,
    *,
    after: str | float | None = None,
    watchlists: Sources | None = None,
    stop_at: Sources | None = None,
    trace_days: int = TRACE_DAYS,
) -> tuple[Reading, Scores]:
    """How the files or frames were read, and every node's score, by rank.

    `after` takes the later transfers as today's upload, and the rest as its ledger. `watchlists`
    add each node's exposure beside its score, with `after` over the last `trace_days`.
    """
    _check_arguments(bundle, read_options, score_options)
    lists = None
    if watchlists is not None:
        from sinktrace.training.tracing import GivenLists

        lists = GivenLists.read(watchlists, stop_at, read_options, limits)
        read_options = lists.options
    elif stop_at is not None:
        raise InputError(f"{option('stop_at')} needs a {option('watchlist')} to trace from.")

    to_trace: list[Reading] = []
    read = partial(
        _read_files,
        edges=edges,
        nodes=nodes,
        options=read_options,
        limits=limits,
        rates=rates,
        after=after,
        look=to_trace.append if lists else lambda _: None,
    )
    prepared = prepare_batch(bundle, read, score_options or ScoreOptions())
    scores = prepared.score()
    if lists:
        begin_stage("tracing")
        scores = lists.beside(scores, to_trace[0], None if after is None else trace_days)
    return prepared.reading, scores


def transfer_table(reading: Reading, scores: Scores) -> pa.Table:
    """`reference, source, target, amount, time, score` for each edge, in the reading's order."""
    check_type("reading", reading, Reading, "the first of what `score_files` returns")
    check_type("scores", scores, Scores, "the second of what `score_files` returns")
    graph = reading.graph
    if scores.transfer_scores is None:
        raise InputError(NO_TRANSFER_SCORES)
    sizes = len(scores.order), len(scores.transfer_scores)
    if sizes != (graph.node_count, graph.edge_count) or not scores.table["id"].equals(
        pa.chunked_array([graph.ids.take(scores.order)])
    ):
        raise InputError("The scores are of another reading. Give the two of one `score_files`.")
    return edge_table(graph, scores.transfer_scores)


def explain_files(
    bundle: Bundle,
    edges: Sources,
    nodes: Source | None = None,
    read_options: ReadOptions | None = None,
    score_options: ScoreOptions | None = None,
    limits: Limits | None = None,
    rates: Source | None = None,
    *,
    ids: Iterable[str | int] | str | int,
    after: str | float | None = None,
) -> pa.Table:
    """`id, score, patterns, reasons, neighbours, top_transfers, summary` for each of `ids`."""
    _check_arguments(bundle, read_options, score_options)
    several = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    wanted = [normalise_id(each) for each in several]
    begin_stage("reading")
    graph = _read_files(bundle.manifest, edges, nodes, read_options, limits, rates, after).graph
    begin_stage("explaining")
    # With no ids, any one node gives the columns of the empty table.
    table = explain(bundle, graph, wanted or graph.ids[:1].to_pylist(), score_options)
    return table.slice(0, len(wanted))
