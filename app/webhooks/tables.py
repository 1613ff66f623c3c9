from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.event_log.tables import EventRun, EventType
from sinktrace.app.kit.database import TableRow, new_id, now


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Webhook(TableRow):
    """Its events after the number `taken` are waiting, and get their deliveries as they are sent.
    So the transaction that causes an event costs the same, however many webhooks there are."""

    __tablename__ = "webhooks"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    url: Mapped[str]
    events: Mapped[list[str]]
    # The address at which its maker reached the service, for links if none is set.
    origin: Mapped[str]
    secret: Mapped[str]
    old_secret: Mapped[str | None]
    old_secret_until: Mapped[datetime | None]
    # Counts the changes of its URL, events and secret.
    revision: Mapped[int] = mapped_column(default=0)
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    paused_by: Mapped[str | None]
    # Its receiver is overloaded or away, and is not called before this.
    resting_until: Mapped[datetime | None]
    taken: Mapped[int] = mapped_column(BigInteger)

    @property
    def secrets(self) -> list[str]:
        """Those that sign now."""
        if self.old_secret and self.old_secret_until and self.old_secret_until > now():
            return [self.secret, self.old_secret]
        return [self.secret]

    @property
    def wanted(self) -> ColumnElement[bool]:
        """For a query on runs of events."""
        is_own: ColumnElement[bool] = EventRun.same["webhook_id"].as_string() == self.id
        return EventRun.type.in_(self.events) | ((EventRun.type == EventType.WEBHOOK_TEST) & is_own)


class Delivery(TableRow):
    """One event to one webhook, with how its latest attempt went."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "status", "due_at"),)

    webhook_id: Mapped[str] = mapped_column(
        ForeignKey(Webhook.id, ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    status: Mapped[str] = mapped_column(default=DeliveryStatus.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    # Since it was last resent. It says how long to wait.
    failures: Mapped[int] = mapped_column(default=0)
    # When to try next. During an attempt, when to take it for lost. Afterwards, when it ended.
    due_at: Mapped[datetime] = mapped_column(default=now)
    tried_at: Mapped[datetime | None]
    result: Mapped[str | None]
