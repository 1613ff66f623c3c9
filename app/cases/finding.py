"""A case with its alerts, and the state that follows from them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from pydantic_core import from_json
from sqlalchemy import Text, cast, func, select, update
from sqlalchemy.orm import Session

from sinktrace.app.alerts.joins import EXPLANATION_OF_FLAG, LEADING_FLAG
from sinktrace.app.alerts.sight import alert_in_sight
from sinktrace.app.alerts.tables import Alert, Comment, Flag, lock_alerts
from sinktrace.app.cases.events import CaseChanged
from sinktrace.app.cases.tables import Case, CaseEntry
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.bulk import among
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.roles import Caller

GRAVEST_FIRST = (Alert.urgency.desc(), Alert.score.desc().nulls_last(), Alert.id)


class CaseStatus(StrEnum):
    """The first that holds.

    `closed` with a disposition. `open`: an alert is, and its party is not cleared. `escalated`: an
    alert awaits its second approval. `confirmed`: an alert is, so the case waits to be filed and
    closed. `cleared`: the only open alerts are of cleared parties. `dismissed`: each alert was
    closed as a false positive.
    """

    CLOSED = "closed"
    OPEN = "open"
    ESCALATED = "escalated"
    CONFIRMED = "confirmed"
    CLEARED = "cleared"
    DISMISSED = "dismissed"


class MergedError(NotFoundError):
    def __init__(self, number: int, into: int) -> None:
        super().__init__(f"Case {number} was merged into case {into}.")
        self.into = into


def status_of(case: Case, of_alerts: Collection[str]) -> CaseStatus:
    """`of_alerts` are as lists show them, with `cleared` in place of `open` where that holds."""
    if case.closed_at:
        return CaseStatus.CLOSED
    return next((each for each in CaseStatus if each in of_alerts), CaseStatus.DISMISSED)


@dataclass(frozen=True)
class FoundCase:
    """`alerts` are those in sight, the gravest first. There is at least one.

    `entries` counts its own, and the comments on its alerts.
    """

    row: Case
    alerts: list[Alert]
    entries: int

    @property
    def tally(self) -> Counter[str]:
        """Its alerts by the status that lists show."""
        return Counter("cleared" if each.is_cleared else each.status for each in self.alerts)

    @property
    def status(self) -> CaseStatus:
        return status_of(self.row, self.tally)

    @property
    def revision(self) -> str:
        """It changes with the alerts, their evidence and whatever is done to the case."""
        alerts = sorted((each.id, each.version, each.is_cleared) for each in self.alerts)
        state = repr((self.entries, self.row.assignee, alerts))
        return hashlib.blake2b(state.encode(), digest_size=8).hexdigest()

    def note_in(self, shown: ShownData) -> Self:
        shown.case(self.row.id, (each.node_id for each in self.alerts))
        return self

    def check_revision(self, seen: str) -> None:
        if seen != self.revision:
            raise ConflictError(
                f"Case {self.row.id} has changed since you read it: an alert has joined, left or "
                "got newer evidence, or somebody has acted on it. Nothing was recorded. Read it "
                "again before you go on."
            )


def find_case(session: Session, number: int, *, lock: bool = False) -> FoundCase:
    if lock:
        lock_alerts(session)
    row = session.get(Case, number, populate_existing=lock)
    if row and row.merged_into:
        raise MergedError(number, row.merged_into)
    own = select(Alert).where(Alert.case_id == number, alert_in_sight())
    own = own.order_by(*GRAVEST_FIRST)
    alerts = list(session.scalars(own.execution_options(populate_existing=lock)))
    if row is None or not alerts:
        raise NotFoundError(f"There is no case {number}.")
    entries = select(func.count(CaseEntry.id)).filter_by(case_id=number)
    comments = select(func.count(Comment.id)).join(Alert).where(Alert.case_id == number)
    return FoundCase(row, alerts, sum(session.execute(q).scalar_one() for q in (entries, comments)))


def find_successor(session: Session, number: int) -> FoundCase:
    """The case itself, unless it was merged into another."""
    row = session.get(Case, number)
    return find_case(session, (row and row.merged_into) or number)


def leading_nodes(session: Session, alerts: Collection[Alert]) -> dict[int, dict[str, Any]]:
    """By alert, its row of the scores. One that only a list has raised has none."""
    # As text, which pydantic parses in half the time.
    leading = select(Alert.id, cast(Flag.node, Text), Explanation.result).join(Flag, LEADING_FLAG)
    leading = leading.outerjoin(Explanation, EXPLANATION_OF_FLAG)
    rows = session.execute(leading.where(among(session, Alert.id, [each.id for each in alerts])))
    return {number: from_json(node) | (explained or {}) for number, node, explained in rows}


def add_entry(
    session: Session,
    caller: Caller,
    number: int,
    kind: str,
    text: str = "",
    details: Mapping[str, Any] | None = None,
) -> None:
    """To the case's history, and to the audit log as `case.KIND`."""
    said = dict(details or {})
    session.add(CaseEntry(case_id=number, author=caller.person, kind=kind, text=text, details=said))
    record(
        session, caller.name, f"case.{kind}", str(number), said | ({"text": text} if text else {})
    )
    publish(session, CaseChanged(number, kind, said))


def write_up(session: Session, alerts: Collection[Alert]) -> None:
    """Call it on writing anything on their case, so that deleting a batch loses none of that."""
    own = among(session, Alert.id, [alert.id for alert in alerts])
    session.connection().execute(update(Alert).where(own).values(written_up=True))
