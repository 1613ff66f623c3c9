from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request, Response

from sinktrace.app.batches.page_parts.file_groups import file_groups
from sinktrace.app.batches.page_parts.option_form import (
    Fields,
    key_of_answers,
    options_from,
    resubmission_form,
    typed_fields,
)
from sinktrace.app.batches.pinning import rate_choices
from sinktrace.app.batches.state import previews_of
from sinktrace.app.feeds import loads
from sinktrace.app.feeds.dependencies import LedgerManager, LedgerReader
from sinktrace.app.feeds.schemas import LoadState
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import new_id
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render
from sinktrace.ingest.report import ReadReport

router = page_router()


@router.get("/loads/{load_id}")
def load_page(
    request: Request, context: AppContext, _: LedgerReader, shown: Shown, load_id: str
) -> Response:
    return _load_page(request, context, shown, load_id)


def _load_page(
    request: Request,
    context: Context,
    shown: Shown,
    load_id: str,
    status: int = 200,
    typed: Fields | None = None,
    cause: str | None = None,
) -> Response:
    with context.database.read() as session:
        row = loads.find_load(session, load_id)
        state, previews = loads.load_state(session, row), previews_of(row)
        if previews:
            shown.first_rows("load", row.id)
        report = ReadReport.model_validate(row.read_report) if row.read_report else None
        form = resubmission_form(state, previews, rate_choices(session, row), typed, cause)
        return render(
            request,
            "load.html",
            status,
            load=state,
            can_be_tried_again=row.can_be_tried_again,
            report=report,
            groups=file_groups(report) if report else [],
            previews=previews,
            form=replace(form, scores=False),
            form_key=new_id(),
            cause=cause,
        )


@router.post("/loads/{load_id}/resubmit")
def resubmit_load_form(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: LedgerManager,
    shown: Shown,
    load_id: str,
    typed: Annotated[Fields, Depends(typed_fields)],
) -> Response:
    with context.database.read() as session:
        earlier = loads.find_load(session, load_id)
    try:
        options = options_from(typed, LoadState.model_validate(earlier), previews_of(earlier))
        key = key_of_answers(load_id, typed)
        again = loads.resubmit_load(context, jobs, caller, load_id, options, key)
    except REFUSALS as error:
        return _load_page(
            request, context, shown, load_id, refused_status(error), typed, str(error)
        )
    return redirect(f"/loads/{again.id}")


@router.post("/loads/{load_id}/cancel")
def cancel_load_form(context: AppContext, caller: LedgerManager, load_id: str) -> Response:
    return redirect(f"/loads/{loads.cancel_load(context, caller.name, load_id).id}")


@router.post("/loads/{load_id}/delete")
def delete_load_form(context: AppContext, caller: LedgerManager, load_id: str) -> Response:
    with context.database.read() as session:
        ledger = loads.find_load(session, load_id).options["ledger"]
    loads.delete_load(context, caller.name, load_id)
    return redirect(f"/ledgers/{ledger}")
