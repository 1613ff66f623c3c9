from fastapi import APIRouter, Request, Response

from sinktrace.app.batches.ledger_place import UploadEntry, entry_of, note_examples
from sinktrace.app.feeds import overview
from sinktrace.app.feeds.dependencies import LedgerManager, LedgerName, LedgerReader, UploadNumber
from sinktrace.app.feeds.schemas import (
    LedgerPage,
    LedgerState,
    NewLedger,
    UploadPage,
    WithdrawalRequest,
)
from sinktrace.app.kit.audit.log import record
from sinktrace.app.ledgers import service
from sinktrace.app.ledgers.repeats import repeated_rows
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, attachment, csv_blocks, file_responses
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/ledgers", tags=["Ledgers"], responses=problems(401, 403))


@router.post("", status_code=201, responses=problems(409))
def create_ledger(
    context: AppContext,
    caller: LedgerManager,
    body: NewLedger,
    request: Request,
    response: Response,
) -> LedgerState:
    """Make an empty ledger. `POST /v1/loads` then gives it its history."""
    with context.database.write() as session:
        ledger = service.create_ledger(session, caller.name, body.name, body.overlapping)
    response.headers["Location"] = str(request.url_for("get_ledger", name=ledger.name))
    return get_ledger(context, caller, ledger.name)


@router.get("")
def list_ledgers(context: AppContext, _: LedgerReader, page: Paging) -> LedgerPage:
    """Every ledger, with the days that it spans."""
    with context.database.read() as session:
        total, found = overview.list_ledgers(session, page.offset, page.limit)
    return LedgerPage(total=total, items=list(found), next=page.next_url(total))


@router.get("/{name}", responses=problems(404))
def get_ledger(context: AppContext, _: LedgerReader, name: LedgerName) -> LedgerState:
    """A ledger, with its transfers by day and its gaps."""
    with context.database.read() as session:
        return overview.ledger_state(session, service.find_ledger(session, name))


@router.get("/{name}/uploads", responses=problems(404))
def list_ledger_uploads(
    context: AppContext, _: LedgerReader, shown: Shown, name: LedgerName, page: Paging
) -> UploadPage:
    """Those that are added, withdrawn or waiting, each with what became of its transfers."""
    with context.database.read() as session:
        ledger = service.find_ledger(session, name)
        total, found = overview.list_uploads(session, ledger, page.offset, page.limit)
    note_examples(shown, ledger.name, *found)
    return UploadPage(total=total, items=found, next=page.next_url(total))


@router.get(
    "/{name}/uploads/{number}/repeats",
    response_class=Response,
    responses=problems(404, 409) | file_responses("csv"),
)
def get_repeated_transfers(
    context: AppContext,
    caller: LedgerReader,
    name: LedgerName,
    number: UploadNumber,
    bom: Bom = False,
) -> Response:
    """The upload's transfers that the ledger held already. `held_by` says how each was known."""
    with context.database.read() as session:
        ledger = service.find_ledger(session, name)
        upload = service.find_upload(session, ledger, number)
    rows = repeated_rows(context, upload)
    with context.database.write() as session:
        record(session, caller.name, "ledger.export", ledger.name, {"repeats_of_upload": number})
    return attachment(f"repeats-{ledger.name}-{number}", "csv", csv_blocks(iter([rows]), bom))


@router.post("/{name}/uploads/{number}/withdraw", responses=problems(404, 409))
def withdraw_upload(
    context: AppContext,
    caller: LedgerManager,
    shown: Shown,
    name: LedgerName,
    number: UploadNumber,
    body: WithdrawalRequest,
) -> UploadEntry:
    """Take an upload out of later look-backs. Batches that were scored on it stay as they are."""
    entry = entry_of(service.withdraw_upload(context, caller.name, name, number, body.reason))
    note_examples(shown, name, entry)
    return entry
