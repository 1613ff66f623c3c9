from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import JSONResponse

from sinktrace.app.batches.dependencies import IdempotencyKey
from sinktrace.app.batches.ledger_place import note_examples
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.schemas import FilesRemain
from sinktrace.app.batches.upload.intake import receive_upload
from sinktrace.app.batches.upload.request_body import request_body
from sinktrace.app.feeds import loads
from sinktrace.app.feeds.dependencies import LedgerManager, LedgerReader, LoadId
from sinktrace.app.feeds.schemas import LoadPage, LoadState
from sinktrace.app.feeds.tables import Load
from sinktrace.app.kit.context import Context
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/loads", tags=["Ledgers"], responses=problems(401, 403))

_REMAIN = "The load is deleted, but the storage has not removed all its files yet."


def _noted(shown: Shown, state: LoadState) -> LoadState:
    note_examples(shown, str(state.options.ledger), state.upload)
    return state


def _accepted(
    context: Context, shown: Shown, request: Request, response: Response, load: Load
) -> LoadState:
    response.headers["Location"] = str(request.url_for("get_load", load_id=load.id))
    with context.database.read() as session:
        return _noted(shown, loads.load_state(session, loads.find_load(session, load.id)))


@router.post(
    "",
    status_code=202,
    responses=problems(415, 429),
    openapi_extra={"requestBody": request_body()},
)
async def load_history(
    context: AppContext,
    jobs: Jobs,
    caller: LedgerManager,
    shown: Shown,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> LoadState:
    """Add transfers to the ledger that the field `ledger` names, without scoring them.

    It takes a batch's body, and needs no live model. Poll the URL in `Location` until `status` is
    `done`. The options for scoring change nothing.
    """
    async with receive_upload(context, caller, request, loads.LOAD_FILES) as upload:
        load = await run_sync(loads.accept_load, context, jobs, caller, upload, idempotency_key)
    return await run_sync(_accepted, context, shown, request, response, load)


@router.get("", responses=problems(404))
def list_loads(
    context: AppContext,
    _: LedgerReader,
    shown: Shown,
    page: Paging,
    ledger: Annotated[str | None, Query(description="Only this ledger's.")] = None,
) -> LoadPage:
    """Every load that has not been deleted, with those that failed."""
    with context.database.read() as session:
        total, found = loads.list_loads(session, ledger, page.offset, page.limit)
        items = [_noted(shown, loads.load_state(session, each)) for each in found]
    return LoadPage(total=total, items=items, next=page.next_url(total))


@router.get("/{load_id}", responses=problems(404))
def get_load(context: AppContext, _: LedgerReader, shown: Shown, load_id: LoadId) -> LoadState:
    """Its status, and once it is done, what it added."""
    with context.database.read() as session:
        return _noted(shown, loads.load_state(session, loads.find_load(session, load_id)))


@router.post("/{load_id}/resubmit", status_code=202, responses=problems(404, 409))
def resubmit_load(
    context: AppContext,
    jobs: Jobs,
    caller: LedgerManager,
    shown: Shown,
    load_id: LoadId,
    options: Annotated[BatchOptions, Body(examples=[{"columns": {"source": "Von"}}])],
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> LoadState:
    """Load the stored files of one that failed, with these options in place of its own."""
    again = loads.resubmit_load(context, jobs, caller, load_id, options, idempotency_key)
    return _accepted(context, shown, request, response, again)


@router.post("/{load_id}/cancel", responses=problems(404, 409))
def cancel_load(
    context: AppContext, caller: LedgerManager, shown: Shown, load_id: LoadId
) -> LoadState:
    """Stop a load that is queued or running. It adds nothing, and its files are kept."""
    loads.cancel_load(context, caller.name, load_id)
    return get_load(context, caller, shown, load_id)


@router.delete(
    "/{load_id}",
    status_code=204,
    responses=problems(404, 409) | {202: {"model": FilesRemain, "description": "Files remain."}},
)
def delete_load(context: AppContext, caller: LedgerManager, load_id: LoadId) -> Response:
    """Remove a load that has ended, with any files. What it added stays in the ledger."""
    if loads.delete_load(context, caller.name, load_id):
        return Response(status_code=204)
    return JSONResponse(FilesRemain(detail=_REMAIN).model_dump(), 202)
