"""Which entries a search finds."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import Mapped, Session, aliased

from sinktrace.app.access.credentials import folded
from sinktrace.app.access.keys import actors_of
from sinktrace.app.audit.events import WhichAlertsHasAccount, WhichCasesHasAccount
from sinktrace.app.kit.audit.index import ACCOUNT, subject_kind, term_value
from sinktrace.app.kit.audit.tables import AuditEntry, AuditTerm
from sinktrace.app.kit.audit.views import VIEW
from sinktrace.app.kit.database import escape, unescape
from sinktrace.app.kit.events import ask
from sinktrace.ingest.values.ids import normalise_id
from sinktrace.models.errors import InputError

_TIME = "a date, or an ISO 8601 time. It is in UTC unless it has an offset"


class EntryFilter(BaseModel):
    # A pasted name often brings a space, and would then find nothing.
    model_config = ConfigDict(str_strip_whitespace=True)

    actor: str = Field("", description="What this person did, signed in or with any of their keys.")
    action: str = Field("", description="Only this action, as batch.upload.")
    subject: str = Field(
        "",
        description="What was done to this, or names it: a batch's id, a model's version, a "
        "person, or a kind and an id, as `case:7` or `clearance:7`. A bare number is an alert's.",
    )
    account: str = Field("", description="The views, alerts, cases and clearances of this id.")
    views: Literal["", "without", "only"] = Field(
        "", description="Leaves out the entries of who viewed what, or all the others."
    )
    since: str = Field("", description=f"From this moment on: {_TIME}.")
    until: str = Field("", description=f"Up to this moment, or to the end of this day: {_TIME}.")

    def given(self) -> dict[str, str]:
        return self.model_dump(include=set(EntryFilter.model_fields), exclude_defaults=True)


def matching(session: Session, wanted: EntryFilter) -> Select[int]:
    """The numbers of the entries that meet every part of the filter."""
    query = select(AuditEntry.number)
    if wanted.actor:
        query = query.where(AuditEntry.actor.in_(map(escape, actors_of(session, wanted.actor))))
    if wanted.action:
        query = query.where(AuditEntry.action == escape(wanted.action))
    if wanted.views:
        is_view = AuditEntry.action.endswith(VIEW)
        query = query.where(is_view if wanted.views == "only" else ~is_view)
    if wanted.subject:
        query = query.where(_indexed(_about_subject(escape(wanted.subject), wanted.action)))
    if wanted.account:
        query = query.where(_about_account(session, normalise_id(wanted.account)))
    if wanted.since or wanted.until:
        since = _moment("since", wanted.since or "0001-01-01", time.min)
        until = _moment("until", wanted.until or "9999-12-31", time.max)
        if since > until:
            raise InputError("until lies before since, so no entry could be found.")
        period = AuditEntry.at.between(since, until)
        # As a range of numbers, the period also narrows the other indexes. Clocks can go back, so
        # the times are still compared.
        ends = select(func.min(AuditEntry.number), func.max(AuditEntry.number)).where(period)
        first, last = session.execute(ends).one()
        query = query.where(period, AuditEntry.number.between(first or 0, last or 0))
    return query


def _indexed(term: ColumnElement[bool]) -> ColumnElement[bool]:
    return AuditEntry.number.in_(select(AuditTerm.number).where(term))


def _term(kind: str, *names: str) -> ColumnElement[bool]:
    return (AuditTerm.kind == kind) & AuditTerm.value.in_(term_value(kind, name) for name in names)


def _of_entry(fits: Callable[[Mapped[str]], ColumnElement[bool]]) -> ColumnElement[bool]:
    """Whether the action of a term's entry fits."""
    entry = aliased(AuditEntry)
    return exists().where(entry.number == AuditTerm.number, fits(entry.action))


def _about_subject(subject: str, action: str) -> ColumnElement[bool]:
    bare = AuditTerm.value == subject
    bare &= AuditTerm.kind.not_in(sorted({"case", "clearance"} - {subject_kind(action)}))
    if not subject.isdecimal() or subject_kind(action) == ACCOUNT:
        viewed = _of_entry(lambda action: action == ACCOUNT + VIEW)
        bare |= _term(ACCOUNT, normalise_id(unescape(subject))) & viewed
    kind, _, name = subject.partition(":")
    if not name:
        return bare | _term("person", folded(subject))
    if kind == ACCOUNT:
        name = normalise_id(unescape(name))
    return bare | _term(kind, folded(name) if kind == "person" else name)


def _about_account(session: Session, node_id: str) -> ColumnElement[bool]:
    [alerts] = ask(session, WhichAlertsHasAccount(node_id))
    [cases] = ask(session, WhichCasesHasAccount(node_id))
    # Decisions on a case's other accounts name it too, and are none of this one's.
    # A case's view names the accounts that it showed.
    of_case = _of_entry(lambda action: action.startswith("case.") & ~action.endswith(VIEW))
    own = _term(ACCOUNT, node_id) | _term("alert", *map(str, alerts))
    return _indexed(own | (_term("case", *map(str, cases)) & of_case))


def _moment(name: str, typed: str, time_of_day: time) -> datetime:
    try:
        if len(typed) <= len("2026-03-31"):
            return datetime.combine(date.fromisoformat(typed), time_of_day, UTC)
        moment = datetime.fromisoformat(typed)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"{name}: give a date, as 2026-03-31, or a time, as 2026-03-31T09:30:00Z."
        ) from None
