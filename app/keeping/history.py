"""Dropping a ledger's transfers that no model or list looks back to, and no stored batch needs."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.files.loose_folders import remove_folder, schedule_removal
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.contents import shape_of
from sinktrace.app.ledgers.files import ROW_COLUMNS, LedgerFiles, hash_of
from sinktrace.app.ledgers.reading import with_part_replaced
from sinktrace.app.ledgers.schemas import LookBack
from sinktrace.app.ledgers.tables import Ledger, LedgerUpload, UploadStatus, lock_ledger
from sinktrace.app.registry.tables import StoredBundle
from sinktrace.app.tracing.marks import lists_in_force
from sinktrace.app.tracing.sources import trace_days
from sinktrace.ingest.ledger.sifting import Sifted
from sinktrace.models.manifest import Manifest
from sinktrace.models.scoring.look_back import fits_time_unit

_EXAMPLES = ("held_by_details_examples", "reused_reference_examples")


@dataclass(frozen=True)
class PrunedUpload:
    """It loses its transfers from before the day `before`, or all of them if that is None."""

    ledger: str
    number: int
    transfers: int
    before: str | None
    files_remain: bool = False


@dataclass(frozen=True)
class BusyLedger:
    """An upload is being added or withdrawn, so the rest is left for the next time."""

    ledger: str


@dataclass(frozen=True)
class _Cut:
    upload: LedgerUpload
    first_kept_day: int
    is_whole: bool

    @property
    def transfers(self) -> int:
        days = (self.upload.days or {}).items()
        return sum(count for day, count in days if int(day) < self.first_kept_day)


def prune_history(
    context: Context, days: int, dry_run: bool = False, deleted: Collection[str] = ()
) -> Iterator[PrunedUpload | BusyLedger]:
    """`deleted` are the batches that a dry run takes to be gone."""
    with context.database.read() as session:
        ledgers = session.scalars(select(Ledger).order_by(Ledger.name)).all()
    for ledger in ledgers:
        with context.database.read() as session:
            uploads, pins = _uploads(session, ledger.id), _pins(session, ledger.id)
            pins = {batch: pin for batch, pin in pins.items() if batch not in deleted}
            spans = _look_back_lengths(session, ledger)
            if ledger.time_unit == "seconds" and lists_in_force(context):
                spans.append(timedelta(trace_days(context, ledger)).total_seconds())
        seen = _settled(uploads)
        if seen is None:
            yield BusyLedger(ledger.name)
            continue
        for cut in _cuts(ledger, uploads, pins.values(), spans, days):
            calendar, transfers = shape_of(cut.upload).calendar, cut.transfers
            left = [] if dry_run else _apply(context, ledger, cut, seen)
            if left is None:
                yield BusyLedger(ledger.name)
                break
            gone = [remove_folder(context, key) for key in left]
            before = None if cut.is_whole else calendar.name(cut.first_kept_day)
            yield PrunedUpload(ledger.name, cut.upload.number, transfers, before, not all(gone))


def files_in_use(session: Session, ledger_id: str) -> set[str]:
    """By name: those of its uploads, and those that its batches pin."""
    names: set[str | None] = set()
    for upload in _uploads(session, ledger_id):
        if upload.status != UploadStatus.WAITING:
            names |= {upload.part, upload.repeats, upload.nodes, *(upload.node_layers or ())}
    for pin in _pins(session, ledger_id).values():
        names |= {*pin.parts, *pin.nodes}
    return {name for name in names if name}


def _uploads(session: Session, ledger_id: str) -> Sequence[LedgerUpload]:
    own = select(LedgerUpload).filter_by(ledger_id=ledger_id)
    return session.scalars(own.order_by(LedgerUpload.number)).all()


def _pins(session: Session, ledger_id: str) -> dict[str, LookBack]:
    done = select(Batch.id, Batch.look_back).filter_by(ledger_id=ledger_id, status=Status.DONE)
    return {batch: LookBack.model_validate(pin) for batch, pin in session.execute(done)}


def _settled(uploads: Sequence[LedgerUpload]) -> list[tuple[int, str]] | None:
    """What must stay the same while a ledger is pruned. None while an upload waits."""
    if any(each.status == UploadStatus.WAITING for each in uploads):
        return None
    return [(each.number, each.status) for each in uploads]


def _look_back_lengths(session: Session, ledger: Ledger) -> list[float]:
    """Of every stored model, as any can be promoted."""
    models = map(Manifest.model_validate, session.scalars(select(StoredBundle.manifest)))
    fitting = (each.inputs for each in models if fits_time_unit(each.inputs, ledger.time_unit))
    return [each.span for each in fitting if each.span]


def _cuts(
    ledger: Ledger,
    uploads: Sequence[LedgerUpload],
    pins: Collection[LookBack],
    spans: Sequence[float],
    days: int,
) -> Iterator[_Cut]:
    ends = [u.last_time for u in uploads if u.status == UploadStatus.ADDED and u.part]
    end = max((each for each in ends if each is not None), default=-math.inf)
    if ledger.time_unit == "seconds":
        # An upload with a date far ahead must not make all the others old.
        end = min(end, now().timestamp())
    horizon = end - max([days * (ledger.day_length or timedelta(1).total_seconds()), *spans])
    pinned_from: dict[int, float] = {}
    for pin in pins:
        for number in pin.uploads:
            pinned_from[number] = min(pinned_from.get(number, math.inf), pin.after)
    for upload in uploads:
        if not (held := sorted(map(int, upload.days or ()))):
            continue
        limit = min(horizon, pinned_from.get(upload.number, math.inf))
        first_kept = shape_of(upload).calendar.day_of(limit) if math.isfinite(limit) else held[0]
        is_long_withdrawn = upload.withdrawn_at and upload.withdrawn_at < now() - timedelta(days)
        if upload.number not in pinned_from and (held[-1] < first_kept or is_long_withdrawn):
            yield _Cut(upload, held[-1] + 1, True)
        elif upload.status == UploadStatus.ADDED and held[0] < first_kept <= held[-1]:
            yield _Cut(upload, first_kept, False)


def _apply(
    context: Context, ledger: Ledger, cut: _Cut, seen: list[tuple[int, str]]
) -> list[str] | None:
    """Gives the keys to remove, or None if the ledger has changed since the cut was chosen."""
    files, upload, shape = LedgerFiles(context, ledger.id), cut.upload, shape_of(cut.upload)
    old, start = str(upload.part), shape.calendar.start(cut.first_kept_day)
    details = {"upload": upload.number, "transfers": cut.transfers, "was": hash_of(old)}
    if cut.is_whole:
        upload.part, upload.repeats, upload.days = None, None, {}
    else:
        later = np.array([[math.nextafter(start, -math.inf), math.inf]])
        part = files.rows(old, later)
        repeats = files.rows(upload.repeats, later) if upload.repeats else part.slice(0, 0)
        files.store_rows(upload, Sifted(part, repeats), shape)
    stored = context.storage.list_keys(upload.folder)
    with context.database.write() as session:
        lock_ledger(session, ledger.id)
        row = session.get_one(LedgerUpload, upload.id)
        if _settled(_uploads(session, ledger.id)) != seen or row.part != old:
            return None
        for column in ROW_COLUMNS:
            setattr(row, column, getattr(upload, column))
        row.pruned_before = start
        # They are whole transfers.
        row.report = row.report and row.report | {name: [] for name in _EXAMPLES}
        details |= {"before": shape.calendar.name(cut.first_kept_day)}
        if upload.part:
            details |= {"now": hash_of(upload.part)}
            details |= {"look_backs": _pin_instead(session, ledger.id, old, upload.part)}
        record(session, COMMAND_LINE, "ledger.prune", ledger.name, details)
        # What is worked out from a part is stored beside it, under the same hash.
        used = {_stem(files.key(name)) for name in files_in_use(session, ledger.id)}
        unused = [key for key in stored if _stem(key) not in used]
        for key in unused:
            schedule_removal(session, key, None)
    return unused


def _pin_instead(session: Session, ledger_id: str, old: str, new: str) -> dict[str, str]:
    """The shorter part has all that these batches were scored on. Gives their new hashes."""
    hashes = {}
    for batch_id, pin in _pins(session, ledger_id).items():
        if old in pin.parts and (batch := session.get(Batch, batch_id)):
            renewed = with_part_replaced(pin, old, new)
            batch.look_back, hashes[batch_id] = renewed.model_dump(), renewed.sha256
    return hashes


def _stem(key: str) -> str:
    return key.partition(".")[0]
