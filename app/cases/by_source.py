"""Putting the alerts of a screening in cases: one for each listed source of their money."""

from collections.abc import Collection, Hashable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Session, aliased

from sinktrace.app.alerts.sight import has_notes
from sinktrace.app.alerts.tables import UNRESOLVED, Alert, AlertStatus
from sinktrace.app.cases.events import AlertsMoved
from sinktrace.app.cases.opening import drop_empty_cases, move_alerts, open_together, takes_alerts
from sinktrace.app.cases.tables import Case, CaseEntry
from sinktrace.app.kit.bulk import among
from sinktrace.app.kit.database import node_key, now
from sinktrace.app.kit.events import publish


class Source(NamedTuple):
    """As `main_sources` gives it. On the list of confirmed alerts, `name` is an id."""

    name: str | None
    is_confirmed: bool | None


def place_hits(session: Session, sources: Mapping[int, Source], since: datetime) -> None:
    """`sources` are by alert, the gravest first. Their screening began at `since`."""
    cases = _cases_now(session, sources)
    named = {alert: each.name for alert, each in sources.items() if each.name}
    listed = {a: node_key(name) for a, name in named.items() if not sources[a].is_confirmed}
    _place(session, listed, cases, _fresh_cases(session, cases.values(), since))
    _follow_confirmed(session, {a: n for a, n in named.items() if a not in listed and not cases[a]})
    alone = [alert for alert, case in _cases_now(session, sources).items() if case is None]
    open_together(session, {alert: alert for alert in alone}, now())


def _follow_confirmed(session: Session, loose: Mapping[int, str]) -> None:
    """Each alert goes to the case of its confirmed id, while that is under review."""
    behind = _confirmed_cases(session, loose.values())
    under_review = _among_cases(session, behind.values(), _holds(Alert.status.in_(UNRESOLVED)))
    origins = {alert: behind.get(node_key(party)) for alert, party in loose.items()}
    move_alerts(session, {alert: case for alert, case in origins.items() if case in under_review})
    # A case that is decided can be filed as it is, and those it dealt with get one of their own.
    following = {
        a: f"case {case}" for a, case in origins.items() if case and case not in under_review
    }
    _place(session, following, dict.fromkeys(following), set())


def _place(
    session: Session, sources: Mapping[int, str], cases: Mapping[int, int | None], fresh: set[int]
) -> None:
    """A case has one source at most, so that no alert can bring two together.

    An alert stays in the case that it has, unless that is `fresh`. Those of such a case that have
    no source follow the first that has.
    """
    homes = _cases_of_sources(session, set(sources.values()))
    unclaimed = _among_cases(session, cases.values(), Case.source.is_(None))
    following: dict[int, int] = {}
    for alert, source in sorted(sources.items(), key=lambda each: cases[each[0]] in fresh):
        if (case := cases[alert]) and case in unclaimed:
            unclaimed.remove(case)
            if source not in homes:
                homes[source] = case
                session.execute(update(Case).filter_by(id=case).values(source=source))
            elif case in fresh:
                following[case] = homes[source]
    moving = {a: source for a, source in sources.items() if cases[a] is None or cases[a] in fresh}
    followers = select(Alert.id, Alert.case_id).where(among(session, Alert.case_id, following))
    others = dict(session.connection().execute(followers).all())
    moves = {alert: following[case] for alert, case in others.items() if case}
    moves |= {alert: homes[source] for alert, source in moving.items() if source in homes}
    move_alerts(session, moves)
    homeless: dict[int, Hashable] = {a: s for a, s in moving.items() if s not in homes}
    opened = open_together(session, homeless, now())
    if claimed := [{"id": case, "source": source} for source, case in opened.items()]:
        session.execute(update(Case), claimed)
    moves |= {alert: opened[source] for alert, source in moving.items() if source in opened}
    before = {**cases, **others}
    moved = {a: (left, case) for a, case in moves.items() if (left := before[a]) and left != case}
    publish(session, AlertsMoved(moved))
    drop_empty_cases(session, fresh)


def _cases_now(session: Session, alerts: Collection[int]) -> dict[int, int | None]:
    query = select(Alert.id, Alert.case_id).where(among(session, Alert.id, alerts))
    return dict(session.connection().execute(query).all())


def _fresh_cases(session: Session, cases: Collection[int | None], since: datetime) -> set[int]:
    """Those that the screening's own batch has just opened, and that nobody has touched."""
    touched = _holds(Alert.assignee.is_not(None) | has_notes())
    written = exists().where(CaseEntry.case_id == Case.id)
    return _among_cases(session, cases, (Case.opened_at >= since) & ~touched & ~written)


def _holds(alert: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(Alert.case_id == Case.id, alert)


def _among_cases(
    session: Session, cases: Collection[int | None], condition: ColumnElement[bool]
) -> set[int]:
    these = among(session, Case.id, {case for case in cases if case})
    return set(session.scalars(select(Case.id).where(these, takes_alerts(), condition)))


def _cases_of_sources(session: Session, sources: Collection[str]) -> dict[str, int]:
    """For each, the oldest case that takes alerts. A merged one stands for its successor."""
    first = select(Case.id, Case.merged_into, Case.source).where(
        among(session, Case.source, sources)
    )
    line, later = first.cte(recursive=True), aliased(Case)
    step = select(later.id, later.merged_into, line.c.source).where(later.id == line.c.merged_into)
    line = line.union_all(step)
    alive = _holds(Alert.status != AlertStatus.FALSE_POSITIVE)
    found = select(line.c.source, Case.id).join(line, line.c.id == Case.id)
    return dict(session.execute(found.where(takes_alerts(), alive).order_by(Case.id.desc())).all())


def _confirmed_cases(session: Session, ids: Collection[str]) -> dict[str, int | None]:
    """By key, the case of each id's latest confirmed alert."""
    keys = among(session, Alert.node_key, set(map(node_key, ids)))
    query = select(Alert.node_key, Alert.case_id).filter_by(status=AlertStatus.CONFIRMED)
    return dict(session.execute(query.where(keys).order_by(Alert.id)).all())
