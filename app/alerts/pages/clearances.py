from datetime import date
from typing import Annotated

from fastapi import Form, Request, Response

from sinktrace.app.alerts.dependencies import AlertReader, Clearer, Number
from sinktrace.app.alerts.pages.lists import PAGE
from sinktrace.app.alerts.review import clearances
from sinktrace.app.alerts.review.known_ids import unknown_ids
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render
from sinktrace.ingest.values.ids import normalise_id

router = page_router()

# A box carries the id that it warned of, so that it cannot vouch for another typed in its place.
Ticked = Annotated[str | None, Form()]


@router.get("/clearances")
def clearances_page(
    request: Request, context: AppContext, _: AlertReader, shown: Shown, offset: Offset = 0
) -> Response:
    return _page(request, context, shown, offset)


@router.post("/clearances")
def clear_party(
    request: Request,
    context: AppContext,
    caller: Clearer,
    shown: Shown,
    node_id: Annotated[str, Form(alias="id")],
    until: Annotated[date, Form()],
    reason: Annotated[str, Form()] = "",
    despite_unknown: Ticked = None,
    despite_confirmation: Ticked = None,
) -> Response:
    drafts = {"id": node_id, "until": str(until), "reason": reason}
    node_id = normalise_id(node_id)
    unknown = despite_unknown != node_id and unknown_ids(context, {node_id})
    try:
        with context.database.write() as session:
            clearances.grant(
                session, caller, node_id, until, reason, despite_confirmation == node_id
            )
            # Raised last, so that the form's other faults are not kept back until it is ticked.
            if unknown:
                raise ConflictError(
                    "No stored batch or alert has this id, so nothing was cleared. Correct it, or "
                    "tick the box to clear it ahead of its first batch."
                )
    except REFUSALS as error:
        if isinstance(error, ConflictError):
            drafts["despite_unknown" if unknown else "despite_confirmation"] = node_id
        return _page(request, context, shown, 0, refused_status(error), str(error), **drafts)
    return redirect("/clearances")


@router.post("/clearances/{number}/end")
def end(
    request: Request, context: AppContext, caller: Clearer, shown: Shown, number: Number
) -> Response:
    try:
        with context.database.write() as session:
            clearances.end(session, caller, number)
    except REFUSALS as error:
        return _page(request, context, shown, 0, refused_status(error), str(error))
    return redirect("/clearances")


def _page(
    request: Request,
    context: Context,
    shown: Shown,
    offset: int,
    status: int = 200,
    cause: str | None = None,
    **drafts: str,
) -> Response:
    shown.listed("clearances")
    total, found = clearances.list_clearances(context, offset, PAGE)
    listed = {"total": total, "clearances": found, "offset": offset, "page_size": PAGE}
    form = {"cause": cause, "drafts": drafts, "now": now()}
    return render(request, "clearances.html", status, **listed, **form)
