"""Whether a ledger or a batch is screened against the lists as they are now."""

from contextlib import suppress
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import WhichListsScreened
from sinktrace.app.batches.service import find_batch, find_done_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.row_files import RowFile
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import UNFINISHED
from sinktrace.app.kit.roles import Caller
from sinktrace.app.ledgers.service import added_uploads, find_ledger
from sinktrace.app.ledgers.tables import Ledger, lock_ledger
from sinktrace.app.screening.pins import Pins, lists_to_screen
from sinktrace.app.screening.tables import ScreeningJob
from sinktrace.app.tracing.exposure import latest_screening, screening_state
from sinktrace.app.tracing.schemas import ScreeningState
from sinktrace.app.tracing.sources import batch_source, ledger_source
from sinktrace.app.tracing.tables import Phase, Screening

MOST_DAYS = 36_500


class ScreeningStatus(JobProgress):
    status: Literal["current", "waiting", "failed", "outdated"] = Field(
        description="`waiting` lasts until every hit is an alert. Only a batch is `outdated`: a "
        "ledger is screened again by itself."
    )
    error: str | None = Field(description="Why it failed.", examples=[None])
    latest: ScreeningState | None = Field(description="Null if no list was in force.")


class ScreenedDays(BaseModel):
    model_config = ConfigDict(extra="forbid")

    days: int | None = Field(
        ge=1, le=MOST_DAYS, description="Null for SINKTRACE_TRACE_DAYS.", examples=[730]
    )


def pins_of_ledger(context: Context, session: Session, ledger_id: str) -> Pins:
    lists = lists_to_screen(session)
    uploads = added_uploads(session, ledger_id) if lists else []
    return Pins(lists, ledger_source(context, session.get_one(Ledger, ledger_id), uploads))


def is_current(session: Session, ledger_id: str | None, batch_id: str | None, pins: Pins) -> bool:
    latest = latest_screening(session, ledger_id, batch_id)
    return (latest.signature if latest else "") == pins.signature


def latest_job(
    session: Session, ledger_id: str | None, batch_id: str | None
) -> ScreeningJob | None:
    own = select(ScreeningJob).filter_by(ledger_id=ledger_id, batch_id=batch_id)
    return session.scalar(own.order_by(ScreeningJob.created_at.desc()).limit(1))


def ledger_status(context: Context, session: Session, ledger_id: str) -> ScreeningStatus:
    return _status(context, session, ledger_id, None, pins_of_ledger(context, session, ledger_id))


def batch_status(context: Context, session: Session, batch: Batch) -> ScreeningStatus:
    """A ledger's batch keeps the screening that it brought about."""
    pins = Pins(lists_to_screen(session), batch_source(context, batch))
    if not batch.ledger_id:
        return _status(context, session, None, batch.id, pins)
    own = session.get(Screening, batch.id)
    is_latest = own.has_exposure if own else not pins.lists
    status = (
        "waiting" if own and own.phase != Phase.DONE else "current" if is_latest else "outdated"
    )
    latest = screening_state(own) if own and own.lists else None
    stage, progress = _opening(context, own)
    return ScreeningStatus(status=status, error=None, latest=latest, stage=stage, progress=progress)


def _opening(context: Context, row: Screening | None) -> tuple[str | None, float | None]:
    """Its hits become alerts in steps, after its job has ended."""
    if row and row.phase == Phase.OPENING:
        with suppress(OSError, pa.ArrowInvalid):
            total = RowFile(context, row.hits_key).metadata().num_rows
            return "opening alerts", row.hits_read * 100 // max(total, 1) / 100 or None
    return None, None


def _status(
    context: Context, session: Session, ledger_id: str | None, batch_id: str | None, pins: Pins
) -> ScreeningStatus:
    row, job = (
        latest_screening(session, ledger_id, batch_id),
        latest_job(session, ledger_id, batch_id),
    )
    error = None
    if is_current(session, ledger_id, batch_id, pins):
        status = "waiting" if row and row.phase != Phase.DONE else "current"
    elif job and job.error and job.signature == pins.signature:
        status, error = "failed", job.error
    else:
        status = "waiting" if ledger_id or (job and job.status in UNFINISHED) else "outdated"
    latest = screening_state(row) if row and row.lists else None
    stage, progress = (job.stage, job.progress) if job and job.stage else _opening(context, row)
    return ScreeningStatus(
        status=status, error=error, latest=latest, stage=stage, progress=progress
    )


def request_screening(context: Context, jobs: JobQueue, caller: Caller, batch_id: str) -> None:
    """Of a batch of no ledger. Nothing is queued if it is current, or under way."""
    with context.database.write() as session:
        find_batch(session, caller, batch_id, lock=True)
        batch = find_done_batch(session, caller, batch_id)
        if batch.ledger_id:
            raise ConflictError("This batch is of a ledger, which is screened again by itself.")
        if batch_status(context, session, batch).status in ("outdated", "failed"):
            signature = Pins(lists_to_screen(session), batch_source(context, batch)).signature
            session.execute(delete(ScreeningJob).filter_by(batch_id=batch.id))
            asked = {"owner": caller.id, "requested_by": caller.name, "signature": signature}
            jobs.add(session, job := ScreeningJob(batch_id=batch.id, **asked))
            record(session, caller.name, "screening.request", job.id, {"batch": batch.id})


def set_trace_days(context: Context, actor: str, name: str, days: int | None) -> None:
    with context.database.write() as session:
        ledger = lock_ledger(session, find_ledger(session, name).id)
        if ledger.trace_days != days:
            details = {"days": days, "was": ledger.trace_days}
            record(session, actor, "ledger.trace_days", ledger.name, details)
            ledger.trace_days = days


def lists_screened(session: Session, asked: WhichListsScreened) -> list[str] | None:
    return session.scalar(select(Screening.lists).filter_by(id=asked.batch_id))
