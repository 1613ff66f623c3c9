from fastapi import APIRouter

from sinktrace.app.alerts.dependencies import AlertReader, Clearer, Number
from sinktrace.app.alerts.review import clearances
from sinktrace.app.alerts.review.known_ids import unknown_ids
from sinktrace.app.alerts.schemas import ClearancePage, ClearanceState, NewClearance
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems
from sinktrace.ingest.values.ids import normalise_id

router = APIRouter(prefix="/v1/clearances", tags=["Alerts"], responses=problems(401, 403))


@router.get("")
def list_clearances(
    context: AppContext, _: AlertReader, shown: Shown, page: Paging
) -> ClearancePage:
    """The known parties that are cleared, and those that were."""
    shown.listed("clearances")
    total, items = clearances.list_clearances(context, page.offset, page.limit)
    return ClearancePage(total=total, items=items, next=page.next_url(total))


@router.post("", status_code=201, responses=problems(409))
def clear_party(context: AppContext, caller: Clearer, body: NewClearance) -> ClearanceState:
    """Keep an id's open alerts off the worklist until a date. No score or queue changes.

    An id can be cleared ahead of its first batch, so read the answer's `warning`. For one that has
    a confirmed alert, the answer is 409 unless `despite_confirmation` is true.
    """
    unknown = unknown_ids(context, {normalise_id(body.id)})
    with context.database.write() as session:
        clearance = clearances.grant(
            session, caller, body.id, body.until, body.reason, body.despite_confirmation
        )
        return clearances.described(session, [clearance], unknown)[0]


@router.post("/{number}/end", responses=problems(404, 409))
def end_clearance(context: AppContext, caller: Clearer, number: Number) -> ClearanceState:
    """End a clearance before its date. The id's open alert returns to the worklist."""
    with context.database.write() as session:
        return ClearanceState.model_validate(clearances.end(session, caller, number))
