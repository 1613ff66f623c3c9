from typing import Annotated

from fastapi import Query, Request, Response

from sinktrace.app.audit.dependencies import Auditor, KeptHead, PagedFilter
from sinktrace.app.audit.entries import list_actions, list_entries
from sinktrace.app.audit.verify import verify
from sinktrace.app.kit.audit.index import NAMING_DETAILS
from sinktrace.app.web.dependencies import AppContext, Shown, Views
from sinktrace.app.web.rendering import page_router, render
from sinktrace.models.errors import InputError

router = page_router()


@router.get("/audit")
def audit_page(
    request: Request,
    context: AppContext,
    views: Views,
    _: Auditor,
    shown: Shown,
    wanted: Annotated[PagedFilter, Query()],
) -> Response:
    waiting = views.catch_up()
    shown.log_search(wanted.account, wanted.subject)
    with context.database.read() as session:
        total, entries = list_entries(session, wanted, wanted.offset, wanted.limit)
        values = {
            "entries": entries,
            "total": total,
            "waiting": waiting,
            "actions": list_actions(session),
        }
    return render(request, "audit.html", 200, wanted=wanted, kinds=NAMING_DETAILS, **values)


@router.get("/audit/verify")
def verification_page(
    request: Request, context: AppContext, _: Auditor, head: KeptHead = ""
) -> Response:
    try:
        with context.database.read() as session:
            found = verify(session, head)
    except InputError as error:
        return render(request, "verification.html", 422, found=None, kept=head, cause=str(error))
    return render(request, "verification.html", found=found, kept=head, cause=None)
