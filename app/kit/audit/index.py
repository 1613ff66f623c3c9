"""Finds entries by what they name. It follows from the entries alone, so it can be built anew."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from sinktrace.app.kit.audit.tables import AuditEntry, AuditTerm
from sinktrace.app.kit.database import node_key, take_turns, unescape
from sinktrace.models.progress import portion, reach

ACCOUNT = "account"
# The details that name something besides the subject, and its kind. A change here needs a revision,
# even an empty one, so that the upgrade builds the index anew.
NAMING_DETAILS = {
    "id": ACCOUNT,
    "ids": ACCOUNT,
    "search": ACCOUNT,
    "case": "case",
    "batch": "batch",
    "copy_of": "batch",
    "training": "training",
    "model": "model",
    "base": "model",
    "replaces": "model",
    "retrained_from": "model",
    "person": "person",
    "rates": "rates",
}
_ENTRIES_AT_ONCE = 5000


def subject_kind(action: str) -> str:
    """Alert 7 and clearance 7 are told apart by what was done to them."""
    kind = action.partition(".")[0]
    return "batch" if kind == "files" else kind


def term_value(kind: str, name: str) -> str:
    return node_key(name) if kind == ACCOUNT else name


def terms_of(entry: AuditEntry | sa.Row[Any]) -> set[tuple[str, str, int]]:
    """The entry's rows in the index."""
    kind = subject_kind(entry.action)
    named = [(kind, unescape(entry.subject) if kind == ACCOUNT else entry.subject)]
    details = read_details(entry.details)
    for name, kind in NAMING_DETAILS.items():
        if said := details.get(name):
            named += [(kind, each) for each in (said if isinstance(said, list) else [said])]
    return {(term_value(kind, str(name)), kind, entry.number) for kind, name in named}


def read_details(stored: str) -> dict[str, Any]:
    try:
        return dict(json.loads(stored))
    except (TypeError, ValueError):
        # An altered entry is the one that an auditor most needs to see.
        return {"unreadable": stored}


def add_to_index(connection: sa.Connection, entries: Iterable[AuditEntry | sa.Row[Any]]) -> None:
    terms = (term for entry in entries for term in terms_of(entry))
    if rows := [{"value": value, "kind": kind, "number": number} for value, kind, number in terms]:
        connection.execute(sa.insert(AuditTerm), rows)


def rebuild_index(connection: sa.Connection) -> None:
    take_turns(connection, "audit")
    connection.execute(sa.delete(AuditTerm))
    for entries in _entries(connection):
        add_to_index(connection, entries)


def index_agrees(connection: sa.Connection) -> bool:
    """No hash covers the index, and a row taken out of it would hide an entry from searches."""
    with portion(0.7):
        due = _checksum(t for some in _entries(connection) for each in some for t in terms_of(each))
    stored = sa.select(AuditTerm.value, AuditTerm.kind, AuditTerm.number)
    return due == _checksum(_streamed(connection, stored))


def _checksum(terms: Iterable[Iterable[object]]) -> int:
    """In any order. Python salts the hash of a text anew in each process."""
    return sum(hash(repr(tuple(term))) for term in terms)


def _entries(connection: sa.Connection) -> Iterator[Sequence[sa.Row[Any]]]:
    columns = (AuditEntry.number, AuditEntry.action, AuditEntry.subject, AuditEntry.details)
    done, count = 0, connection.execute(sa.select(sa.func.count(AuditEntry.number))).scalar_one()
    for entries in _streamed(connection, sa.select(*columns)).partitions():
        yield entries
        reach((done := done + len(entries)) / max(count, done))


def _streamed(connection: sa.Connection, query: sa.Executable) -> sa.CursorResult[Any]:
    return connection.execute(query.execution_options(yield_per=_ENTRIES_AT_ONCE))
