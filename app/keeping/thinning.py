"""Thinning a ledger's batch once later ones are done.

The kept files are written beside the whole ones. One transaction then marks the batch as thinned
and schedules the whole files' removal, so a kill at any point leaves one set or the other.
"""

from datetime import timedelta
from typing import Any

from sqlalchemy import delete, exists, func, or_, select, union
from sqlalchemy.orm import Session

from sinktrace.app.alerts.tables import Flag
from sinktrace.app.batches.files.folders import batch_folder, current_folder, workings_folder
from sinktrace.app.batches.service import batch_of_job
from sinktrace.app.batches.tables import Batch
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.keeping.kept_files import write_kept_files
from sinktrace.app.keeping.tables import Thinning, batch_id_in, job_id_for
from sinktrace.app.kit.audit.log import SERVICE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.loose_folders import remove_folder, schedule_removal
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue, Priority
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.monitoring.tables import HealthCheck
from sinktrace.app.replay.tables import Replay
from sinktrace.models.scoring.ranking import ScoreSummary

RESTORED_FOR = timedelta(days=7)
_TRIED_AGAIN_AFTER = timedelta(hours=1)
_TRIES = 3


def request_thinnings(context: Context, jobs: JobQueue) -> None:
    with context.database.read() as session:
        due = _due(session, context.settings.whole_batches)
    for batch_id in due:
        with context.database.write() as session:
            batch = session.get(Batch, batch_id, with_for_update=True)
            # Another worker may have seen it too.
            if batch and batch_id in _due(session, context.settings.whole_batches):
                session.execute(delete(Thinning).filter_by(batch_id=batch_id))
                row = Thinning(id=job_id_for(batch_id), owner=batch.owner, batch_id=batch_id)
                jobs.add(session, row, Priority.BACKGROUND)


def _due(session: Session, stay_whole: int) -> list[str]:
    never_thinned = Batch.restored_at.is_(None)
    place = func.row_number().over(
        partition_by=(Batch.ledger_id, never_thinned), order_by=Batch.finished_at.desc()
    )
    whole = select(Batch.id, Batch.restored_at, place.label("place"))
    whole = whole.where(Batch.ledger_id.in_(select(Ledger.id)), Batch.thinned_at.is_(None))
    found = whole.where(Batch.status == Status.DONE).subquery().c
    older = found.restored_at.is_(None) & (found.place > stay_whole)
    in_use = (
        exists().where(table.batch_id == found.id, table.status.in_(UNFINISHED))
        for table in (HealthCheck, Replay, Thinning)
    )
    just_failed = exists().where(
        Thinning.batch_id == found.id,
        Thinning.status == Status.FAILED,
        Thinning.finished_at > now() - _TRIED_AGAIN_AFTER,
    )
    due = select(found.id).where(older | (found.restored_at < now() - RESTORED_FOR))
    return list(session.scalars(due.where(~or_(*in_use, just_failed))))


def _thin(context: Context, thinning: Thinning) -> dict[str, Any]:
    for _ in range(_TRIES):
        batch = batch_of_job(context, thinning.batch_id)
        # An earlier try of this job got that far, and the batch may even be restored since.
        if batch.thinned_at or (batch.restored_at and batch.restored_at > now() - RESTORED_FOR):
            return {}
        with context.database.read() as session:
            reviewed = _reviewed(session, batch)
        write_kept_files(context, batch, sorted(reviewed))
        if _switch(context, batch, reviewed):
            remove_folder(context, current_folder(batch))
            remove_folder(context, workings_folder(batch.id))
            return {}
    raise ConflictError("Alerts kept being opened on the batch. It will be thinned later.")


def _reviewed(session: Session, batch: Batch) -> set[int]:
    """The ranks whose evidence is kept."""
    picked = (select(table.rank).filter_by(batch_id=batch.id) for table in (Flag, Explanation))
    queue = range(1, ScoreSummary.model_validate(batch.summary).queue_size + 1)
    return {*queue, *session.scalars(union(*picked))}


def _switch(context: Context, whole: Batch, kept: set[int]) -> bool:
    """Whatever flags a node holds this lock too, and refuses a thinned batch."""
    with context.database.write() as session:
        batch = session.get(Batch, whole.id, with_for_update=True)
        if not batch or current_folder(batch) != current_folder(whole):
            return False
        if not _reviewed(session, batch) <= kept:
            return False
        batch.thinned_at = now()
        schedule_removal(session, current_folder(whole), None)
        record(session, SERVICE, "batch.thin", batch.id, {"evidence_kept_for": len(kept)})
    return True


def discard_if_deleted(context: Context, job_id: str) -> None:
    """What the job wrote after its batch was deleted."""
    with context.database.read() as session:
        deleted = session.get(Batch, batch_id_in(job_id)) is None
    if deleted:
        remove_folder(context, batch_folder(batch_id_in(job_id)))


THIN_BATCH = Job(Thinning, _thin, discard_if_deleted, periodic=request_thinnings)
