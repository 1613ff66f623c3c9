"""Takes one job's row from `queued` to its end. Running a job twice does no harm."""

import logging
import threading
from dataclasses import dataclass
from typing import Any

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from sinktrace.app.context import Context
from sinktrace.app.database import now
from sinktrace.app.jobs.catalogue import JOBS
from sinktrace.app.jobs.job import Job
from sinktrace.app.jobs.queue import JobQueue
from sinktrace.app.jobs.scorer import Scorer
from sinktrace.app.jobs.scorer_process import Outcome
from sinktrace.app.jobs.tables import UNFINISHED, JobRow, Status

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1
WORKER_LOST = "Its worker died each time that it was tried."


class WorkerStopping(BaseException):
    """Not an Exception, so DBOS records no outcome and another worker recovers the job."""


@dataclass(frozen=True)
class Runner:
    context: Context
    jobs: JobQueue
    scorer: Scorer
    worker_id: str
    stopping: threading.Event

    def run(self, kind: str, row_id: str) -> None:
        while not self.stopping.is_set():
            try:
                if self._attempt(kind, row_id):
                    return
            except OperationalError:
                _log.warning("%s %s: the database is not answering", kind, row_id)
            self.stopping.wait(_RETRY_SECONDS)
        raise WorkerStopping

    def _attempt(self, kind: str, row_id: str) -> bool:
        """Try the job once, and say whether this worker is finished with it."""
        job = JOBS[kind]
        if self._begin(job, row_id):
            outcome = self.scorer.run(kind, row_id, lambda: self._wanted(job, row_id))
            if not self._record(job, row_id, outcome):
                return False
        with self.context.database.read() as session:
            row = session.get(job.table, row_id)
        _log.info("%s %s: %s", kind, row_id, row.status if row else "deleted")
        if job.discard and (row is None or row.status in (Status.FAILED, Status.CANCELLED)):
            job.discard(self.context, row_id)
        return True

    def _begin(self, job: Job[Any], row_id: str) -> bool:
        with self.context.database.write() as session:
            row: JobRow | None = session.get(job.table, row_id, with_for_update=True)
            if row is None or row.status not in UNFINISHED:
                return False
            if row.attempts >= self.context.settings.max_attempts:
                row.end(Status.FAILED, WORKER_LOST)
                return False
            row.status, row.worker = Status.RUNNING, self.worker_id
            row.started_at = row.started_at or now()
            row.attempts += 1
            return True

    def _wanted(self, job: Job[Any], row_id: str) -> bool:
        if self.stopping.is_set():
            return False
        try:
            with self.context.database.read() as session:
                return self._own_row(session, job, row_id, lock=False) is not None
        except OperationalError:
            return True

    def _record(self, job: Job[Any], row_id: str, outcome: Outcome | None) -> bool:
        """Store the outcome. False means that the job is to be tried again."""
        with self.context.database.write() as session:
            row = self._own_row(session, job, row_id, lock=True)
            if row is None:
                return True
            if outcome is None:
                # An orderly stop is not the job's fault.
                row.status, row.started_at, row.attempts = Status.QUEUED, None, row.attempts - 1
                return False
            if outcome.waiting:
                row.worker, row.stage, row.attempts = None, "waiting", 0
                for child in outcome.waiting.children:
                    self.jobs.add(session, child)
                return True
            if outcome.worth_retrying and row.attempts < self.context.settings.max_attempts:
                return False
            for column, value in outcome.values.items():
                setattr(row, column, value)
            row.end(Status.DONE if outcome.error is None else Status.FAILED, outcome.error)
            if job.finish and outcome.error is None:
                job.finish(self.context, session, self.jobs, row)
            return True

    def _own_row(self, session: Session, job: Job[Any], row_id: str, lock: bool) -> JobRow | None:
        """The row, unless it has been cancelled, deleted or given to another worker."""
        row: JobRow | None = session.get(job.table, row_id, with_for_update=lock or None)
        if row and row.status == Status.RUNNING and row.worker == self.worker_id:
            return row
        return None
