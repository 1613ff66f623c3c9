"""All that is on record about an alert and its id."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.alerts.joins import EXPLANATION_OF_FLAG, LEADING_FLAG
from sinktrace.app.alerts.opening import Node, nominate, open_alerts
from sinktrace.app.alerts.review.clearances import clearances_of, described
from sinktrace.app.alerts.review.decisions import find_alert
from sinktrace.app.alerts.review.hits import hits_of
from sinktrace.app.alerts.review.revisions import revision_of
from sinktrace.app.alerts.schemas import (
    AlertDetail,
    AlertState,
    EarlierAlert,
    FlagState,
    HistoryEntry,
)
from sinktrace.app.alerts.sight import alert_in_sight, flag_in_sight
from sinktrace.app.alerts.sources import ledger_sources
from sinktrace.app.alerts.tables import Alert, Comment, Decision, Flag, Origin
from sinktrace.app.audit.events import WhichAlertsHasAccount
from sinktrace.app.batches.schemas import ScoredNode
from sinktrace.app.batches.service import find_batch
from sinktrace.app.batches.tables import Batch, batch_name
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import node_key
from sinktrace.app.kit.roles import Caller


def read_alert(session: Session, number: int) -> AlertDetail:
    alert = find_alert(session, number)
    query = select(Flag, Explanation.result).outerjoin(Explanation, EXPLANATION_OF_FLAG)
    query = query.join(Alert, Alert.id == Flag.alert_id).where(Alert.id == number, flag_in_sight())
    query = query.order_by(Flag.flagged_at.desc())
    found = session.execute(query).all()
    sources = ledger_sources(session, [flag.batch_id for flag, _ in found])
    flags = [
        FlagState(
            batch_id=flag.batch_id,
            origin=flag.origin,
            flagged_at=flag.flagged_at,
            already_decided=flag.already_decided,
            ledger=source.name if (source := sources.get(flag.batch_id)) else None,
            effect=flag.effect,
            withdrawn_uploads=source.withdrawn if source else [],
            node=ScoredNode.model_validate(flag.node | (explained or {})),
        )
        for flag, explained in found
    ]
    leads = [flag for flag in flags if flag.batch_id == alert.batch_id]
    leading = next(iter(leads or flags), None)
    node = leading.node.model_dump() if leading else {}
    return AlertDetail(
        **AlertState.of(alert, node, alert).model_dump(exclude={"effect"}),
        effect=leading.effect if leading else None,
        hits=hits_of(session, number),
        revision=revision_of(session, alert),
        flags=flags,
        withdrawn_uploads=leading.withdrawn_uploads if leading else [],
        history=histories_of(session, [number])[number],
        other_alerts=[each for each in alerts_of(session, alert.node_id) if each.number != number],
        clearances=described(session, clearances_of(session, alert.node_key)),
    )


def show_alert(session: Session, shown: ShownData, number: int) -> AlertDetail:
    alert = read_alert(session, number)
    shown.alert(alert.number, alert.id, alert.case)
    return alert


def alerts_of(session: Session, node_id: str) -> list[EarlierAlert]:
    """Every alert that an id has had, newest first."""
    query = select(Alert, Flag.node).where(Alert.node_key == node_key(node_id), alert_in_sight())
    query = query.outerjoin(Flag, LEADING_FLAG)
    found = session.execute(query.order_by(Alert.id.desc())).all()
    histories = histories_of(session, [alert.id for alert, _ in found])
    return [
        EarlierAlert(
            **AlertState.of(alert, node or {}, alert).model_dump(), history=histories[alert.id]
        )
        for alert, node in found
    ]


def make_alert(context: Context, caller: Caller, batch_id: str, node: Node) -> int:
    """Put any node of a done batch up for review, unless that batch already has."""
    origin = Origin.OVERFLOW if node["overflow"] else Origin.SEARCH
    nominees = nominate(context, batch_id, [node], origin)
    with context.database.write() as session:
        batch = find_batch(session, caller, batch_id, lock=True)
        if flag := session.get(Flag, (batch.id, node["rank"])):
            return flag.alert_id
        open_alerts(context, session, nominees)
        number = session.get_one(Flag, (batch.id, node["rank"])).alert_id
        details = {"id": node["id"], "batch": batch.id, "origin": origin}
        record(session, caller.name, "alert.open", str(number), details)
    return number


def histories_of(session: Session, numbers: Sequence[int]) -> dict[int, list[HistoryEntry]]:
    decisions = session.scalars(select(Decision).where(Decision.alert_id.in_(numbers))).all()
    comments = session.scalars(select(Comment).where(Comment.alert_id.in_(numbers)))
    stored = select(Batch.id, Batch.inputs).where(Batch.id.in_({d.batch_id for d in decisions}))
    names = {batch_id: batch_name(inputs) for batch_id, inputs in session.execute(stored)}
    notes: list[Comment | Decision] = [*comments, *decisions]
    histories = defaultdict(list)
    for note in sorted(notes, key=lambda note: (note.made_at, note.id)):
        kind, batch_id = (
            (note.action, note.batch_id) if isinstance(note, Decision) else ("comment", None)
        )
        entry = HistoryEntry(
            kind=kind,
            author=note.author,
            made_at=note.made_at,
            text=note.text,
            disposition=note.disposition if isinstance(note, Decision) else None,
            batch_id=batch_id or None,
            batch_name=names.get(batch_id or ""),
        )
        histories[note.alert_id].append(entry)
    return histories


def alert_numbers(session: Session, asked: WhichAlertsHasAccount) -> list[int]:
    return list(session.scalars(select(Alert.id).filter_by(node_key=node_key(asked.node_id))))
