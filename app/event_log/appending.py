"""Storing events with the transaction that causes them, or not at all."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import event, insert
from sqlalchemy.orm import Session

from sinktrace.app.event_log.reading import last_number
from sinktrace.app.event_log.tables import EventRun, EventType
from sinktrace.app.kit.database import now, take_turns

_LONGEST_RUN = 250
_PENDING = "events"


@dataclass(frozen=True)
class Events:
    """One for each place in the lists of `each`, or just one if there are none."""

    type: EventType
    same: Mapping[str, Any]
    each: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return min(map(len, self.each.values()), default=1)


Deferred = Callable[[Session], Iterable[Events]]
"""Tells of things as the whole transaction leaves them."""


def append(session: Session, events: Events | Deferred) -> None:
    """A function that is given twice runs once, in its first place."""
    if _PENDING not in session.info:
        session.info[_PENDING] = []
        # Ahead of the audit log's listener, so that its lock is not held while ours reads.
        event.listen(session, "before_commit", _store_pending, insert=True)
    if isinstance(events, Events) or events not in session.info[_PENDING]:
        session.info[_PENDING].append(events)


def _store_pending(session: Session) -> None:
    session.flush()
    found: list[Events] = []
    for pending in session.info[_PENDING]:
        found += filter(None, [pending] if isinstance(pending, Events) else pending(session))
    session.info[_PENDING].clear()
    if not found:
        return
    # Held until the commit, so no reader sees a number before all lower ones. It is the audit
    # log's lock, as a second one could be taken in the other order.
    take_turns(session.connection(), "audit")
    last, rows = last_number(session), []
    stamp = {"at": now(), "token": secrets.token_hex(8)}
    for events in found:
        for start in range(0, len(events), _LONGEST_RUN):
            count = min(len(events) - start, _LONGEST_RUN)
            each = {name: values[start : start + count] for name, values in events.each.items()}
            run = {"type": events.type, "same": events.same, "each": each}
            rows.append(stamp | run | {"count": count, "last": (last := last + count)})
    session.connection().execute(insert(EventRun), rows)
