from dataclasses import replace
from typing import Annotated

from fastapi import Form, Request, Response

from sinktrace.app.batches.ledger_place import note_examples
from sinktrace.app.batches.page_parts.option_form import upload_form
from sinktrace.app.batches.pinning import rate_choices
from sinktrace.app.feeds import overview
from sinktrace.app.feeds.chart import coverage_chart
from sinktrace.app.feeds.dependencies import LedgerManager, LedgerReader, UploadNumber
from sinktrace.app.kit.context import Context
from sinktrace.app.ledgers import service
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Page, Paging
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render

router = page_router()

_ATTEMPTS_SHOWN = 10


@router.get("/ledgers")
def ledgers_page(request: Request, context: AppContext, _: LedgerReader, page: Paging) -> Response:
    return _ledgers_page(request, context, page)


@router.post("/ledgers")
def create_ledger_form(
    request: Request,
    context: AppContext,
    caller: LedgerManager,
    page: Paging,
    name: Annotated[str, Form()] = "",
    never_overlaps: Annotated[bool, Form()] = False,
) -> Response:
    try:
        with context.database.write() as session:
            ledger = service.create_ledger(session, caller.name, name, not never_overlaps)
    except REFUSALS as error:
        return _ledgers_page(request, context, page, error, name, never_overlaps)
    return redirect(f"/ledgers/{ledger.name}")


def _ledgers_page(
    request: Request,
    context: Context,
    page: Page,
    error: Exception | None = None,
    name: str = "",
    never_overlaps: bool = False,
) -> Response:
    with context.database.read() as session:
        total, found = overview.list_ledgers(session, page.offset, page.limit)
    return render(
        request,
        "ledgers.html",
        refused_status(error) if error else 200,
        ledgers=found,
        total=total,
        page=page,
        cause=error and str(error),
        name=name,
        never_overlaps=never_overlaps,
    )


@router.get("/ledgers/{name}")
def ledger_page(
    request: Request, context: AppContext, _: LedgerReader, shown: Shown, page: Paging, name: str
) -> Response:
    return _ledger_page(request, context, shown, page, name)


@router.post("/ledgers/{name}/uploads/{number}/withdraw")
def withdraw_upload_form(
    request: Request,
    context: AppContext,
    caller: LedgerManager,
    shown: Shown,
    page: Paging,
    name: str,
    number: UploadNumber,
    reason: Annotated[str, Form()] = "",
) -> Response:
    try:
        service.withdraw_upload(context, caller.name, name, number, reason)
    except REFUSALS as error:
        return _ledger_page(request, context, shown, page, name, error, {number: reason})
    return redirect(f"/ledgers/{name}?offset={page.offset}#upload-{number}")


def _ledger_page(
    request: Request,
    context: Context,
    shown: Shown,
    page: Page,
    name: str,
    error: Exception | None = None,
    reasons: dict[int, str] | None = None,
) -> Response:
    with context.database.read() as session:
        ledger = service.find_ledger(session, name)
        state = overview.ledger_state(session, ledger)
        total, uploads = overview.list_uploads(session, ledger, page.offset, page.limit)
        note_examples(shown, ledger.name, *uploads)
        return render(
            request,
            "ledger.html",
            refused_status(error) if error else 200,
            ledger=state,
            chart=coverage_chart(state, ledger.calendar),
            uploads=uploads,
            kept=overview.jobs_kept(session, uploads),
            total=total,
            page=page,
            attempts=overview.failed_attempts(session, ledger, _ATTEMPTS_SHOWN),
            form=replace(upload_form(rate_choices(session)), scores=False),
            limits=context.settings,
            cause=error and str(error),
            reasons=reasons or {},
        )
