"""The events that follow from what the features below publish. A cause precedes its effects."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.alerts.events import AlertsDecided, HitsFound
from sinktrace.app.alerts.tables import Alert
from sinktrace.app.batches.events import BatchDeleted, BatchEnded
from sinktrace.app.cases.events import CaseChanged
from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.sight import columns, show
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.kit.bulk import among
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.registry.events import ModelPromoted

# That a report was filed is left out: the law limits who may learn of it.
_CASE_ENTRIES = {
    "close": EventType.CASE_CLOSED,
    "reopen": EventType.CASE_REOPENED,
    "split": EventType.CASE_SPLIT,
    "merged": EventType.CASE_MERGED,
}


def batch_ended(session: Session, ended: BatchEnded) -> None:
    batch = ended.batch
    ledger = session.scalar(select(Ledger.name).filter_by(id=batch.ledger_id))
    fields = {"batch_id": batch.id, "ledger": ledger}
    append(session, Events(EventType(f"batch.{batch.status}"), fields))
    if batch.status == Status.DONE:
        append(session, show)


def batch_deleted(session: Session, deleted: BatchDeleted) -> None:
    append(session, Events(EventType.BATCH_DELETED, {"batch_id": deleted.batch_id}))


def hits_found(session: Session, found: HitsFound) -> None:
    def hits(session: Session) -> Iterator[Events]:
        alerts = select(Alert.id.label("alert"), Alert.case_id.label("case")).order_by(Alert.id)
        each = columns(session, alerts.where(among(session, Alert.id, found.alerts)))
        same = {"screening_id": found.screening_id, "batch_id": found.batch_id}
        yield Events(EventType.WATCHLIST_HIT, same, each)

    append(session, show)
    append(session, hits)


def alerts_decided(session: Session, decided: AlertsDecided) -> None:
    first, numbers = decided.alerts[0], sorted(alert.id for alert in decided.alerts)
    step = {"case": first.case_id, "action": decided.action}
    each = {"alert": numbers}
    append(session, Events(EventType.ALERT_DECIDED, step | {"status": first.status}, each))
    append(session, Events(EventType.CASE_DECIDED, step))


def case_changed(session: Session, changed: CaseChanged) -> None:
    if kind := _CASE_ENTRIES.get(changed.kind):
        fields = {"case": changed.number}
        if into := changed.details.get("into"):
            fields["into"] = into
        append(session, Events(kind, fields))


def model_promoted(session: Session, promoted: ModelPromoted) -> None:
    fields = {"model": promoted.version, "replaces": promoted.replaces}
    append(session, Events(EventType.MODEL_PROMOTED, fields | {"rollback": promoted.is_rollback}))
