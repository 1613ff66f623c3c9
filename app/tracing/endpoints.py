from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response

from sinktrace.app.kit.audit.log import record
from sinktrace.app.tracing import exposure
from sinktrace.app.tracing.dependencies import Asked, Investigator, run_trace, with_tracer
from sinktrace.app.tracing.schemas import NodeExposure, ScreeningState, Trace
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, file_responses, finished_file
from sinktrace.app.web.paging import Offset, Page
from sinktrace.app.web.problems import problems
from sinktrace.ingest.values.ids import normalise_id
from sinktrace.models.errors import InputError

router = APIRouter(prefix="/v1", tags=["Tracing"], responses=problems(401, 403, 404))

ScreeningId = Annotated[str, Path(description="A hit names it. A batch's own has the batch's id.")]
Format = Annotated[
    Literal["json", "csv", "xlsx"],
    Query(description="A file has every row, and is noted in the audit log."),
]
_FILES = file_responses("csv", "xlsx")


@router.get("/trace", response_model=Trace, responses=_FILES | problems(409, 429))
def trace_money(
    request: Request,
    context: AppContext,
    caller: Investigator,
    shown: Shown,
    query: Asked,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=200, description="The most items on a page.")] = 20,
    format: Format = "json",
    bom: Bom = False,
) -> Trace | Response:
    """Follow the money of an account or a transfer, in order of time, to where it came to rest.

    It stops at services and cleared parties, by the lists as they are now.
    """
    if format == "json":
        trace = run_trace(context, caller, shown, query, offset, limit)
        trace.next = Page(request, offset, limit).next_url(trace.total)
        return trace
    table, ids = with_tracer(
        context,
        caller,
        query,
        lambda tracer: (tracer.resting_places(query), tracer.starting_ids(query)),
    )
    file = finished_file(context.scratch, "trace", format, iter([table]), len(table), bom)
    asked = {name: value for name, value in vars(query).items() if value is not None}
    details = asked | {"ids": ids, "rows": len(table)}
    with context.database.write() as session:
        record(session, caller.name, "trace.export", query.place, details)
    return file


@router.get("/screenings/{screening_id}")
def get_screening(
    context: AppContext, _: Investigator, screening_id: ScreeningId
) -> ScreeningState:
    """One pass of the lists over a batch or a ledger, with the versions that it pins."""
    with context.database.read() as session:
        return exposure.screening_state(exposure.find_screening(session, screening_id))


@router.get(
    "/screenings/{screening_id}/exposure",
    response_model=NodeExposure,
    responses=_FILES | problems(409),
)
def get_exposure(
    context: AppContext,
    caller: Investigator,
    shown: Shown,
    screening_id: ScreeningId,
    node_id: Annotated[str | None, Query(alias="id", description="Needed for JSON.")] = None,
    format: Format = "json",
    bom: Bom = False,
) -> NodeExposure | Response:
    """One account's or owner's exposure to each list and category, or everyone's as a file."""
    with context.database.read() as session:
        row = exposure.find_screening(session, screening_id)
    if (format == "json") == (node_id is None):
        raise InputError("Give `id` for one account as JSON, or `format` for a file of them all.")
    if format == "json":
        shown.account(sought := normalise_id(node_id))
        return exposure.exposure_in(context, row, sought)
    count, tables = exposure.whole_exposure(context, row)
    file = finished_file(context.scratch, f"exposure-{row.id}", format, tables, count, bom)
    with context.database.write() as session:
        record(session, caller.name, "screening.export", row.id, {"rows": count})
    return file
