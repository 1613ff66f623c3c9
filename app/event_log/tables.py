from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.kit.database import TableRow


class EventType(StrEnum):
    BATCH_DONE = "batch.done"
    BATCH_FAILED = "batch.failed"
    BATCH_CANCELLED = "batch.cancelled"
    BATCH_DELETED = "batch.deleted"
    WATCHLIST_HIT = "watchlist.hit"
    ALERT_OPENED = "alert.opened"
    ALERT_DECIDED = "alert.decided"
    ALERT_MOVED = "alert.moved"
    ALERT_REMOVED = "alert.removed"
    CASE_OPENED = "case.opened"
    CASE_DECIDED = "case.decided"
    CASE_CLOSED = "case.closed"
    CASE_REOPENED = "case.reopened"
    CASE_SPLIT = "case.split"
    CASE_MERGED = "case.merged"
    CASE_REMOVED = "case.removed"
    MODEL_PROMOTED = "model.promoted"
    WEBHOOK_TEST = "webhook.test"


class EventRun(TableRow):
    """Consecutive events of one type and transaction. A queue of 200,000 comes into sight in one
    transaction, which a row for each event would make too long.

    Events are numbered from 1, with no gap, in the order of their commits. `same` has the fields
    that the run's events share, and `each` a list for every other field.
    """

    __tablename__ = "event_runs"

    last: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    count: Mapped[int]
    # Random. A service that is restored from a backup gives out numbers again, but no id.
    token: Mapped[str]
    type: Mapped[str]
    at: Mapped[datetime]
    same: Mapped[dict[str, Any]]
    each: Mapped[dict[str, Any]]

    @property
    def numbers(self) -> range:
        return range(self.last - self.count + 1, self.last + 1)

    def id_of(self, number: int) -> str:
        return f"evt_{number}_{self.token}"

    def fields_of(self, number: int) -> dict[str, Any]:
        place = self.numbers.index(number)
        return {name: values[place] for name, values in self.each.items()} | self.same


class Unseen(TableRow):
    """An alert or a case that has not been in sight, so that no event has named it."""

    __tablename__ = "unseen"
    __table_args__ = ({"sqlite_with_rowid": False},)

    is_case: Mapped[bool] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
