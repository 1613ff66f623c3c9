"""Appending to the audit log."""

import hashlib
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import event, select, update
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.index import add_to_index
from sinktrace.app.kit.audit.tables import AuditEntry, AuditHead
from sinktrace.app.kit.database import escape, now, take_turns
from sinktrace.app.kit.errors import SetupError

COMMAND_LINE = "command line"
"""The actor of whatever is done with `sinktrace` commands."""
SERVICE = "sinktrace"
"""The actor of whatever the service does by itself."""

_PENDING = "audit_entries"


def record(
    session: Session,
    actor: str,
    action: str,
    subject: str,
    details: Mapping[str, Any] | None = None,
    at: datetime | None = None,
) -> None:
    """Append an entry as the caller's transaction commits, or not at all.

    `action` reads as "batch.upload", and `subject` is the id of what it was done to. The entry
    is also found under what its details name: see `NAMING_DETAILS`. `at` is for what happened
    before this transaction.
    """
    if _PENDING not in session.info:
        session.info[_PENDING] = []
        # Taken last, the chain's lock can be no part of a deadlock, and is held only briefly.
        event.listen(session, "before_commit", _append_pending)
    described = json.dumps(dict(details or {}), sort_keys=True, default=str, ensure_ascii=False)
    actor, subject, described = map(escape, (actor, subject, described))
    entry = AuditEntry(at=at, actor=actor, action=action, subject=subject, details=described)
    session.info[_PENDING].append(entry)


def entry_hash(entry: AuditEntry, previous_hash: str) -> str:
    at = entry.at.isoformat(timespec="microseconds")
    fields = [previous_hash, entry.number, at, entry.actor, entry.action, entry.subject]
    return hashlib.sha256(json.dumps([*fields, entry.details]).encode()).hexdigest()


def _append_pending(session: Session) -> None:
    if session.in_nested_transaction():
        return
    session.flush()
    take_turns(session.connection(), "audit")
    head = session.execute(select(AuditHead.number, AuditHead.hash)).first()
    if head is None:
        raise SetupError("The audit log has lost its head. Run `sinktrace audit verify`.")
    number, last_hash = head
    pending: list[AuditEntry] = session.info[_PENDING]
    for entry in pending:
        entry.number = number = number + 1
        entry.at = entry.at or now()
        entry.hash = last_hash = entry_hash(entry, last_hash)
    session.add_all(pending)
    add_to_index(session.connection(), pending)
    session.execute(update(AuditHead).values(number=number, hash=last_hash))
    pending.clear()
