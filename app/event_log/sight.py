"""Alerts and cases are told of as they come into sight, and as they go if they had been in it.

A batch's are stored before it is done, and removed again if it never is. So each new one is noted
as unseen, and a transaction that can bring any into sight ends with `show`.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, exists, select
from sqlalchemy.orm import Session

from sinktrace.app.alerts.events import AlertsOpened, AlertsRemoved
from sinktrace.app.alerts.sight import alert_in_sight
from sinktrace.app.alerts.tables import Alert, Change, PendingBatch
from sinktrace.app.cases.events import AlertsMoved, CasesOpened, CasesRemoved
from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.tables import EventType, Unseen
from sinktrace.app.kit.bulk import among, insert_columns

_ALERT, _CASE = Unseen.is_case == False, Unseen.is_case == True  # noqa: E712


def alerts_opened(session: Session, opened: AlertsOpened) -> None:
    insert_columns(session, Unseen, {"number": sorted(opened.numbers.values())}, {"is_case": False})
    staging = select(PendingBatch.batch_id).filter_by(batch_id=opened.batch_id, change=Change.STAGE)
    if not session.scalar(staging):
        append(session, show)


def cases_opened(session: Session, opened: CasesOpened) -> None:
    insert_columns(session, Unseen, {"number": opened.numbers}, {"is_case": True})


def alerts_moved(session: Session, moved: AlertsMoved) -> None:
    """One that is still unseen will be opened in its new case."""
    unseen = select(Unseen.number).where(_ALERT, among(session, Unseen.number, moved.moves))
    if seen := sorted(set(moved.moves).difference(session.scalars(unseen))):
        left, joined = zip(*(moved.moves[number] for number in seen), strict=True)
        # The cases that they join are new, or may have been out of sight.
        append(session, show)
        each = {"alert": seen, "case": joined, "from": left}
        append(session, Events(EventType.ALERT_MOVED, {}, each))


def alerts_removed(session: Session, removed: AlertsRemoved) -> None:
    seen = _forget(session, _ALERT, removed.cases)
    cases = [removed.cases[number] for number in seen]
    append(session, Events(EventType.ALERT_REMOVED, {}, {"alert": seen, "case": cases}))


def cases_removed(session: Session, removed: CasesRemoved) -> None:
    seen = _forget(session, _CASE, removed.numbers)
    append(session, Events(EventType.CASE_REMOVED, {}, {"case": seen}))


def show(session: Session) -> Iterator[Events]:
    """Under `lock_alerts`. A case comes before its alerts."""
    holds_one = exists().where(Alert.case_id == Unseen.number, alert_in_sight())
    cases = delete(Unseen).where(_CASE, holds_one).returning(Unseen.number)
    yield Events(EventType.CASE_OPENED, {}, {"case": sorted(session.connection().scalars(cases))})
    in_sight = (Alert.id == Unseen.number, alert_in_sight())
    alerts = select(Unseen.number.label("alert"), Alert.case_id.label("case"), Alert.batch_id)
    alerts = alerts.where(_ALERT, *in_sight).order_by(Unseen.number)
    yield Events(EventType.ALERT_OPENED, {}, columns(session, alerts))
    session.connection().execute(delete(Unseen).where(_ALERT, exists().where(*in_sight)))


def columns(session: Session, query: Select[*tuple[Any, ...]]) -> dict[str, Sequence[Any]]:
    rows = (found := session.connection().execute(query)).all()
    return {name: [row[at] for row in rows] for at, name in enumerate(found.keys())}


def _forget(session: Session, kind: ColumnElement[bool], numbers: Collection[int]) -> list[int]:
    """Gives those that had been seen."""
    unseen = delete(Unseen).where(kind, among(session, Unseen.number, numbers))
    gone = session.connection().scalars(unseen.returning(Unseen.number))
    return sorted(set(numbers).difference(gone))
