from dataclasses import replace
from typing import Any

from fastapi import Request, Response
from sqlalchemy import select

from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.errors import NotFoundError, TooManyError
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.tracing.asking import TraceQuery
from sinktrace.app.tracing.dependencies import Asked, Investigator, run_trace
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import REFUSALS, page_router, refused_status, render

router = page_router()

_PAGE, _IN_EVIDENCE, _BATCHES = 20, 3, 20


@router.get("/trace")
def trace_page(
    request: Request,
    context: AppContext,
    caller: Investigator,
    shown: Shown,
    query: Asked,
    offset: Offset = 0,
    within: str = "",
) -> Response:
    """`within` is the form's one field for `ledger=NAME` and `batch_id=ID`."""
    newest = select(Batch).filter_by(status=Status.DONE, ledger_id=None)
    with context.database.read() as session:
        ledgers = session.scalars(select(Ledger.name).order_by(Ledger.name)).all()
        batches = session.scalars(newest.order_by(Batch.created_at.desc()).limit(_BATCHES)).all()
        places = {f"ledger={name}": f"Ledger {name}" for name in ledgers}
        places |= {f"batch_id={each.id}": _named(each) for each in batches}
        if len(places) == 1 and not (query.ledger or query.batch_id):
            within = within or next(iter(places))
        query = _within(query, within)
        if batch := session.get(Batch, query.batch_id) if query.batch_id else None:
            places[f"batch_id={batch.id}"] = _named(batch)
    values: dict[str, Any] = {"trace": None, "cause": None}
    status = 200
    if (query.ledger or query.batch_id) and (query.id or query.reference or query.source):
        try:
            values["trace"] = run_trace(context, caller, shown, query, offset, _PAGE)
        except (*REFUSALS, NotFoundError) as error:
            values["cause"] = str(error)
            status = 404 if isinstance(error, NotFoundError) else refused_status(error)
    values |= {"query": query, "places": places, "batch": batch, "offset": offset}
    return render(request, "trace.html", status, **values, page_size=_PAGE)


@router.get("/trace/summary")
def trace_part(
    request: Request, context: AppContext, caller: Investigator, shown: Shown, query: Asked
) -> Response:
    """Both ways in short, for a page of evidence."""
    try:
        traces = [
            run_trace(context, caller, shown, replace(query, direction=way), 0, _IN_EVIDENCE)
            for way in ("out", "in")
        ]
    except (*REFUSALS, NotFoundError, TooManyError) as error:
        return render(request, "trace_summary.html", query=query, traces=[], cause=str(error))
    return render(request, "trace_summary.html", query=query, traces=traces, cause=None)


def _within(query: TraceQuery, within: str) -> TraceQuery:
    name, _, value = within.partition("=")
    if name == "ledger":
        return replace(query, ledger=value, batch_id=None)
    return replace(query, ledger=None, batch_id=value) if name == "batch_id" else query


def _named(batch: Batch) -> str:
    kind = "Look-back of" if batch.ledger_id else "Batch"
    return f"{kind} {batch.name}, {batch.created_at:%F %R}"
