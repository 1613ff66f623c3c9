from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from sinktrace.app.alerts import schemas
from sinktrace.app.alerts.dependencies import AlertReader, Number, Reviewer
from sinktrace.app.alerts.evidence.new_transfers import marked_transfers
from sinktrace.app.alerts.lists import export, listing
from sinktrace.app.alerts.review import assignment, decisions, records
from sinktrace.app.alerts.review.hits import hits_of
from sinktrace.app.alerts.top_ups import budget_of
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.top_transfers import node_top_transfers
from sinktrace.app.batches.service import find_batch, find_done_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, file_responses
from sinktrace.app.web.paging import Limit, Offset, Page, Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/alerts", tags=["Alerts"], responses=problems(401, 403, 404))


class AlertQuery(listing.AlertFilter):
    offset: Offset = 0
    limit: Limit = 100
    format: Literal["json", "csv", "xlsx"] = Field(
        "json",
        description="JSON comes in pages. A file comes whole, and is noted in the audit log.",
    )
    bom: Bom = False


@router.get("", response_model=schemas.AlertPage, responses=file_responses("csv", "xlsx"))
def list_alerts(
    request: Request,
    context: AppContext,
    caller: AlertReader,
    shown: Shown,
    query: Annotated[AlertQuery, Query()],
) -> schemas.AlertPage | Response:
    """The worklist (`status=open`), a batch's queue as work (`batch_id=`), or any other list."""
    with context.database.read() as session:
        batch = find_batch(session, caller, query.batch_id) if query.batch_id else None
        if query.format == "json":
            shown.listed("alerts", query.q)
            total = listing.count_alerts(session, query)
            items = list(listing.list_alerts(session, query, query.offset, query.limit))
            following = Page(request, query.offset, query.limit).next_url(total)
            budget = budget_of(session, batch) if batch else None
            return schemas.AlertPage(total=total, items=items, next=following, budget=budget)
    return export.export_alerts(context, caller, query, query.format, query.bom)


@router.post("", responses=problems(409))
def make_alert(
    context: AppContext, caller: Reviewer, shown: Shown, body: schemas.NewAlert
) -> schemas.AlertWithTransfers:
    """Put any node of a done batch up for review. If its id has an unresolved alert, it joins that.

    Asking twice gives the same alert. The queue's nodes are alerts from the start.
    """
    with context.database.read() as session:
        batch = find_done_batch(session, caller, body.batch_id)
    node = ResultFiles(context, batch.id).node(body.id)
    return get_alert(context, caller, shown, records.make_alert(context, caller, batch.id, node))


@router.post("/next")
def take_next_alert(
    context: AppContext,
    caller: Reviewer,
    shown: Shown,
    batch_id: Annotated[str | None, Query(description="Only from this batch.")] = None,
    sampled: Annotated[bool, Query(description="Only from a sample, cleared or not.")] = False,
) -> schemas.AlertWithTransfers:
    """Take the best open alert that nobody has.

    That is the gravest list hit, or the longest overdue, or else the highest score.
    No two callers get the same one. With none left, the answer is 404.
    """
    alert = assignment.take_next(context, caller, batch_id, sampled)
    if alert is None:
        raise NotFoundError("No open alert is waiting for somebody to take it.")
    return get_alert(context, caller, shown, alert.id)


@router.get("/{number}")
def get_alert(
    context: AppContext, _: AlertReader, shown: Shown, number: Number
) -> schemas.AlertWithTransfers:
    """An alert with its reasons, top transfers, decisions, comments, and its id's other alerts."""
    with context.database.read() as session:
        alert = records.show_alert(session, shown, number)
        batch, new = session.get(Batch, alert.batch_id or ""), None
        if batch and batch.ledger_id and alert.rank:
            new = marked_transfers(context, session, batch, alert.id, alert.rank).summary
    top = node_top_transfers(context, batch, alert.rank) if batch and alert.rank else None
    return schemas.AlertWithTransfers(**dict(alert), top_transfers=top, new_transfers=new)


@router.get("/{number}/hits")
def list_hits(
    context: AppContext, _: AlertReader, shown: Shown, number: Number, page: Paging
) -> schemas.HitPage:
    """What screenings found against it, each with its transfers or paths."""
    with context.database.read() as session:
        alert = decisions.find_alert(session, number)
        shown.alert(alert.id, alert.node_id, alert.case_id)
        found = hits_of(session, alert.id, page.offset, page.limit)
    found.next = page.next_url(found.total)
    return found


@router.put("/{number}/assignee", responses=problems(409))
def assign_alert(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewAssignee
) -> schemas.AlertDetail:
    """Take an open alert, or give it back. A supervisor can hand it to anybody who reviews."""
    with context.database.write() as session:
        assignment.assign(session, caller, number, body.assignee, body.revision)
        return records.show_alert(session, shown, number)


@router.post("/{number}/comments", status_code=201)
def comment_on_alert(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewComment
) -> schemas.AlertDetail:
    """Add a comment, which can never be changed."""
    with context.database.write() as session:
        decisions.add_comment(session, caller, number, body.text, body.revision)
        return records.show_alert(session, shown, number)


@router.post("/{number}/decisions", status_code=201, responses=problems(409))
def decide_alert(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewDecision
) -> schemas.AlertDetail:
    """`close` an open alert as a false positive, or `escalate` it.

    A supervisor or admin can `confirm` or `return` another person's escalation, and `reopen` a
    closed alert. If `version` is no longer the alert's, nothing is recorded and the answer is 409.
    Send `revision` too, and the same holds once somebody else has taken it or commented.
    """
    with context.database.write() as session:
        decisions.decide(
            session,
            caller,
            number,
            body.action,
            body.reason,
            body.version,
            body.batch_id,
            body.revision,
            body.disposition,
        )
        return records.show_alert(session, shown, number)
