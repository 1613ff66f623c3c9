"""Reading events in order, from a cursor."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, func, select, true
from sqlalchemy.orm import Session

from sinktrace.app.event_log.schemas import EventBody, EventPage, ListedEvent
from sinktrace.app.event_log.tables import EventRun, EventType
from sinktrace.app.kit.errors import ConflictError
from sinktrace.models.errors import InputError

START, LATEST = "start", "latest"
_EVENT_ID = re.compile(r"evt_([0-9]{1,18})_[0-9a-f]{16}")
_RUNS_AT_ONCE = 50
# What an event is about is the first of these that it has.
_PAGES = {
    "into": "/cases/{}",
    "alert": "/alerts/{}",
    "case": "/cases/{}",
    "batch_id": "/batches/{}",
    "model": "/models/{}",
    "webhook_id": "/webhooks/{}",
}
_GONE = (EventType.BATCH_DELETED, EventType.ALERT_REMOVED, EventType.CASE_REMOVED)


class StoredEvent(NamedTuple):
    run: EventRun
    number: int

    @property
    def id(self) -> str:
        return self.run.id_of(self.number)

    def body(self, origin: str) -> EventBody:
        kind, data = EventType(self.run.type), self.run.fields_of(self.number)
        if kind not in _GONE:
            page = next(path.format(data[name]) for name, path in _PAGES.items() if name in data)
            data |= {"url": f"{origin}/v1{page}", "page": origin + page}
        return EventBody(type=kind, timestamp=self.run.at, data=data)

    def listed(self, origin: str) -> ListedEvent:
        return ListedEvent(id=self.id, **dict(self.body(origin)))


def last_number(session: Session) -> int:
    return session.scalar(select(func.max(EventRun.last))) or 0


def find_event(session: Session, number: int) -> StoredEvent | None:
    run = session.scalar(_runs_after(number - 1, true()).limit(1))
    return StoredEvent(run, number) if run and number in run.numbers else None


def events_after(
    session: Session, number: int, wanted: ColumnElement[bool]
) -> Iterator[StoredEvent]:
    while runs := session.scalars(_runs_after(number, wanted).limit(_RUNS_AT_ONCE)).all():
        for run in runs:
            yield from (StoredEvent(run, each) for each in run.numbers if each > number)
        number = runs[-1].last


def event_with_id(session: Session, event_id: str) -> StoredEvent | None:
    parts = _EVENT_ID.fullmatch(event_id)
    found = find_event(session, int(parts[1])) if parts else None
    return found if found and found.id == event_id else None


def read_page(
    session: Session, after: str, types: Collection[EventType], limit: int, origin: str
) -> tuple[EventPage, bool]:
    """With whether more follow. The session must be one snapshot."""
    wanted = EventRun.type.in_(types) if types else true()
    found = list(islice(events_after(session, _place_of(session, after), wanted), limit + 1))
    items = [each.listed(origin) for each in found[:limit]]
    more = len(found) > limit
    end = found[limit - 1] if more else find_event(session, last_number(session))
    return EventPage(items=items, cursor=end.id if end else START, next=None), more


def _runs_after(number: int, wanted: ColumnElement[bool]) -> Select[EventRun]:
    return select(EventRun).where(EventRun.last > number, wanted).order_by(EventRun.last)


def _place_of(session: Session, cursor: str) -> int:
    if cursor in (START, LATEST):
        return last_number(session) if cursor == LATEST else 0
    if not _EVENT_ID.fullmatch(cursor):
        raise InputError(f"`after` must be an event's id, `{START}` or `{LATEST}`.")
    if (found := event_with_id(session, cursor)) is None:
        raise ConflictError(
            "This service has no such event. It is another service's, or this one was restored "
            "from a backup that is older than the event. Read from the start, and pass over the "
            "ids that you have seen."
        )
    return found.number
