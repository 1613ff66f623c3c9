"""Making alerts of a screening's hits: the first as its job ends, and any more in steps after."""

import json
import logging
import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from sinktrace.app.alerts import pending
from sinktrace.app.alerts.citing.citer import Citer
from sinktrace.app.alerts.events import HitsFound
from sinktrace.app.alerts.joins import DECISION_ON_FLAG, LEADING_FLAG
from sinktrace.app.alerts.leading import choose_leading_flags
from sinktrace.app.alerts.opening import new_alerts, nominate, open_alerts, unresolved_alerts
from sinktrace.app.alerts.review.hits import GRAVEST_FIRST
from sinktrace.app.alerts.sight import has_evidence, has_notes
from sinktrace.app.alerts.tables import Alert, Clearance, Flag, Hit, Origin, Urgency, lock_alerts
from sinktrace.app.alerts.withdrawal import remove_alerts
from sinktrace.app.batches.events import BatchDeleted
from sinktrace.app.batches.files.graph import StoredGraph
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.by_source import Source, place_hits
from sinktrace.app.kit.audit.log import SERVICE, record
from sinktrace.app.kit.bulk import among, insert_columns
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import node_key, now
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.files.loose_folders import schedule_removal
from sinktrace.app.kit.files.row_files import RowFile
from sinktrace.app.kit.steps import FIRST_ROWS, write_in_steps
from sinktrace.app.screening.seen import SeenHits
from sinktrace.app.tracing.exposure import screenings_of
from sinktrace.app.tracing.tables import Phase, Screening
from sinktrace.models.graph import Array

Row = dict[str, Any]
_OUTDATED = "outdated"
_log = logging.getLogger(__name__)


def show_screening(context: Context, session: Session, screening_id: str) -> None:
    """In the transaction that ends its job, if that staged one."""
    lock_alerts(session)
    if (row := session.get(Screening, screening_id)) is None:
        return
    row.phase = Phase.OPENING if row.lists else Phase.DONE
    same = select(Screening).where(
        screenings_of(row.ledger_id, row.batch_id), Screening.has_exposure
    )
    for earlier in session.scalars(same.order_by(Screening.started_at)).all()[:-1]:
        earlier.has_exposure = False
        schedule_removal(session, earlier.exposure_key, None)
    details = {"lists": row.lists, "batch": row.batch_id, "ledger": row.ledger_id and row.name}
    record(session, SERVICE, "screening.done", row.id, details)
    _open_some(context, row.id, FIRST_ROWS, session)


def open_the_rest(context: Context, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    waiting = select(Screening.id).filter_by(phase=Phase.OPENING).order_by(Screening.started_at)
    with context.database.read() as session:
        ids = session.scalars(waiting).all()

    def step(screening_id: str, rows: int, session: Session) -> bool:
        return _open_some(context, screening_id, rows, session) and time.monotonic() < deadline

    for each in ids:
        try:
            write_in_steps(context.database, partial(partial, step, each))
        except (FileNotFoundError, pa.ArrowInvalid):
            _log.error("The hits of screening %s are lost, so it is out of date", each)
            with context.database.write() as session:
                own = update(Screening).filter_by(id=each, phase=Phase.OPENING)
                session.execute(own.values(phase=Phase.DONE, signature=_OUTDATED))


def _open_some(context: Context, screening_id: str, count: int, session: Session) -> bool:
    """Says whether more are left."""
    batch_id = session.scalar(select(Screening.batch_id).filter_by(id=screening_id))
    batch = session.get(Batch, batch_id, with_for_update=True) if batch_id else None
    lock_alerts(session)
    row = session.get_one(Screening, screening_id, populate_existing=True)
    if row.phase != Phase.OPENING:
        return False
    file = RowFile(context, row.hits_key)
    total: int = file.metadata().num_rows
    hits = file.table_of(range(row.hits_read, min(row.hits_read + count, total))).to_pylist()
    row.hits += _open(
        context, session, row, batch if batch and not batch.thinned_at else None, hits
    )
    row.hits_read += len(hits)
    if row.hits_read == total:
        row.phase = Phase.DONE
        schedule_removal(session, row.hits_key, None)
    return row.hits_read < total


def _open(
    context: Context, session: Session, row: Screening, batch: Batch | None, hits: list[Row]
) -> int:
    """Gives how many were new."""
    for hit in hits:
        hit["key"] = node_key(hit["id"])
    keys = {hit["key"] for hit in hits}
    pending.make_way(session, keys)
    # Since this one looked, another may have found the same, or have gone with its batch.
    seen = SeenHits(session, keys, Hit.screening_id != row.id)
    for hit in hits:
        parties, transfers = _unseen(seen, hit)
        hit["is_new"] &= bool(parties) or bool(transfers.any())
        hit["is_new"] |= bool(parties) and bool(transfers.all())
    repeats = [] if row.ledger_id else [hit for hit in hits if not hit["is_new"]]
    hits = [hit for hit in hits if hit["is_new"]] + _worth_keeping(session, row, repeats)
    if not hits:
        return 0
    again = among(session, Alert.open_key, {hit["key"] for hit in hits if hit["is_new"]})
    # A new version makes whoever is deciding look at the new hit first.
    session.connection().execute(update(Alert).where(again).values(version=Alert.version + 1))
    numbers = _alerts_for(context, session, batch, hits)
    same = ("kind", "urgency", "fingerprints", "text", "summary")
    each = {name: [hit[name] for hit in hits] for name in same}
    each["alert_id"] = [numbers[hit["key"]] for hit in hits]
    each["node_key"] = [hit["key"] for hit in hits]
    each["parties"] = [json.dumps(hit["parties"]) for hit in hits]
    each["evidence"] = [hit["evidence"] for hit in hits]
    insert_columns(session, Hit, each, {"screening_id": row.id, "found_at": row.started_at})
    _repeat_gravest(session, numbers.values())
    sources = {numbers[hit["key"]]: Source(hit["source"], hit["is_confirmed"]) for hit in hits}
    place_hits(session, sources, row.started_at)
    new = [numbers[hit["key"]] for hit in hits if hit["is_new"]]
    publish(session, HitsFound(row.id, row.batch_id, set(new)))
    return len(new)


def _unseen(seen: SeenHits, hit: Row) -> tuple[set[str], Array]:
    return seen.unseen(
        *(hit[each] for each in ("key", "kind", "urgency", "parties", "fingerprints"))
    )


def _worth_keeping(session: Session, row: Screening, repeats: Sequence[Row]) -> list[Row]:
    """Those under review that would go if another batch were deleted."""
    keys = {hit["key"] for hit in repeats}
    under_review = select(Alert.node_key).where(among(session, Alert.open_key, keys))
    keys = set(session.scalars(under_review.where(Alert.list_hit.is_not(None))))
    as_lasting = (Screening.batch_id == row.batch_id) | Screening.ledger_id.is_not(None)
    others = select(Screening.id).where(as_lasting, Screening.id != row.id)
    seen = SeenHits(session, keys, Hit.screening_id.in_(others))
    found = ((hit, *_unseen(seen, hit)) for hit in repeats if hit["key"] in keys)
    return [hit for hit, parties, transfers in found if parties or transfers.any()]


def _alerts_for(
    context: Context, session: Session, batch: Batch | None, hits: Sequence[Row]
) -> dict[str, int]:
    """Each id's unresolved alert. Where the batch scored the id, that is evidence too."""
    ids = {hit["key"]: hit["id"] for hit in hits}
    ranks = {hit["key"]: hit["rank"] for hit in hits if batch and hit["rank"]}
    if batch and ranks:
        nodes = StoredGraph(context, batch.id).nodes(list(ranks.values()))
        cited = Citer.of_done(context, batch).cite(list(ranks.values()))
        nominees = nominate(context, batch.id, nodes, Origin.WATCHLIST, cited=cited)
        open_alerts(context, session, nominees)
    numbers = unresolved_alerts(session, list(ids))
    bare = {key: node_id for key, node_id in ids.items() if key not in numbers}
    numbers |= new_alerts(context, session, bare, {}, Origin.WATCHLIST, now())
    # The batch had filed these under closed alerts, as the model had nothing new on them.
    is_free = ~exists().where(LEADING_FLAG) & ~exists().where(DECISION_ON_FLAG)
    for key in bare.keys() & ranks.keys():
        assert batch
        own = update(Flag).filter_by(batch_id=batch.id, rank=ranks[key]).where(is_free)
        session.connection().execute(own.values(alert_id=numbers[key], already_decided=False))
        session.connection().execute(choose_leading_flags(Alert.id == numbers[key]))
    return numbers


def _repeat_gravest(session: Session, numbers: Collection[int]) -> None:
    own = select(Hit.text).where(Hit.alert_id == Alert.id).order_by(*GRAVEST_FIRST).limit(1)
    urgency = func.coalesce(
        own.with_only_columns(Hit.urgency).scalar_subquery(), Urgency.USUAL.value
    )
    these, run = (
        update(Alert).where(among(session, Alert.id, numbers)),
        session.connection().execute,
    )
    summary = own.with_only_columns(Hit.summary).scalar_subquery()
    run(these.values(list_hit=own.scalar_subquery(), hit_summary=summary, urgency=urgency))
    until = select(func.max(Clearance.expires_at)).where(
        Clearance.node_key == Alert.node_key,
        Clearance.ended_at.is_(None),
        Alert.urgency < Urgency.LISTED,
    )
    run(these.values(cleared_until=until.correlate(Alert).scalar_subquery()))


def withdraw_hits(session: Session, deleted: BatchDeleted) -> None:
    """Those of a batch of no ledger go with it, unless somebody has written on their alert."""
    lock_alerts(session)
    own = select(Screening).filter_by(batch_id=deleted.batch_id, ledger_id=None)
    run = session.connection().execute
    for row in session.scalars(own.where(Screening.phase != Phase.STAGED)).all():
        row.phase, row.has_exposure, row.name = Phase.DONE, False, "a deleted batch"
        schedule_removal(session, row.folder, None)
        unwritten = exists().where(Alert.id == Hit.alert_id, ~has_notes())
        gone = delete(Hit).filter_by(screening_id=row.id).where(unwritten)
        numbers = set(run(gone.returning(Hit.alert_id)).scalars())
        _repeat_gravest(session, numbers)
        these = among(session, Alert.id, numbers)
        run(update(Alert).where(these).values(version=Alert.version + 1))
        bare = Alert.list_hit.is_(None) & Alert.batch_id.is_(None) & ~has_evidence()
        remove_alerts(session, these & bare)
        if numbers:
            # A ledger with the same transfers has left these out, as they had alerted.
            since = Screening.ledger_id.is_not(None) & (Screening.started_at > row.started_at)
            latest = update(Screening).where(since, Screening.has_exposure)
            run(latest.values(signature=_OUTDATED))
