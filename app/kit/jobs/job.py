"""What a kind of job declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import update
from sqlalchemy.orm import Session

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import JobRow, Status

Row = TypeVar("Row", bound=JobRow)


@dataclass(frozen=True)
class Waiting:
    """What `work` returns when other jobs must run first. These `children` are queued, and the
    row stays `running`, with no worker, until `JobQueue.resume` has `work` called again."""

    children: Sequence[JobRow] = ()


@dataclass(frozen=True)
class Job(Generic[Row]):
    """
    table     each of its rows is one job
    work      runs in the scorer process, which may be killed at any point and may run it twice;
              returns the column values that are set as the row becomes `done`
    discard   removes what `work` stored, for a row that failed, was cancelled or is gone
    finish    runs in the worker, in the transaction that makes the row `done`
    periodic  runs in every worker, about once a second
    failed    runs in the worker, in the transaction that makes the row `failed`
    """

    table: type[Row]
    work: Callable[[Context, Row], dict[str, Any] | Waiting]
    discard: Callable[[Context, str], None] | None = None
    finish: Callable[[Context, Session, JobQueue, Row], None] | None = None
    periodic: Callable[[Context, JobQueue], None] | None = None
    failed: Callable[[Session, Row], None] | None = None

    def fail(self, session: Session, row: Row, cause: str) -> None:
        row.end(Status.FAILED, cause)
        if self.failed:
            self.failed(session, row)


def update_running(context: Context, row: JobRow, **columns: object) -> None:
    """Nothing is set if the job has ended, or is no longer this worker's."""
    table = type(row)
    mine = update(table).filter_by(id=row.id, worker=row.worker, status=Status.RUNNING)
    with context.database.write() as session:
        session.execute(mine.values(**columns))
