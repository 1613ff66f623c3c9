"""Putting each new alert in a case: that of the alerts which it is linked to, or a new one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from sinktrace.app.alerts.events import AlertsOpened, AlertsRemoved
from sinktrace.app.alerts.tables import Alert, AlertStatus, Origin
from sinktrace.app.cases.events import CasesOpened, CasesRemoved
from sinktrace.app.cases.groups import groups_around
from sinktrace.app.cases.tables import Case, CaseEntry
from sinktrace.app.kit.bulk import among, insert_alike, set_numbers
from sinktrace.app.kit.events import publish


def takes_alerts() -> ColumnElement[bool]:
    """For a query on cases. A report must not seem to cover an alert that came after it."""
    unfiled = Case.report_reference.is_(None) & Case.no_report_reason.is_(None)
    return Case.closed_at.is_(None) & unfiled


def open_cases(session: Session, opened: AlertsOpened) -> None:
    """A list's alerts that join nothing here are left to `place_hits`, in the same transaction."""
    groups = groups_around(opened.context, opened.batch_id, opened.ids)
    cases = cases_of(session, [key for members in groups for key in members])
    joining: dict[int, int] = {}
    apart: dict[int, Hashable] = {}
    for number, members in enumerate(groups):
        alerts = [opened.numbers[key] for key in members if key in opened.numbers]
        if not cases.keys().isdisjoint(members):
            held = Counter(case for key in members for case in cases.get(key, ()))
            joining |= dict.fromkeys(alerts, min(held, key=lambda case: (-held[case], case)))
        elif opened.origin != Origin.WATCHLIST:
            apart |= dict.fromkeys(alerts, number)
    move_alerts(session, joining)
    open_together(session, apart, opened.moment)


def cases_of(session: Session, keys: Collection[str]) -> dict[str, list[int]]:
    """The cases that take alerts, and in which these ids are still under suspicion."""
    query = select(Alert.node_key, Case.id).join(Case, Case.id == Alert.case_id)
    query = query.where(among(session, Alert.node_key, keys), takes_alerts())
    found = defaultdict(list)
    suspected = query.where(Alert.status != AlertStatus.FALSE_POSITIVE)
    for key, case in session.connection().execute(suspected):
        found[key].append(case)
    return found


def open_together(
    session: Session, labels: Mapping[int, Hashable], moment: datetime
) -> dict[Hashable, int]:
    """Alerts with the same label get one new case. Gives each label's."""
    distinct = dict.fromkeys(labels[alert] for alert in sorted(labels))
    cases = dict(zip(distinct, new_cases(session, len(distinct), moment), strict=True))
    set_numbers(session, Alert.case_id, {alert: cases[label] for alert, label in labels.items()})
    return cases


def new_cases(session: Session, count: int, moment: datetime) -> Sequence[int]:
    if not count:
        return []
    numbers = insert_alike(session, Case.id, count, {"opened_at": moment})
    publish(session, CasesOpened(numbers))
    return numbers


def move_alerts(session: Session, cases: Mapping[int, int]) -> None:
    """Open alerts that nobody has go to these cases, and so to whoever has them."""
    set_numbers(session, Alert.case_id, cases)
    holder = select(Case.assignee).where(Case.id == Alert.case_id).scalar_subquery()
    moved = update(Alert).where(among(session, Alert.id, cases), holder.is_not(None))
    if cases:
        session.connection().execute(moved.values(assignee=holder))


def follow_removal(session: Session, removed: AlertsRemoved) -> None:
    drop_empty_cases(session, {case for case in removed.cases.values() if case})


def drop_empty_cases(session: Session, cases: Collection[int]) -> None:
    """One with a history stays, out of sight, as that is never removed."""
    empty = among(session, Case.id, cases) & ~exists().where(Alert.case_id == Case.id)
    if numbers := session.connection().scalars(select(Case.id).where(empty)).all():
        unwritten = ~exists().where(CaseEntry.case_id == Case.id)
        session.connection().execute(delete(Case).where(empty, unwritten))
        publish(session, CasesRemoved(numbers))
