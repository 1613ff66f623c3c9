"""DBOS leaves a dead worker's jobs pending until another worker asks for them."""

from datetime import timedelta

from dbos import DBOS
from sqlalchemy import delete, select

from sinktrace.app.context import Context
from sinktrace.app.database import now
from sinktrace.app.jobs.catalogue import JOBS
from sinktrace.app.jobs.runner import WORKER_LOST
from sinktrace.app.jobs.tables import UNFINISHED, Heartbeat, Status


def beat(context: Context, worker_id: str) -> None:
    with context.database.write() as session:
        session.merge(Heartbeat(id=worker_id, seen_at=now()))


def forget_workers(context: Context, worker_ids: list[str]) -> None:
    """Strike off these workers, which are known to have ended, and any that have gone silent."""
    silence = timedelta(seconds=context.settings.worker_timeout_seconds)
    gone = Heartbeat.id.in_(worker_ids) | (Heartbeat.seen_at < now() - silence)
    with context.database.write() as session:
        session.execute(delete(Heartbeat).where(gone))


def recover_orphans(context: Context) -> None:
    """Put the jobs of workers that have been struck off back on the queue."""
    pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with context.database.read() as session:
        alive = set(session.scalars(select(Heartbeat.id)))
    if dead := {job.executor_id for job in pending if job.executor_id} - alive:
        DBOS.recover_workflows(sorted(dead))


def fail_abandoned(context: Context) -> None:
    """End the rows whose workflows DBOS has given up on, so that none waits for ever."""
    abandoned = DBOS.list_workflows(
        status=["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"], load_input=False, load_output=False
    )
    for workflow in abandoned:
        kind, row_id, *_ = workflow.workflow_id.split(":")
        crashed = "Its worker failed. The worker's log has the details."
        with context.database.write() as session:
            row = session.get(JOBS[kind].table, row_id, with_for_update=True)
            if row and row.status in UNFINISHED:
                row.end(Status.FAILED, crashed if workflow.status == "ERROR" else WORKER_LOST)
        DBOS.delete_workflow(workflow.workflow_id)
