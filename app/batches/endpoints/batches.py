from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import JSONResponse

from sinktrace.app.batches import deletion, service
from sinktrace.app.batches.dependencies import (
    BatchId,
    BatchReader,
    Canceller,
    Deleter,
    IdempotencyKey,
    Submitter,
)
from sinktrace.app.batches.ledger_place import note_examples
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.schemas import BatchPage, BatchState, FilePreview, FilesRemain
from sinktrace.app.batches.state import previews_of, state_of
from sinktrace.app.batches.tables import Batch
from sinktrace.app.batches.upload.intake import receive_upload
from sinktrace.app.batches.upload.request_body import request_body
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/batches", tags=["Batches"], responses=problems(401, 403))


def _noted(shown: Shown, state: BatchState) -> BatchState:
    if state.ledger:
        note_examples(shown, state.ledger.name, state.ledger.upload)
    return state


def _state(context: AppContext, caller: Caller, shown: Shown, batch: Batch) -> BatchState:
    with context.database.read() as session:
        return _noted(shown, state_of(session, caller, batch))


@router.post(
    "",
    status_code=202,
    responses=problems(409, 415, 429),
    openapi_extra={"requestBody": request_body()},
)
async def submit_batch(
    context: AppContext,
    jobs: Jobs,
    caller: Submitter,
    shown: Shown,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> BatchState:
    """Store a graph and queue it to be scored by the live model.

    Poll the URL in `Location` until `status` is `done`. If the data cannot be read or does not
    fit the model, the batch ends as `failed`, with the cause in `error`.
    """
    await run_sync(service.check_admission, context, caller, idempotency_key)
    async with receive_upload(context, caller, request) as upload:
        batch = await run_sync(service.accept_batch, context, jobs, caller, upload, idempotency_key)
    response.headers["Location"] = str(request.url_for("get_batch", batch_id=batch.id))
    return await run_sync(_state, context, caller, shown, batch)


@router.get("", responses=problems(404))
def list_batches(
    context: AppContext,
    caller: BatchReader,
    shown: Shown,
    page: Paging,
    status: Annotated[Status | None, Query(description="Only batches in this state.")] = None,
    ledger: Annotated[str | None, Query(description="Only those posted to this ledger.")] = None,
    idempotency_key_prefix: Annotated[
        str | None, Query(description="Only your own whose Idempotency-Key begins with this.")
    ] = None,
) -> BatchPage:
    """The batches that the key may read."""
    wanted = service.BatchFilter(status, ledger, idempotency_key_prefix)
    with context.database.read() as session:
        total, batches = service.list_batches(session, caller, wanted, page.offset, page.limit)
        items = [_noted(shown, state_of(session, caller, batch)) for batch in batches]
    return BatchPage(total=total, items=items, next=page.next_url(total))


@router.get("/{batch_id}", responses=problems(404))
def get_batch(
    context: AppContext, caller: BatchReader, shown: Shown, batch_id: BatchId
) -> BatchState:
    """A batch's status, model, input hashes and options, and its counts once it is done."""
    with context.database.read() as session:
        batch = service.find_batch(session, caller, batch_id)
        return _noted(shown, state_of(session, caller, batch))


@router.get("/{batch_id}/columns", responses=problems(404))
def get_columns(
    context: AppContext, caller: BatchReader, shown: Shown, batch_id: BatchId
) -> list[FilePreview]:
    """The columns of each file that could be opened, once the batch is done or has failed.

    Of a failed batch's several files of edges, it gives those that the error names.
    """
    with context.database.read() as session:
        previews = previews_of(service.find_batch(session, caller, batch_id))
    if any(file.first_rows for file in previews):
        shown.first_rows("batch", batch_id)
    return previews


@router.post("/{batch_id}/resubmit", status_code=202, responses=problems(404, 409, 429))
def resubmit_batch(
    context: AppContext,
    jobs: Jobs,
    caller: Submitter,
    shown: Shown,
    batch_id: BatchId,
    options: Annotated[BatchOptions, Body(examples=[{"columns": {"source": "Von"}}])],
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> BatchState:
    """Make a new batch of this one's stored input, with these options in place of its own.

    It goes to the same ledger, unless the body names another or gives `"ledger": null`.
    """
    if "ledger" not in options.model_fields_set:
        with context.database.read() as session:
            ledger = service.find_batch(session, caller, batch_id).options.get("ledger")
        options = options.model_copy(update={"ledger": ledger})
    batch = service.resubmit_batch(context, jobs, caller, batch_id, options, idempotency_key)
    response.headers["Location"] = str(request.url_for("get_batch", batch_id=batch.id))
    return _state(context, caller, shown, batch)


@router.post("/{batch_id}/cancel", responses=problems(404, 409))
def cancel_batch(
    context: AppContext, caller: Canceller, shown: Shown, batch_id: BatchId
) -> BatchState:
    """Stop a batch that is queued or running. Its input is kept."""
    return _state(context, caller, shown, service.cancel_batch(context, caller, batch_id))


@router.delete(
    "/{batch_id}",
    status_code=204,
    responses=problems(404, 409) | {202: {"model": FilesRemain, "description": "Files remain."}},
)
def delete_batch(
    context: AppContext,
    caller: Deleter,
    batch_id: BatchId,
    despite_decisions: Annotated[
        bool, Query(description="Lets an admin delete a batch that decisions rest on.")
    ] = False,
) -> Response:
    """Remove a batch with its files, stopping it if it is running.

    The alerts that only it raised go too, unless somebody has decided or commented on them. The
    others fall back on the batches that remain. Only decisions made on this batch protect it.
    Transfers that it added to a ledger stay there until its upload is withdrawn.
    """
    if deletion.delete_as(context, caller, batch_id, despite_decisions):
        return Response(status_code=204)
    return JSONResponse(FilesRemain().model_dump(), 202)
