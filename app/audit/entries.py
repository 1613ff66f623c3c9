"""Reading the audit log."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from sinktrace.app.audit.search import EntryFilter, matching
from sinktrace.app.kit.audit.index import read_details, subject_kind
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.database import unescape


class Entry(BaseModel):
    number: int = Field(examples=[1204])
    at: datetime
    actor: str = Field(examples=["ada"])
    action: str = Field(examples=["batch.export"])
    kind: str = Field(description="What the subject is.", examples=["batch"])
    subject: str = Field(description="What it was done to.", examples=["3b9e0c5a41d27f68a0c4e1b7"])
    details: dict[str, Any] = Field(examples=[{"file": "queue", "format": "csv"}])
    hash: str = Field(description="Covers it and all before it.", examples=["7d1c09ab" * 8])

    @classmethod
    def of(cls, row: AuditEntry) -> Self:
        return cls(
            number=row.number,
            at=row.at,
            actor=unescape(row.actor),
            action=row.action,
            kind=subject_kind(row.action),
            subject=unescape(row.subject),
            details=read_details(row.details),
            hash=row.hash,
        )


class EntryPage(BaseModel):
    total: int = Field(examples=[1])
    items: list[Entry] = Field(description="The last written first.")
    next: str | None = Field(description="The next page's URL, or null.", examples=[None])
    views_waiting: int = Field(
        description="Views that this web process could not write yet, as when the disk is full.",
        examples=[0],
    )


def list_entries(
    session: Session, wanted: EntryFilter, offset: int, limit: int
) -> tuple[int, list[Entry]]:
    numbers, newest_first = matching(session, wanted), AuditEntry.number.desc()
    # Sorting the numbers alone reads an index, and not every entry that matches.
    shown = numbers.order_by(newest_first).offset(offset).limit(limit).correlate(None)
    rows = select(AuditEntry).where(AuditEntry.number.in_(shown)).order_by(newest_first)
    return count_entries(session, numbers), list(map(Entry.of, session.scalars(rows)))


def count_entries(session: Session, numbers: Select[int]) -> int:
    return session.execute(select(func.count()).select_from(numbers.subquery())).scalar_one()


def list_actions(session: Session) -> list[str]:
    """One step through the index for each, where DISTINCT would read all of it."""
    first, actions = select(func.min(AuditEntry.action)), [""]
    while action := session.scalar(first.where(AuditEntry.action > actions[-1])):
        actions.append(action)
    return actions[1:]
