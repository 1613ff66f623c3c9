"""Splitting and merging cases. Alerts take their decisions along, and nothing else moves."""

from collections.abc import Collection

from sqlalchemy import update
from sqlalchemy.orm import Session

from sinktrace.app.alerts.review.decisions import RepeatedDecisionError, held_by_another
from sinktrace.app.alerts.tables import Alert
from sinktrace.app.cases.events import AlertsMoved, CasesOpened
from sinktrace.app.cases.filing.deadline import inherit_deadline
from sinktrace.app.cases.finding import FoundCase, MergedError, add_entry, find_case, write_up
from sinktrace.app.cases.review.deciding import chosen_alerts, last_entry
from sinktrace.app.cases.review.holding import hand_over, set_holder
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.roles import Caller
from sinktrace.app.kit.texts import checked_reason
from sinktrace.models.errors import InputError


def split(
    session: Session,
    caller: Caller,
    number: int,
    numbers: Collection[int],
    revision: str,
    reason: str = "",
) -> int:
    """Gives the new case, which has the same assignee. The narrative stays with the old one."""
    found = find_case(session, number, lock=True)
    last = last_entry(session, caller, number) if revision != found.revision else None
    if last and last.kind == "split" and set(last.details["alerts"]) == set(numbers):
        raise RepeatedDecisionError(f"You have already made case {last.details['into']} of these.")
    found.check_revision(revision)
    _check_free(caller, found)
    reason, leaving = _optional(reason), chosen_alerts(found, numbers)
    if len(leaving) == len(found.alerts):
        raise InputError("Leave at least one account in the case.")
    new = Case(opened_at=min(each.opened_at for each in leaving), assignee=found.row.assignee)
    inherit_deadline(new, found.row)
    session.add(new)
    session.flush()
    publish(session, CasesOpened([new.id]))
    for alert in leaving:
        alert.case_id = new.id
    publish(session, AlertsMoved({alert.id: (number, new.id) for alert in leaving}))
    add_entry(session, caller, number, "split", reason, {"into": new.id} | _named(leaving))
    add_entry(session, caller, new.id, "split_off", reason, {"from": number} | _named(leaving))
    write_up(session, found.alerts)
    return new.id


def merge(
    session: Session, caller: Caller, number: int, other: int, revision: str, reason: str = ""
) -> None:
    """The other case's alerts come to this one, which keeps its assignee, or else takes theirs."""
    found = find_case(session, number, lock=True)
    if other == number:
        raise InputError("A case cannot be merged with itself.")
    try:
        joining = find_case(session, other, lock=True)
    except NotFoundError as error:
        if isinstance(error, MergedError) and error.into == number:
            raise RepeatedDecisionError(f"Case {other} is already part of this one.") from None
        raise InputError(str(error)) from None
    found.check_revision(revision)
    for each in (found, joining):
        _check_free(caller, each)
    case, old, reason = found.row, joining.row, _optional(reason)
    publish(session, AlertsMoved({alert.id: (other, number) for alert in joining.alerts}))
    add_entry(session, caller, other, "merged", reason, {"into": number} | _named(joining.alerts))
    add_entry(session, caller, number, "merge", reason, {"from": other} | _named(joining.alerts))
    session.execute(update(Alert).filter_by(case_id=other).values(case_id=number))
    session.execute(update(Case).filter_by(merged_into=other).values(merged_into=number))
    hand_over(session, caller, case, case.assignee or old.assignee)
    set_holder(session, case, case.assignee)
    inherit_deadline(case, old)
    case.opened_at = min(case.opened_at, old.opened_at)
    old.merged_into, old.assignee = number, None
    write_up(session, [*found.alerts, *joining.alerts])


def why_fixed(caller: Caller, found: FoundCase) -> ConflictError | None:
    """What keeps the caller from splitting the case, or merging it."""
    case = found.row
    if case.closed_at:
        return ConflictError(f"Case {case.id} is closed. A supervisor can reopen it.")
    if case.report_reference:
        return ConflictError(
            f"Case {case.id} has a report on record, so its accounts stay as they were reported."
        )
    return held_by_another(caller, case.assignee, f"case {case.id}")


def _check_free(caller: Caller, found: FoundCase) -> None:
    if refusal := why_fixed(caller, found):
        raise refusal


def _optional(reason: str) -> str:
    return reason.strip() and checked_reason(reason)


def _named(alerts: list[Alert]) -> dict[str, object]:
    return {"alerts": [each.id for each in alerts], "ids": [each.node_id for each in alerts]}
