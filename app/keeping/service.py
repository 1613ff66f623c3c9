"""Asking a worker to restore a batch, and saying how far that has come."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import Card, CardsForBatchPage
from sinktrace.app.batches.ledger_place import check_may_read_history
from sinktrace.app.batches.service import find_batch, find_done_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.keeping.schemas import KeptState
from sinktrace.app.keeping.tables import Restoration, job_id_for
from sinktrace.app.keeping.thinning import RESTORED_FOR
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.kit.roles import Caller


def request_restoration(
    context: Context, jobs: JobQueue, caller: Caller, batch_id: str
) -> KeptState:
    """A batch that is whole, or is being restored, is left as it is."""
    with context.database.write() as session:
        find_batch(session, caller, batch_id, lock=True)
        batch = find_done_batch(session, caller, batch_id)
        check_may_read_history(caller, batch)
        if batch.thinned_at and kept_state(session, batch).status not in UNFINISHED:
            session.execute(delete(Restoration).filter_by(batch_id=batch.id))
            asked = {"owner": caller.id, "requested_by": caller.name, "batch_id": batch.id}
            jobs.add(session, Restoration(id=job_id_for(batch.id), **asked))
        return kept_state(session, batch)


def kept_state(session: Session, batch: Batch) -> KeptState:
    job = session.scalar(select(Restoration).filter_by(batch_id=batch.id))
    if job and batch.thinned_at and job.status == Status.DONE:
        job = None
    restored_at = None if batch.thinned_at else batch.restored_at
    return KeptState(
        whole=batch.thinned_at is None,
        whole_until=restored_at and restored_at + RESTORED_FOR,
        status=Status(job.status) if job else None,
        error=job.error if job else None,
        stage=job.stage if job else None,
        progress=job.progress if job else None,
    )


def kept_card(session: Session, asked: CardsForBatchPage) -> Card | None:
    batch = session.get_one(Batch, asked.batch_id)
    if batch.thinned_at or batch.restored_at:
        return Card("kept_card.html", kept_state(session, batch))
    return None
