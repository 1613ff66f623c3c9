"""When screenings run: in each batch's job, and by themselves once a ledger's is outdated."""

from datetime import timedelta
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import BatchDone, BatchScored
from sinktrace.app.batches.service import batch_of_job
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.log import SERVICE, record
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.audit.views import VIEW
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.kit.files.loose_folders import schedule_removal
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.ledgers.service import added_uploads
from sinktrace.app.ledgers.tables import Ledger, LedgerUpload, UploadStatus
from sinktrace.app.screening.opening import open_the_rest, show_screening
from sinktrace.app.screening.pins import Pins, lists_to_screen, renew_own_lists
from sinktrace.app.screening.status import is_current, latest_job, pins_of_ledger
from sinktrace.app.screening.tables import ScreeningJob
from sinktrace.app.tracing.sources import batch_source, ledger_source
from sinktrace.app.tracing.tables import Phase, Screening
from sinktrace.models.progress import begin_stage

_TRIED_AGAIN_AFTER = timedelta(minutes=15)
_OPENING_SECONDS = 3
_looked_at: WeakKeyDictionary[Context, object] = WeakKeyDictionary()


def screen_batch(_: Session, scored: BatchScored) -> None:
    """A failure here fails the batch: it is never done without having been screened."""
    context, batch = scored.context, scored.batch
    renew_own_lists(context)
    row = Screening(id=batch.id, ledger_id=batch.ledger_id, batch_id=batch.id, name=batch.name)
    with context.database.read() as session:
        # An earlier attempt may have staged one with lists that are retired since.
        if not (lists := lists_to_screen(session)) and not session.get(Screening, batch.id):
            return
        if batch.ledger_id:
            ledger = session.get_one(Ledger, batch.ledger_id)
            row.name = ledger.name
            own = session.get_one(LedgerUpload, batch.id)
            earlier = [each for each in added_uploads(session, batch.ledger_id) if each is not own]
            source = ledger_source(context, ledger, [*earlier, own])
        else:
            source = batch_source(context, batch, scored.report)
    _screen(context, row, Pins(lists, source))
    begin_stage("opening alerts")


def show_batch_screening(session: Session, done: BatchDone) -> None:
    show_screening(done.context, session, done.batch.id)


def _screen(context: Context, row: Screening, pins: Pins) -> None:
    from sinktrace.app.screening.work import screen

    begin_stage("screening")
    screen(context, row, pins)


def _work(context: Context, job: ScreeningJob) -> dict[str, Any]:
    renew_own_lists(context)
    row = Screening(id=job.id, ledger_id=job.ledger_id, batch_id=job.batch_id)
    with context.database.read() as session:
        if job.ledger_id:
            row.name = session.get_one(Ledger, job.ledger_id).name
            pins = pins_of_ledger(context, session, job.ledger_id)
        else:
            batch = batch_of_job(context, str(job.batch_id))
            row.name, pins = (
                batch.name,
                Pins(lists_to_screen(session), batch_source(context, batch)),
            )
        if is_current(session, job.ledger_id, job.batch_id, pins) and not session.get(
            Screening, job.id
        ):
            return {}
    _screen(context, row, pins)
    return {}


def _finish(context: Context, session: Session, _: JobQueue, job: ScreeningJob) -> None:
    if job.batch_id:
        session.get(Batch, job.batch_id, with_for_update=True)
    show_screening(context, session, job.id)


def _failed(session: Session, job: ScreeningJob) -> None:
    # The cause is left out, as it may quote an id.
    record(session, job.requested_by, "screening.fail", job.id, {"batch": job.batch_id})


def _keep_up(context: Context, jobs: JobQueue) -> None:
    """Whatever changes a list or a ledger is audited, so an idle service asks for little more than
    a count of the latest changes. The minute is for clearances that run out, and trying again."""
    minute = now().replace(second=0, microsecond=0)
    changes = AuditEntry.at > minute - timedelta(minutes=1), ~AuditEntry.action.endswith(VIEW)
    with context.database.read() as session:
        waiting = select(Screening.id).filter_by(phase=Phase.OPENING).exists()
        entries, is_opening = session.execute(select(func.count(), waiting).where(*changes)).one()
    if is_opening:
        open_the_rest(context, _OPENING_SECONDS)
    state = entries, str(minute)
    if _looked_at.get(context) != state:
        _discard_abandoned(context)
        renew_own_lists(context)
        if request_screenings(context, jobs):
            _looked_at[context] = state


def request_screenings(context: Context, jobs: JobQueue) -> bool:
    """Of each ledger whose latest is out of date. False if one must wait for a job to end."""
    with context.database.read() as session:
        ledgers = session.scalars(select(Ledger.id)).all()
        due = {each: _is_due(context, session, each) for each in ledgers}
    for ledger_id in (each for each in ledgers if due[each]):
        with context.database.write() as session:
            take_turns(session.connection(), "screenings")
            if _is_due(context, session, ledger_id):
                ended = ScreeningJob.status.not_in(UNFINISHED)
                session.execute(delete(ScreeningJob).filter_by(ledger_id=ledger_id).where(ended))
                signature = pins_of_ledger(context, session, ledger_id).signature
                asked = {"owner": SERVICE, "requested_by": SERVICE, "signature": signature}
                jobs.add(session, ScreeningJob(ledger_id=ledger_id, **asked))
    return None not in due.values()


def _is_due(context: Context, session: Session, ledger_id: str) -> bool | None:
    """None while a job is under way that will screen it."""
    pins, job = pins_of_ledger(context, session, ledger_id), latest_job(session, ledger_id, None)
    if is_current(session, ledger_id, None, pins):
        return False
    batch = select(LedgerUpload.id).filter_by(
        ledger_id=ledger_id, status=UploadStatus.WAITING, job=Batch.__tablename__
    )
    if (job and job.status in UNFINISHED) or session.scalar(batch.limit(1)):
        return None
    if job and job.finished_at and job.status == Status.FAILED and job.signature == pins.signature:
        return job.finished_at < now() - _TRIED_AGAIN_AFTER
    return True


def _discard_abandoned(context: Context) -> None:
    at_work = (
        exists().where(table.id == Screening.id, table.status.in_(UNFINISHED))
        for table in (Batch, ScreeningJob)
    )
    abandoned = select(Screening).filter_by(phase=Phase.STAGED).where(*(~each for each in at_work))
    with context.database.read() as session:
        if session.scalar(abandoned.limit(1)) is None:
            return
    with context.database.write() as session:
        for row in session.scalars(abandoned.with_for_update()).all():
            schedule_removal(session, row.folder, None)
            session.delete(row)


SCREEN = Job(ScreeningJob, _work, finish=_finish, periodic=_keep_up, failed=_failed)
