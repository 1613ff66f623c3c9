"""The worklist, where the workbench opens."""

from typing import Annotated, Any

from fastapi import Form, Query, Request, Response
from sqlalchemy import select

from sinktrace.app.access.people import reviewers
from sinktrace.app.alerts.dependencies import AlertReader, Reviewer
from sinktrace.app.batches.service import find_batch
from sinktrace.app.cases.lists import listing
from sinktrace.app.cases.lists.listing import CaseFilter, CaseView
from sinktrace.app.cases.lists.rows import listed_cases
from sinktrace.app.cases.review import holding
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.registry.service import live_version
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import page_router, redirect, render, url

router = page_router()

PAGE = 25
# These grow for ever, and counting them would slow every page.
_UNCOUNTED = ("Dismissed", "Closed", "All")


class CaseWorklistQuery(CaseFilter):
    status: CaseView = CaseView.OPEN
    offset: Offset = 0
    none_left: bool = False


@router.get("/cases")
def cases_page(
    request: Request,
    context: AppContext,
    caller: AlertReader,
    shown: Shown,
    query: Annotated[CaseWorklistQuery, Query()],
) -> Response:
    shown.listed("cases", query.q)
    settings, person, tabs = context.settings, caller.person, _tabs(caller)
    view = query.model_dump(include={"status", "overdue", "to_approve"})
    mine = query.assignee == person and query.status == CaseView.ACTIVE
    current = "Mine" if mine else next((n for n, tab in tabs.items() if _view(tab) == view), None)
    # No tab keeps what the overview has narrowed the list to.
    current = None if query.narrowing else current
    filtered = bool(query.q or query.batch_id or (query.assignee and not mine))
    with context.database.read() as session:
        batch = find_batch(session, caller, query.batch_id) if query.batch_id else None
        numbers = listing.case_numbers(session, settings, person, query, query.offset, PAGE)
        whole = not query.offset and len(numbers) < PAGE
        total = len(numbers) if whole else listing.count_cases(session, settings, person, query)
        counts = {
            name: listing.count_cases(session, settings, person, CaseFilter(**tab))
            for name, tab in tabs.items()
            if not filtered and name not in (current, *_UNCOUNTED)
        }
        return render(
            request,
            "cases.html",
            query=query,
            cases=listed_cases(session, settings, numbers),
            total=total,
            page_size=PAGE,
            tabs=tabs,
            current=current,
            counts=counts | ({current: total} if current else {}),
            filtered=filtered,
            batch=batch,
            reviewers=reviewers(session),
            live=live_version(session),
            any_case=session.scalar(select(Case.id).limit(1)) is not None,
        )


@router.post("/cases/next")
def take_next(
    context: AppContext, caller: Reviewer, within: Annotated[str | None, Form()] = None
) -> Response:
    if number := holding.take_next(context, caller, within):
        return redirect(url(f"/cases/{number}", within=within))
    return redirect(url("/cases", batch_id=within, none_left="true"))


def _tabs(caller: Caller) -> dict[str, dict[str, Any]]:
    tabs: dict[str, dict[str, Any]] = {
        "Open": {"status": "open"},
        "Mine": {"status": "active", "assignee": caller.person},
        "To approve": {"status": "all", "to_approve": True},
        "Overdue": {"status": "all", "overdue": True, "sort": "age"},
        "Escalated": {"status": "escalated"},
        "Confirmed": {"status": "confirmed", "sort": "deadline"},
        "Cleared": {"status": "cleared"},
        **{name: {"status": name.lower(), "sort": "newest"} for name in _UNCOUNTED},
    }
    needs = {"Mine": Permission.REVIEW_ALERTS, "To approve": Permission.CONFIRM_ESCALATIONS}
    return {name: tab for name, tab in tabs.items() if name not in needs or caller.may(needs[name])}


def _view(tab: dict[str, Any]) -> dict[str, Any] | None:
    unset = {"overdue": False, "to_approve": False}
    return None if "assignee" in tab else unset | {k: v for k, v in tab.items() if k != "sort"}
