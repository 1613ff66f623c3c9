"""Commenting on an alert and deciding it.

open --close--> false positive          open --escalate--> escalated --confirm--> confirmed
escalated --return--> open              false positive or confirmed --reopen--> open
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import QueryableAttribute, Session

from sinktrace.app.access.sign_on.second_person import doubt_of_second
from sinktrace.app.alerts.events import AlertsDecided
from sinktrace.app.alerts.joins import EXPLANATION_OF_FLAG
from sinktrace.app.alerts.leading import choose_leading_flags
from sinktrace.app.alerts.opening import cleared_until
from sinktrace.app.alerts.pending import make_way
from sinktrace.app.alerts.review.revisions import check_revision, check_version, comments_since
from sinktrace.app.alerts.sight import alert_in_sight
from sinktrace.app.alerts.tables import (
    UNRESOLVED,
    Action,
    Alert,
    AlertStatus,
    Comment,
    Decision,
    Disposition,
    Flag,
    Urgency,
    lock_alerts,
)
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.bulk import among, insert_columns
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError, ForbiddenError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.roles import Caller, Permission, check_permission
from sinktrace.app.kit.texts import checked_reason, checked_text, tidied
from sinktrace.models.errors import InputError, SinktraceError


class RepeatedDecisionError(ConflictError):
    """The request was sent twice, and the first was recorded."""


@dataclass(frozen=True)
class Verdict:
    action: Action
    reason: str
    disposition: Disposition | None = None


@dataclass(frozen=True)
class Step:
    permission: Permission
    before: tuple[AlertStatus, ...]
    after: AlertStatus


_OPEN, _ESCALATED, _CONFIRMED, _FALSE_POSITIVE = AlertStatus
STEPS = {
    Action.CLOSE: Step(Permission.REVIEW_ALERTS, (_OPEN,), _FALSE_POSITIVE),
    Action.ESCALATE: Step(Permission.REVIEW_ALERTS, (_OPEN,), _ESCALATED),
    Action.CONFIRM: Step(Permission.CONFIRM_ESCALATIONS, (_ESCALATED,), _CONFIRMED),
    Action.RETURN: Step(Permission.CONFIRM_ESCALATIONS, (_ESCALATED,), _OPEN),
    Action.REOPEN: Step(Permission.REOPEN_ALERTS, (_CONFIRMED, _FALSE_POSITIVE), _OPEN),
}


def find_alert(session: Session, number: int, *, lock: bool = False) -> Alert:
    if lock:
        lock_alerts(session)
    query = select(Alert).where(Alert.id == number, alert_in_sight())
    alert = session.scalar(query.execution_options(populate_existing=lock))
    if alert is None:
        raise NotFoundError(f"There is no alert {number}.")
    return alert


def add_comment(
    session: Session, caller: Caller, number: int, text: str, revision: str | None = None
) -> None:
    """It overrides nothing, so an old `revision` only serves to know a repeated form."""
    alert, text = find_alert(session, number, lock=True), checked_text(text, "comment")
    since = comments_since(session, alert, revision) if revision else ()
    if (caller.person, text) not in {(each.author, each.text) for each in since}:
        session.add(Comment(alert_id=alert.id, author=caller.person, text=text))
        details = {"text": text, "case": alert.case_id}
        record(session, caller.name, "alert.comment", str(number), details)


def decide(
    session: Session,
    caller: Caller,
    number: int,
    action: Action,
    reason: str,
    version: int,
    batch_id: str | None = None,
    revision: str | None = None,
    disposition: Disposition | None = None,
) -> Alert:
    """`version`, `batch_id` and `revision` say what the caller saw of the alert."""
    verdict = Verdict(action, reason, disposition)
    check_permission(caller, STEPS[action].permission)
    make_way(session, [find_alert(session, number).node_key])
    alert = find_alert(session, number, lock=True)
    refuse_repeat(session, caller, [alert], verdict)
    check_version(alert, version)
    check_revision(session, caller, alert, revision)
    if refusal := obstacles(session, caller, [alert], action).get(number):
        raise refusal
    batch_id = batch_id or alert.batch_id or ""
    flagged = select(Flag.rank).filter_by(alert_id=number, batch_id=batch_id)
    if batch_id and not session.scalar(flagged):
        raise ConflictError(
            f"Batch {batch_id} has been deleted, or did not flag this alert. Nothing was recorded."
        )
    record_decisions(session, caller, {alert: batch_id}, verdict)
    return alert


def refuse_repeat(
    session: Session, caller: Caller, alerts: Collection[Alert], verdict: Verdict
) -> None:
    asked = (caller.person, verdict.action, tidied(verdict.reason), verdict.disposition)
    last = _last_decisions(session, alerts)
    said = [(each.author, each.action, each.text, each.disposition) for each in last.values()]
    if alerts and said == [asked] * len(alerts):
        raise RepeatedDecisionError("You have already recorded this decision.")


def obstacles(
    session: Session, caller: Caller, alerts: Collection[Alert], action: Action
) -> dict[int, SinktraceError]:
    """By alert, what besides their role keeps the caller from this action on them all."""
    fitting = [each for each in alerts if each.status in STEPS[action].before]
    last = _last_decisions(session, [each for each in fitting if each.status == _ESCALATED])
    keys = among(session, Alert.open_key, [each.node_key for each in fitting if each.closed_at])
    unresolved = select(Alert.open_key, Alert.id).where(keys, alert_in_sight())
    under_review = dict(session.execute(unresolved).all())
    latest = {each.node_key: each.id for each in sorted(fitting, key=lambda each: each.id)}
    doubt = cache(partial(doubt_of_second, session, caller.person))

    def obstacle(alert: Alert) -> SinktraceError | None:
        if alert.status not in STEPS[action].before:
            status = alert.status.replace("false_positive", "closed as a false positive")
            return ConflictError(f"The alert is {status}, so you cannot {action} it.")
        if alert.status == _OPEN:
            return held_by_another(caller, alert.assignee, "this alert")
        if alert.status == _ESCALATED:
            if alert.id in last and last[alert.id].author == caller.person:
                return ForbiddenError(
                    "You escalated this, so a second person must confirm or return it."
                )
            if alert.id in last and (cause := doubt(last[alert.id].author, last[alert.id].made_at)):
                return ForbiddenError(cause)
        elif newer := under_review.get(alert.node_key):
            return ConflictError(
                f"This id is under review again, as alert {newer}. Decide that one."
            )
        elif (other := latest[alert.node_key]) != alert.id:
            return ConflictError(f"An id has one alert at a time. Reopen alert {other} alone.")
        return None

    return {alert.id: found for alert in alerts if (found := obstacle(alert))}


def held_by_another(caller: Caller, holder: str | None, work: str) -> ConflictError | None:
    if holder in (None, caller.person) or caller.may(Permission.ASSIGN_ALERTS):
        return None
    return ConflictError(f"{holder} has {work}. A supervisor can reassign it.")


def record_decisions(
    session: Session, caller: Caller, evidence: Mapping[Alert, str], verdict: Verdict
) -> None:
    """`evidence` is the batch that was shown of each alert. They are of one case, and locked, and
    have no `obstacles`."""
    action, reason, disposition = (
        verdict.action,
        checked_reason(verdict.reason),
        verdict.disposition,
    )
    check_disposition(disposition, action)
    alerts = list(evidence)
    insert_columns(
        session,
        Decision,
        {"alert_id": [alert.id for alert in alerts], "batch_id": list(evidence.values())},
        {
            "author": caller.person,
            "made_at": now(),
            "text": reason,
            "action": action.value,
            "disposition": disposition and disposition.value,
        },
    )
    _move(session, caller, alerts, action)
    _keep_explanations(session, alerts)
    for alert, batch_id in evidence.items():
        details = {"id": alert.node_id, "case": alert.case_id, "batch": batch_id, "reason": reason}
        given = {"list_hit": alert.list_hit, "disposition": disposition}
        details |= {name: value for name, value in given.items() if value}
        record(session, caller.name, f"alert.{action}", str(alert.id), details)
    publish(session, AlertsDecided(caller, alerts, action, reason))


def check_disposition(disposition: Disposition | None, action: Action) -> None:
    if disposition and not disposition.fits(action):
        fitting = "an escalation or its confirmation"
        raise InputError(
            f"The disposition “{disposition.label}” goes only with "
            f"{fitting if disposition.is_suspicious else 'closing as a false positive'}."
        )


def _last_decisions(session: Session, alerts: Collection[Alert]) -> dict[int, Decision]:
    own = select(Decision).where(_of(session, Decision.alert_id, alerts)).order_by(Decision.id)
    return {each.alert_id: each for each in session.scalars(own)} if alerts else {}


def _move(session: Session, caller: Caller, alerts: list[Alert], action: Action) -> None:
    """The case that they are in then settles who has those that are unresolved."""
    after, moment = STEPS[action].after, now()
    cleared = cleared_until(session) if action == Action.REOPEN else {}
    for alert in alerts:
        if alert.status == _OPEN:
            alert.assignee, alert.handed_out = caller.person, True
        alert.status = after
        alert.version += 1
        open_key = alert.open_key or alert.node_key
        alert.open_key, alert.closed_at = (
            (open_key, None) if after in UNRESOLVED else (None, moment)
        )
        if action == Action.REOPEN and alert.urgency < Urgency.LISTED:
            alert.cleared_until = cleared.get(alert.node_key)
    session.flush()
    if after not in UNRESOLVED or action == Action.REOPEN:
        these = _of(session, Alert.id, alerts)
        session.connection().execute(choose_leading_flags(these))
        session.scalars(select(Alert).where(these).execution_options(populate_existing=True)).all()


def _keep_explanations(session: Session, alerts: list[Alert]) -> None:
    """Reasons worked out on request go when their batch does. The alert must not lose them."""
    explained = select(Flag, Explanation.result).join(Explanation, EXPLANATION_OF_FLAG)
    for flag, result in session.execute(explained.where(_of(session, Flag.alert_id, alerts))).all():
        flag.node = flag.node | (result or {})


def _of(
    session: Session, column: QueryableAttribute[int], alerts: Collection[Alert]
) -> ColumnElement[bool]:
    return among(session, column, [alert.id for alert in alerts])
