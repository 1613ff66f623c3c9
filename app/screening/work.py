"""A screening's work, in the scorer process. Nothing of it is in sight until its job is done."""

import math
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.app.alerts.tables import HitKind
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.row_files import RowFile
from sinktrace.app.screening.candidates import Rules
from sinktrace.app.screening.hits import HITS, HitWriter
from sinktrace.app.screening.pins import Pins
from sinktrace.app.tracing.exposure import store_exposure
from sinktrace.app.tracing.followed import Followed
from sinktrace.app.tracing.marks import MarkIndex, listing_on
from sinktrace.app.tracing.replaying import exposure_sums
from sinktrace.app.tracing.schemas import ScreenedGroup, ScreeningSummary
from sinktrace.app.tracing.sources import TraceSource
from sinktrace.app.tracing.tables import Phase, Screening
from sinktrace.models.cases.traced import TIES, main_sources
from sinktrace.models.progress import portion
from sinktrace.models.tracing.exposure import Exposure
from sinktrace.models.tracing.lists import ListedGroup
from sinktrace.models.tracing.report import exposure_by_list
from sinktrace.models.tracing.rule import Flow

_NOTHING = ScreeningSummary(
    transfers=0, first_time=None, last_time=None, notes=[], uploads=[], groups=[]
)


def screen(context: Context, row: Screening, pins: Pins) -> None:
    """`row` has its id, and says what is screened."""
    row.signature, row.summary = pins.signature, None
    row.lists = [each.full_name for each in pins.lists if row.signature]
    _save(context, row)
    summary = _screened(context, row, pins, pins.source) if pins.source and row.lists else _NOTHING
    row.summary = summary.model_dump()
    _save(context, row)


def _save(context: Context, row: Screening) -> None:
    with context.database.write() as session:
        stored = session.get(Screening, row.id, with_for_update=True)
        if stored and stored.phase != Phase.STAGED:
            raise ConflictError("Another worker has done this screening.")
        session.merge(row)


def _screened(
    context: Context, row: Screening, pins: Pins, source: TraceSource
) -> ScreeningSummary:
    followed, versions = Followed(source), {each.name: each for each in pins.lists}
    listing = listing_on(context, followed.matcher, pins.lists)
    rules = Rules(followed, listing)
    writer = HitWriter(context, row, followed, listing, MarkIndex(followed.network, listing))
    found = [HITS.empty_table()]

    def look(group: ListedGroup, ways: Sequence[tuple[Flow, Exposure]]) -> None:
        version = versions[group.watchlist.name]
        found.extend(writer.tables(version, group, rules.candidates(version, group, ways)))

    with portion(0.75):
        none, *tables = exposure_by_list(followed.network, followed.timeline, listing, look)
    groups = [
        ScreenedGroup(
            list=group.watchlist.name,
            category=group.category,
            accounts=len(group.parties["account"].unique()),
            exposed=len(table["node"].unique()),
        )
        for group, table in zip(listing.groups(), tables, strict=True)
    ]
    if row.id == row.batch_id:
        row.pin, row.sums = source.pin, exposure_sums(tables)
    store_exposure(context, row, pa.concat_tables([none, *tables]).drop_columns("node"))
    hits = pa.concat_tables(found)
    _store_hits(context, row, hits.append_column("summary", followed.summaries(hits["id"])))
    return ScreeningSummary(**dict(followed.period), uploads=list(source.uploads), groups=groups)


def _store_hits(context: Context, row: Screening, hits: pa.Table) -> None:
    """The gravest, nearest and largest first, as their alerts are opened in this order."""
    ranks = pa.nulls(len(hits), pa.int64())
    if row.batch_id and len(hits):
        ranks = ResultFiles(context, row.batch_id).ranks_of(hits["id"])
    nearness = pc.index_in(hits["kind"], pa.array([kind.value for kind in HitKind]))
    keys = [("urgency", "descending"), ("nearness", "ascending"), ("weight", "descending")]
    order = pc.sort_indices(
        hits.append_column("nearness", nearness), [*keys, ("id", "ascending")]
    ).to_numpy()
    hits = _with_main_sources(hits).append_column("rank", ranks)
    RowFile(context, row.hits_key).write_text(hits, order)


def _with_main_sources(hits: pa.Table) -> pa.Table:
    """Every hit of an id gets the same, as they may be opened in different steps."""
    weight = pc.if_else(pc.equal(hits["kind"], HitKind.LISTED.value), math.inf, hits["weight"])
    main = main_sources(hits.select(TIES.names[:-1]).append_column("weight", weight))
    rows = pc.index_in(hits["id"], main["id"])
    for name in ("source", "is_confirmed"):
        hits = hits.drop_columns(name).append_column(name, main[name].take(rows))
    return hits
