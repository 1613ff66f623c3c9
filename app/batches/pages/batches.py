from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends, Form, Request, Response

from sinktrace.app.batches import deletion, service
from sinktrace.app.batches.dependencies import BatchReader, Canceller, Deleter, Submitter
from sinktrace.app.batches.events import CardsForBatchPage
from sinktrace.app.batches.ledger_place import ledger_choices
from sinktrace.app.batches.page_parts.file_groups import file_groups
from sinktrace.app.batches.page_parts.option_form import (
    Fields,
    key_of_answers,
    options_from,
    resubmission_form,
    typed_fields,
    upload_form,
)
from sinktrace.app.batches.pinning import rate_choices
from sinktrace.app.batches.schemas import BatchState
from sinktrace.app.batches.state import previews_of, state_of
from sinktrace.app.kit.database import new_id
from sinktrace.app.kit.errors import TooManyError
from sinktrace.app.kit.events import ask
from sinktrace.app.kit.files.loose_folders import undeleted_subjects
from sinktrace.app.kit.files.names import folded_name
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller
from sinktrace.app.registry.service import find_bundle, live_version
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render
from sinktrace.ingest.report import ReadReport
from sinktrace.models.manifest import Manifest

router = page_router()


@router.get("/batches")
def batches_page(
    request: Request,
    context: AppContext,
    caller: BatchReader,
    page: Paging,
    status: Status | Literal[""] = "",
    ledger: str = "",
) -> Response:
    ledger = folded_name(ledger)
    with context.database.read() as session:
        wanted = service.BatchFilter(status or None, ledger or None)
        total, found = service.list_batches(session, caller, wanted, page.offset, page.limit)
        form = upload_form(rate_choices(session), wanted.ledger)
        live = live_version(session)
        return render(
            request,
            "batches.html",
            batches=[state_of(session, caller, batch) for batch in found],
            total=total,
            page=page,
            status=status,
            live=live and Manifest.model_validate(find_bundle(session, live).manifest),
            ledger=ledger,
            form=replace(form, ledgers=ledger_choices(session, caller, wanted.ledger)),
            undeleted=undeleted_subjects(session),
            limits=context.settings,
        )


@router.get("/batches/{batch_id}")
def batch_page(
    request: Request, context: AppContext, caller: BatchReader, shown: Shown, batch_id: str
) -> Response:
    return _batch_page(request, context, caller, shown, batch_id)


def _batch_page(
    request: Request,
    context: AppContext,
    caller: Caller,
    shown: Shown,
    batch_id: str,
    status: int = 200,
    typed: Fields | None = None,
    cause: str | None = None,
) -> Response:
    with context.database.read() as session:
        batch = service.find_batch(session, caller, batch_id)
        state, previews = state_of(session, caller, batch), previews_of(batch)
        if previews:
            shown.first_rows("batch", batch.id)
        report = ReadReport.model_validate(batch.read_report) if batch.read_report else None
        form = resubmission_form(state, previews, rate_choices(session, batch), typed, cause)
        return render(
            request,
            "batch.html",
            status,
            batch=state,
            is_own=batch.owner == caller.id,
            report=report,
            groups=file_groups(report) if report else [],
            previews=previews,
            form=replace(form, ledgers=ledger_choices(session, caller, state.options.ledger)),
            form_key=new_id(),
            cause=cause,
            deletion=deletion.foreseen(session, caller, batch),
            cards=ask(session, CardsForBatchPage(batch.id)),
        )


@router.post("/batches/{batch_id}/resubmit")
def resubmit_form(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: Submitter,
    shown: Shown,
    batch_id: str,
    typed: Annotated[Fields, Depends(typed_fields)],
) -> Response:
    with context.database.read() as session:
        earlier = service.find_batch(session, caller, batch_id)
    try:
        options = options_from(typed, BatchState.model_validate(earlier), previews_of(earlier))
        key = key_of_answers(batch_id, typed)
        batch = service.resubmit_batch(context, jobs, caller, batch_id, options, key)
    except (*REFUSALS, TooManyError) as error:
        status = 429 if isinstance(error, TooManyError) else refused_status(error)
        return _batch_page(request, context, caller, shown, batch_id, status, typed, str(error))
    return redirect(f"/batches/{batch.id}")


@router.post("/batches/{batch_id}/cancel")
def cancel_form(context: AppContext, caller: Canceller, batch_id: str) -> Response:
    return redirect(f"/batches/{service.cancel_batch(context, caller, batch_id).id}")


@router.post("/batches/{batch_id}/delete")
def delete_form(
    context: AppContext,
    caller: Deleter,
    batch_id: str,
    despite_decisions: Annotated[bool, Form()] = False,
) -> Response:
    deletion.delete_as(context, caller, batch_id, despite_decisions)
    return redirect("/batches")
