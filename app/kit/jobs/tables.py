from datetime import datetime
from enum import StrEnum

from sqlalchemy import Double
from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.kit.database import TableRow, new_id, now


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class JobRow(TableRow):
    """The columns of every table whose rows are work for the scorer."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    status: Mapped[str] = mapped_column(default=Status.QUEUED, index=True)
    stage: Mapped[str | None]
    progress: Mapped[float | None] = mapped_column(Double)
    error: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    owner: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    def set_stage(self, stage: str | None, progress: float | None = None) -> None:
        self.stage, self.progress = stage, progress

    def end(self, status: Status, error: str | None = None) -> None:
        self.status, self.finished_at, self.error = status, now(), error
        self.set_stage(None)


class Heartbeat(TableRow):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
