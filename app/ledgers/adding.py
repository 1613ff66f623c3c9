"""Adding an upload to its ledger: staged while its job runs, and added as that job ends."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.loose_folders import remove_folder
from sinktrace.app.ledgers.contents import Contents, days_around, shape_of
from sinktrace.app.ledgers.files import ROW_COLUMNS, LedgerFiles, hash_of
from sinktrace.app.ledgers.node_layers import store_nodes
from sinktrace.app.ledgers.reporting import NEAR_DAYS, report_on
from sinktrace.app.ledgers.schemas import UploadReport
from sinktrace.app.ledgers.service import added_uploads
from sinktrace.app.ledgers.tables import Ledger, LedgerUpload, UploadStatus, lock_ledger
from sinktrace.ingest.ledger.joining import ids_on
from sinktrace.ingest.ledger.shape import LedgerShape
from sinktrace.ingest.ledger.spelling import refuse_unclear_banks
from sinktrace.ingest.ledger.upload import fit_upload
from sinktrace.ingest.reader import Reading
from sinktrace.models.errors import InputError
from sinktrace.models.progress import reach

_STAGED = (*ROW_COLUMNS, "sha256", "nodes", "node_layers", "shape", "report")
_GONE = "The upload has been cancelled, or added by another worker."


def stage_upload(
    context: Context, upload_id: str, reading: Reading, is_history: bool = True
) -> LedgerUpload:
    """Store its files and its report. It must be its turn, and `reading` have `every_row`.
    Only a load of history brings back what has been pruned."""
    while True:
        with context.database.read() as session:
            upload = session.get(LedgerUpload, upload_id)
            if upload is None or upload.status != UploadStatus.WAITING:
                raise ConflictError(_GONE)
            ledger = session.get_one(Ledger, upload.ledger_id)
            held = Contents(LedgerFiles(context, ledger.id), added_uploads(session, ledger.id))
            banks = _known_banks(session, ledger) if held.uploads else {}
        _prepare(held, upload, reading, banks, ledger.overlapping, is_history)
        if _save(context, upload, held.uploads):
            return upload


def _known_banks(session: Session, ledger: Ledger) -> dict[str, str]:
    """Of withdrawn uploads too, as later ones have taken their spellings."""
    settled = LedgerUpload.status != UploadStatus.WAITING
    shapes = select(LedgerUpload.shape).filter_by(ledger_id=ledger.id).where(settled)
    found = session.scalars(shapes.order_by(LedgerUpload.number))
    return {key: bank for shape in found for key, bank in (shape or {})["banks"].items()}


def _prepare(
    held: Contents,
    upload: LedgerUpload,
    reading: Reading,
    banks: dict[str, str],
    overlapping: bool,
    is_history: bool,
) -> None:
    fitted = fit_upload(reading, held.shape, banks, overlapping)
    shape = held.shape_with(fitted.shape)
    if shape.has_banks:
        _check_banks(held, fitted.rows, shape)
    rows = fitted.rows if is_history else _since_pruning(held, fitted.rows, shape)
    reach(0.15)
    sifted = held.sift(rows, shape, overlapping)
    reach(0.35)
    too_old = len(fitted.rows) - len(rows)
    upload.report = report_on(held, reading, sifted, shape, too_old).model_dump()
    reach(0.55)
    held.files.store_rows(upload, sifted, shape)
    store_nodes(held, upload, fitted.nodes)
    upload.sha256 = hash_of(str(upload.part))
    upload.shape = fitted.shape.model_dump() | {"banks": fitted.banks}


def _since_pruning(held: Contents, rows: pa.Table, shape: LedgerShape) -> pa.Table:
    """Of earlier ones, the ledger can no longer tell whether it has had them."""
    if (start := held.pruned_before) is None:
        return rows
    if not len(rows := rows.filter(rows["time"].to_numpy() >= start)):
        raise InputError(
            f"All its transfers are from before {shape.calendar.name(shape.calendar.day_of(start))}"
            ", where the ledger has been pruned. To have them back, load the file as history."
        )
    return rows


def _check_banks(held: Contents, rows: pa.Table, shape: LedgerShape) -> None:
    near = days_around(shape.calendar.days_of(np.asarray(rows["time"])), NEAR_DAYS)
    if parts := [part for _, part in held.read_days(near, ("source", "target"))]:
        refuse_unclear_banks(ids_on([rows]), ids_on(parts))


def _save(context: Context, upload: LedgerUpload, compared_with: Sequence[LedgerUpload]) -> bool:
    """False if one of those has been withdrawn meanwhile."""
    with context.database.write() as session:
        lock_ledger(session, upload.ledger_id)
        stored = session.get(LedgerUpload, upload.id, with_for_update=True)
        if stored and stored.status == UploadStatus.WAITING:
            now = added_uploads(session, upload.ledger_id)
            if [each.id for each in now] != [each.id for each in compared_with]:
                return False
            for column in _STAGED:
                setattr(stored, column, getattr(upload, column))
            return True
    if stored is None:
        remove_folder(context, upload.folder)
    raise ConflictError(_GONE)


def amend_report(context: Context, upload_id: str, report: UploadReport) -> None:
    waiting = update(LedgerUpload).filter_by(id=upload_id, status=UploadStatus.WAITING)
    with context.database.write() as session:
        session.execute(waiting.values(report=report.model_dump()))


def add_upload(session: Session, upload_id: str, look_back: str | None = None) -> None:
    """Call it in the transaction that makes its job `done`. A batch gives its look-back's hash."""
    ledger = lock_ledger(session, session.get_one(LedgerUpload, upload_id).ledger_id)
    upload = session.get_one(LedgerUpload, upload_id, populate_existing=True)
    upload.status, shape = UploadStatus.ADDED, shape_of(upload)
    ledger.timezone, ledger.day_length = shape.timezone, shape.day_length
    ledger.time_unit = shape.time_unit or ledger.time_unit
    details = {
        "upload": upload.number,
        "id": upload.id,
        "sha256": upload.sha256,
        "nodes": upload.nodes and hash_of(upload.nodes),
        "look_back": look_back,
        "added": sum((upload.days or {}).values()),
    }
    record(session, upload.submitted_by, "ledger.add", ledger.name, details)
