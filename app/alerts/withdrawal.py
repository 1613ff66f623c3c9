"""What rests on a batch, and what becomes of its alerts when it is deleted."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from sinktrace.app.alerts.events import AlertsRemoved
from sinktrace.app.alerts.leading import choose_leading_flags, flagged_at_ranks
from sinktrace.app.alerts.sight import has_evidence, has_notes
from sinktrace.app.alerts.tables import Alert, Decision, Flag, Hit, lock_alerts
from sinktrace.app.batches.events import (
    DeletionEffect,
    IsBatchDecided,
    WhatWouldDeletionDo,
)
from sinktrace.app.kit.bulk import among
from sinktrace.app.kit.events import publish
from sinktrace.app.tracing.tables import Screening


def has_decisions(session: Session, asked: IsBatchDecided) -> bool:
    """Whether any decision, an escalation included, was made on the batch's evidence."""
    if session.connection().get_execution_options().get("writes"):
        lock_alerts(session)
    decided = select(Decision.id).filter_by(batch_id=asked.batch_id)
    return session.scalar(decided.limit(1)) is not None


def foresee_deletion(session: Session, asked: WhatWouldDeletionDo) -> DeletionEffect:
    batch_id, count = asked.batch_id, func.count()
    counts = select(count, count.filter(_goes_with(batch_id)), count.filter(has_evidence(batch_id)))
    flagged, removed, falling_back = session.execute(counts.where(_flagged_by(batch_id))).one()
    decisions = select(func.count(Decision.id)).filter_by(batch_id=batch_id)
    return DeletionEffect(
        decisions=session.execute(decisions).scalar_one(),
        removed=removed,
        falling_back=falling_back,
        left_bare=flagged - removed - falling_back,
    )


def withdraw_flags(session: Session, batch_id: str, ranks: Sequence[int]) -> None:
    """Withdraw a batch's flags, and the alerts that only it raised. The rest fall back on others.

    A flag that a decision was made on, or a case filed on, stays as the record. So does an alert's
    last flag, if somebody has commented.
    """
    connection, flagged = session.connection(), flagged_at_ranks(session, batch_id, ranks)
    remove_alerts(session, flagged & _goes_with(batch_id))
    led = choose_leading_flags(flagged & (Alert.batch_id == batch_id))
    connection.execute(led.values(version=Alert.version + 1))
    leads = exists().where(Alert.id == Flag.alert_id, Alert.batch_id == batch_id)
    decided = exists().where(Decision.alert_id == Flag.alert_id, Decision.batch_id == batch_id)
    own = delete(Flag).where(Flag.batch_id == batch_id, among(session, Flag.rank, ranks))
    connection.execute(own.where(~leads, ~decided, ~Flag.filed))


def remove_alerts(session: Session, which: ColumnElement[bool]) -> None:
    removal = delete(Alert).where(which).returning(Alert.id, Alert.case_id)
    if cases := dict(session.connection().execute(removal).all()):
        publish(session, AlertsRemoved(cases))


def _flagged_by(batch_id: str) -> ColumnElement[bool]:
    own = aliased(Flag)
    return Alert.id.in_(select(own.alert_id).where(own.batch_id == batch_id))


def _goes_with(batch_id: str) -> ColumnElement[bool]:
    return ~has_evidence(batch_id) & ~has_notes() & ~_has_other_hits(batch_id)


def _has_other_hits(batch_id: str) -> ColumnElement[bool]:
    """A ledger's hits outlast the batch that brought them, as its transfers do."""
    own = select(Screening.id).filter_by(batch_id=batch_id, ledger_id=None)
    return exists().where(Hit.alert_id == Alert.id, Hit.screening_id.not_in(own))
