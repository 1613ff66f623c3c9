"""Takes one job's row from `queued` to its end. Running a job twice does no harm."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from dbos import DBOS
from sqlalchemy import select, sql
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import UNFINISHED, JobRow, Status
from sinktrace.app.kit.logs import job_fields, log_fields
from sinktrace.app.kit.outages import check_room_on_disk, log_failure, outage_behind
from sinktrace.app.worker.heartbeat import HeartbeatThread
from sinktrace.app.worker.jobs import JOBS
from sinktrace.app.worker.scorer import Scorer
from sinktrace.app.worker.scorer_process import Outcome

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1
# Seconds to wait after each attempt that an outage ends. The list is finite because some outages
# are the job's own doing, such as a result too large for the disk. After it, attempts count again.
_OUTAGE_PAUSES = (1, 2, 4, 8, 15, 30, 30, 30)
_WAITING = "waiting"
WORKER_LOST = "Its worker died each time that it was tried."

Result = TypeVar("Result")


class WorkerStopping(BaseException):
    """Not an Exception, so DBOS records no outcome and another worker recovers the job."""


@dataclass(frozen=True)
class Runner:
    context: Context
    jobs: JobQueue
    scorer: Scorer
    heartbeat: HeartbeatThread
    worker_id: str
    stopping: threading.Event
    busy: threading.Lock = field(default_factory=threading.Lock)

    def run(self, kind: str, row_id: str) -> None:
        job = JOBS[kind]
        with self.busy, log_fields(**job_fields(kind, row_id), worker=self.worker_id):
            try:
                self._attempt_until_settled(kind, job, row_id)
                self._retry_through_outages(self._tidy, job, row_id)
            except Exception as error:
                _log.exception("The worker failed at a job")
                # DBOS stores and logs the words of what is raised, which may quote a user's data.
                raise RuntimeError(type(error).__name__) from None

    def _attempt_until_settled(self, kind: str, job: Job[Any], row_id: str) -> None:
        pauses = iter(_OUTAGE_PAUSES)
        while self._retry_through_outages(self._begin, job, row_id):
            outcome = self.scorer.run(kind, row_id, lambda: self._wanted(job, row_id))
            met_outage, pause = bool(outcome and outcome.outage), _RETRY_SECONDS
            if outcome and met_outage:
                pause = next(pauses, 0)
                outcome = None if pause else replace(outcome, worth_retrying=True)
            if self._retry_through_outages(self._record, job, row_id, outcome):
                return
            if met_outage:
                self._retry_through_outages(self._check_storage_and_disk)
            self._pause(pause)

    def _retry_through_outages(self, step: Callable[..., Result], *arguments: Any) -> Result:
        while True:
            try:
                return step(*arguments)
            except Exception as error:
                if not outage_behind(error):
                    raise
                log_failure(_log, "A job is waiting", error)
            self._pause(_RETRY_SECONDS)

    def _pause(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise WorkerStopping

    def _check_storage_and_disk(self) -> None:
        self.context.storage.check()
        check_room_on_disk(self.context.scratch, self.context.storage.folder)

    def _begin(self, job: Job[Any], row_id: str) -> bool:
        self._pause(0)
        while not self.heartbeat.is_current():
            self._pause(_RETRY_SECONDS)
        with self.context.database.write() as session:
            row: JobRow | None = session.get(job.table, row_id, with_for_update=True)
            if row is None or row.status not in UNFINISHED:
                return False
            # Asked with the row locked, so a worker that was taken for dead cannot take it back.
            if not _holds_workflow(session, self.worker_id):
                return False
            if row.attempts >= self.context.settings.max_attempts:
                job.fail(session, row, WORKER_LOST)
                return False
            # Only whoever resumed a waiting job has said what it does next.
            if row.worker or row.stage == _WAITING:
                row.set_stage(None)
            row.status, row.worker = Status.RUNNING, self.worker_id
            row.started_at = row.started_at or now()
            row.attempts += 1
            return True

    def _wanted(self, job: Job[Any], row_id: str) -> bool:
        if self.stopping.is_set() or not self.heartbeat.is_current():
            return False
        try:
            with self.context.database.read() as session:
                return self._own_row(session, job, row_id, lock=False) is not None
        except SQLAlchemyError:
            return True

    def _record(self, job: Job[Any], row_id: str, outcome: Outcome | None) -> bool:
        """Store the outcome. False means that the job is to be tried again."""
        with self.context.database.write() as session:
            row = self._own_row(session, job, row_id, lock=True)
            if row is None:
                return True
            if outcome is None:
                # An orderly stop or an outage is not the job's fault.
                row.status, row.attempts, row.started_at = Status.QUEUED, row.attempts - 1, None
                row.set_stage(None)
                return False
            if outcome.waiting:
                row.worker, row.attempts = None, 0
                row.set_stage(_WAITING)
                for child in outcome.waiting.children:
                    self.jobs.add(session, child)
                return True
            if outcome.worth_retrying and row.attempts < self.context.settings.max_attempts:
                _log.warning("A job will be tried again", extra={"cause": outcome.error})
                row.set_stage(None)
                return False
            for column, value in outcome.values.items():
                setattr(row, column, value)
            if outcome.error is not None:
                job.fail(session, row, outcome.error)
                return True
            row.end(Status.DONE)
            if job.finish:
                job.finish(self.context, session, self.jobs, row)
            return True

    def _tidy(self, job: Job[Any], row_id: str) -> None:
        with self.context.database.read() as session:
            row = session.get(job.table, row_id)
        if job.discard and (row is None or row.status in (Status.FAILED, Status.CANCELLED)):
            job.discard(self.context, row_id)
        status = row.status if row else "deleted"
        _log.info("The job is %s", status, extra={"status": status})

    def _own_row(self, session: Session, job: Job[Any], row_id: str, lock: bool) -> JobRow | None:
        """The row, unless it has been cancelled, deleted or given to another worker."""
        row: JobRow | None = session.get(job.table, row_id, with_for_update=lock or None)
        if row and row.status == Status.RUNNING and row.worker == self.worker_id:
            return row
        return None


def _holds_workflow(session: Session, worker_id: str) -> bool:
    """Whether the running workflow is still this worker's. DBOS cannot say in our transaction."""
    schema = "dbos" if session.connection().dialect.name == "postgresql" else None
    mine = {"workflow_uuid": DBOS.workflow_id, "executor_id": worker_id, "status": "PENDING"}
    workflows = sql.table("workflow_status", *map(sql.column, mine), schema=schema)
    return session.execute(select(workflows).filter_by(**mine)).first() is not None
