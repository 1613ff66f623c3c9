from typing import Annotated

from fastapi import Depends, Form, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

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
from sinktrace.app.batches.state import previews_of
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import new_id
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.roles import Permission, check_permission
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.registry.service import find_bundle, live_version, promote
from sinktrace.app.trainings import service
from sinktrace.app.trainings.dependencies import Trainer
from sinktrace.app.trainings.schemas import TrainingState
from sinktrace.app.trainings.scoring import model_of, score_upload, why_not_a_batch
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render
from sinktrace.ingest.report import ReadReport

router = page_router()


def _ledger_choices(session: Session) -> dict[str, str]:
    return {name: name for name in session.scalars(select(Ledger.name).order_by(Ledger.name))}


@router.get("/trainings")
def trainings_page(request: Request, context: AppContext, _: Trainer, page: Paging) -> Response:
    with context.database.read() as session:
        total, found = service.list_trainings(session, page.offset, page.limit)
        return render(
            request,
            "trainings.html",
            trainings=found,
            total=total,
            page=page,
            live=live_version(session),
            unfinished=service.unfinished_training(session),
            form=upload_form(rate_choices(session)),
            ledgers=_ledger_choices(session),
            limits=context.settings,
        )


@router.get("/trainings/{training_id}")
def training_page(
    request: Request, context: AppContext, _: Trainer, shown: Shown, training_id: str
) -> Response:
    return _training_page(request, context, shown, training_id)


def _training_page(
    request: Request,
    context: Context,
    shown: Shown,
    training_id: str,
    status: int = 200,
    typed: Fields | None = None,
    cause: str | None = None,
    refused: str | None = None,
) -> Response:
    """`cause` is why the options were refused, and `refused` why the model was not promoted."""
    with context.database.read() as session:
        row = service.find_training(session, training_id)
        state, previews = service.training_state(session, row), previews_of(row)
        if previews:
            shown.first_rows("training", row.id)
        report = ReadReport.model_validate(row.read_report) if row.read_report else None
        return render(
            request,
            "training.html",
            status,
            training=state,
            model=row.model and find_bundle(session, row.model),
            live=live_version(session),
            report=report,
            no_batch=row.model and why_not_a_batch(session, row),
            groups=file_groups(report) if report else [],
            previews=previews,
            form=resubmission_form(state, previews, rate_choices(session, row), typed, cause),
            form_key=new_id(),
            cause=cause,
            refused=refused,
        )


@router.post("/trainings/{training_id}/resubmit")
def resubmit_training_form(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: Trainer,
    shown: Shown,
    training_id: str,
    typed: Annotated[Fields, Depends(typed_fields)],
) -> Response:
    with context.database.read() as session:
        earlier = service.find_training(session, training_id)
    try:
        state, key = TrainingState.model_validate(earlier), key_of_answers(training_id, typed)
        options = options_from(typed, state, previews_of(earlier), trains=True)
        again = service.resubmit_training(context, jobs, caller, training_id, options, key)
    except REFUSALS as error:
        status = refused_status(error)
        return _training_page(request, context, shown, training_id, status, typed, str(error))
    return redirect(f"/trainings/{again.id}")


@router.post("/trainings/{training_id}/promote")
def promote_trained_form(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: Trainer,
    shown: Shown,
    training_id: str,
    replaces: Annotated[str, Form()] = "",
    score: Annotated[bool, Form()] = False,
) -> Response:
    check_permission(caller, Permission.PROMOTE_MODELS)
    with context.database.read() as session:
        training = service.find_training(session, training_id)
    try:
        promote(context, model_of(training), caller.name, replaces)
        if score:
            return redirect(f"/batches/{score_upload(context, jobs, caller, training_id).id}")
    except ConflictError as error:
        return _training_page(request, context, shown, training_id, 409, refused=str(error))
    return redirect(f"/trainings/{training.id}")


@router.post("/trainings/{training_id}/score")
def score_upload_form(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: Trainer,
    shown: Shown,
    training_id: str,
) -> Response:
    try:
        return redirect(f"/batches/{score_upload(context, jobs, caller, training_id).id}")
    except ConflictError as error:
        return _training_page(request, context, shown, training_id, 409, refused=str(error))


@router.post("/trainings/{training_id}/cancel")
def cancel_training_form(context: AppContext, caller: Trainer, training_id: str) -> Response:
    return redirect(f"/trainings/{service.cancel_training(context, caller.name, training_id).id}")


@router.post("/trainings/{training_id}/delete")
def delete_training_form(context: AppContext, caller: Trainer, training_id: str) -> Response:
    service.delete_training(context, caller.name, training_id)
    return redirect("/trainings")
