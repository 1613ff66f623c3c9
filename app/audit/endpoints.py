from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from sinktrace.app.audit.dependencies import Auditor, KeptHead, PagedFilter
from sinktrace.app.audit.entries import EntryPage, list_entries
from sinktrace.app.audit.export import export_entries
from sinktrace.app.audit.verify import Verification, verify
from sinktrace.app.web.dependencies import AppContext, Shown, Views
from sinktrace.app.web.downloads import Bom, file_responses
from sinktrace.app.web.paging import Page
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1", tags=["Audit"], responses=problems(401, 403))


class AuditQuery(PagedFilter):
    format: Literal["json", "csv"] = Field(
        "json", description="JSON comes in pages. CSV comes whole, and is noted in the audit log."
    )
    bom: Bom = False


@router.get("/audit", response_model=EntryPage, responses=file_responses("csv"))
def list_audit_entries(
    request: Request,
    context: AppContext,
    views: Views,
    caller: Auditor,
    shown: Shown,
    query: Annotated[AuditQuery, Query()],
) -> EntryPage | Response:
    """Who did or viewed what, and when."""
    waiting = views.catch_up()
    if query.format == "csv":
        return export_entries(context, caller, query, query.bom)
    shown.log_search(query.account, query.subject)
    with context.database.read() as session:
        total, items = list_entries(session, query, query.offset, query.limit)
    following = Page(request, query.offset, query.limit).next_url(total)
    return EntryPage(total=total, items=items, next=following, views_waiting=waiting)


@router.get("/audit/verify")
def verify_audit_log(context: AppContext, _: Auditor, head: KeptHead = "") -> Verification:
    """Check the whole chain, as `sinktrace audit verify` does. A broken one is a 200 too."""
    with context.database.read() as session:
        return verify(session, head)
