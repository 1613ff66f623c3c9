from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from sinktrace.app.alerts.dependencies import AlertReader, Number, Reviewer
from sinktrace.app.alerts.review.decisions import Verdict
from sinktrace.app.batches.service import find_batch
from sinktrace.app.cases import schemas
from sinktrace.app.cases.lists import listing
from sinktrace.app.cases.lists.rows import listed_cases
from sinktrace.app.cases.review import deciding, holding, regrouping
from sinktrace.app.cases.review.records import read_whole
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset, Page
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/cases", tags=["Cases"], responses=problems(401, 403, 404))


class CaseQuery(listing.CaseFilter):
    offset: Offset = 0
    limit: Annotated[int, Query(ge=1, le=500, description="The most cases on a page.")] = 50


@router.get("")
def list_cases(
    request: Request,
    context: AppContext,
    caller: AlertReader,
    shown: Shown,
    query: Annotated[CaseQuery, Query()],
) -> schemas.CaseList:
    """The worklist (`status=open`), or any other list of cases."""
    shown.listed("cases", query.q)
    settings, person = context.settings, caller.person
    with context.database.read() as session:
        if query.batch_id:
            find_batch(session, caller, query.batch_id)
        total = listing.count_cases(session, settings, person, query)
        numbers = listing.case_numbers(session, settings, person, query, query.offset, query.limit)
        items = listed_cases(session, settings, numbers)
    following = Page(request, query.offset, query.limit).next_url(total)
    return schemas.CaseList(total=total, items=items, next=following)


@router.post("/next")
def take_next_case(
    context: AppContext,
    caller: Reviewer,
    shown: Shown,
    batch_id: Annotated[str | None, Query(description="Only one that this batch flagged.")] = None,
) -> schemas.CaseWithLinks:
    """Take the open case that nobody has and whose alert comes first.

    That is the gravest list hit, or the longest overdue, or else the highest score.
    No two callers get the same one. With none left, the answer is 404.
    """
    number = holding.take_next(context, caller, batch_id)
    if number is None:
        raise NotFoundError("No open case is waiting for somebody to take it.")
    return read_whole(context, shown, number)


@router.get(
    "/{number}",
    response_model=schemas.CaseWithLinks,
    responses={308: {"description": "It was merged into the case at `Location`."}},
)
def get_case(
    context: AppContext, _: AlertReader, shown: Shown, number: Number
) -> schemas.CaseWithLinks | Response:
    """A case with its alerts, its history and the cases that are linked to it."""
    case = read_whole(context, shown, number)
    if case.number == number:
        return case
    shown.noted.clear()
    return RedirectResponse(f"/v1/cases/{case.number}", 308)


@router.put("/{number}/assignee", responses=problems(409))
def assign_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.CaseAssignee
) -> schemas.CaseWithLinks:
    """Take a case, or give it back. A supervisor can hand it to anybody who reviews."""
    with context.database.write() as session:
        holding.assign(session, caller, number, body.assignee, body.revision)
    return read_whole(context, shown, number)


@router.post("/{number}/comments", status_code=201)
def comment_on_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.CaseComment
) -> schemas.CaseWithLinks:
    """Add a comment, which can never be changed."""
    with context.database.write() as session:
        deciding.add_comment(session, caller, number, body.text, body.revision)
    return read_whole(context, shown, number)


@router.post("/{number}/decisions", status_code=201, responses=problems(409))
def decide_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.CaseDecision
) -> schemas.CaseWithLinks:
    """Make one decision on all or some of its alerts, by the rules for a single alert.

    Each is recorded on its own evidence. If any is refused, none is recorded.
    """
    verdict = Verdict(body.action, body.reason, body.disposition)
    with context.database.write() as session:
        deciding.decide(session, caller, number, verdict, body.revision, body.alerts)
    return read_whole(context, shown, number)


@router.post("/{number}/split", status_code=201, responses=problems(409))
def split_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.CaseSplit
) -> schemas.CaseWithLinks:
    """Move some of its alerts to a new case, which is the answer."""
    with context.database.write() as session:
        new = regrouping.split(session, caller, number, body.alerts, body.revision, body.reason)
    return read_whole(context, shown, new)


@router.post("/{number}/merge", responses=problems(409))
def merge_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.CaseMerge
) -> schemas.CaseWithLinks:
    """Take in another case's alerts and history. Its number then leads to this one."""
    with context.database.write() as session:
        regrouping.merge(session, caller, number, body.case, body.revision, body.reason)
    return read_whole(context, shown, number)
