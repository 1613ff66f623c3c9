"""Database triggers refuse to change or remove an entry, and to move the head back."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.database import Table


class AuditEntry(Table):
    """`details` is JSON kept as text, so that the very bytes that were hashed come back."""

    __tablename__ = "audit_entries"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime]
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str]
    details: Mapped[str]
    hash: Mapped[str]


class AuditHead(Table):
    """One row: where the chain ends. Without it, the last entries could go unnoticed."""

    __tablename__ = "audit_head"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    hash: Mapped[str]
