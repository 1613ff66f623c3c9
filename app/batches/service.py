"""Accepting, finding and cancelling batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import BatchEnded
from sinktrace.app.batches.files.inputs import StoredInput
from sinktrace.app.batches.ledger_place import check_not_held
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.tables import Batch
from sinktrace.app.batches.upload.receivers import Upload
from sinktrace.app.batches.upload.storing import accept_upload, earlier_try, read_again
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError, ForbiddenError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.jobs.queue import JobQueue, check_room
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.ledgers.service import find_ledger
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.ledgers.turns import take_turn
from sinktrace.app.registry.service import live_version
from sinktrace.models.errors import InputError
from sinktrace.models.mentions import option


def check_admission(context: Context, caller: Caller, idempotency_key: str | None) -> None:
    """Refuse, before its body is read, a batch that `accept_batch` would refuse."""
    with context.database.read() as session:
        if earlier_try(session, Batch, caller, idempotency_key) is None:
            _admit(context, session, caller)


def accept_batch(
    context: Context,
    jobs: JobQueue,
    caller: Caller,
    upload: Upload | StoredInput,
    idempotency_key: str | None,
) -> Batch:
    """Store the files, then the batch and its job together. A retry gets the earlier batch."""
    admit = partial(admit_batch, context, caller)
    return accept_upload(context, jobs, caller, upload, idempotency_key, Batch, admit)


def admit_batch(context: Context, caller: Caller, session: Session, batch: Batch) -> None:
    if batch.options.get("window"):
        raise InputError(
            f"Check {option('window')}: it is for a training. A batch has its model's look-back."
        )
    batch.bundle_version = _admit(context, session, caller)
    if name := batch.options.get("ledger"):
        ledger = named_ledger(session, name)
        batch.ledger_id = ledger.id
        take_turn(session, ledger, batch, batch.name, caller.name)


def named_ledger(session: Session, name: str) -> Ledger:
    """The one that an upload's option names."""
    try:
        return find_ledger(session, name)
    except NotFoundError as error:
        raise InputError(f"Check {option('ledger')}: {error}") from None


def resubmit_batch(
    context: Context,
    jobs: JobQueue,
    caller: Caller,
    batch_id: str,
    options: BatchOptions,
    idempotency_key: str | None,
) -> Batch:
    """A new batch, as alerts and the audit log may already refer to this one as it is."""
    with context.database.read() as session:
        batch = find_batch(session, caller, batch_id)
        check_not_held(session, batch, options.ledger)
    check_admission(context, caller, idempotency_key)
    return accept_batch(context, jobs, caller, read_again(batch, options), idempotency_key)


def find_batch(session: Session, caller: Caller, batch_id: str, *, lock: bool = False) -> Batch:
    query = select(Batch).where(Batch.id == batch_id, _visible_to(caller))
    batch = session.scalar(query.with_for_update() if lock else query)
    if batch is None:
        raise NotFoundError(f"There is no batch {batch_id!r}.")
    return batch


def find_identical(session: Session, caller: Caller, batch: Batch) -> Batch | None:
    """The latest earlier batch of the same input that the caller may see, a scored one first."""
    earlier = (Batch.input_hash == batch.input_hash) & (Batch.created_at < batch.created_at)
    order = (Batch.status == Status.DONE).desc(), Batch.created_at.desc()
    return session.scalar(
        select(Batch).where(earlier, _visible_to(caller)).order_by(*order).limit(1)
    )


def batch_of_job(context: Context, batch_id: str) -> Batch:
    """For work on a batch that may have been deleted since the work was queued."""
    with context.database.read() as session:
        batch = session.get(Batch, batch_id)
    if batch is None:
        raise NotFoundError("The batch has been deleted.")
    return batch


def find_done_batch(session: Session, caller: Caller, batch_id: str) -> Batch:
    batch = find_batch(session, caller, batch_id)
    if batch.status in UNFINISHED:
        raise ConflictError(f"The batch is {batch.status}. Ask again when it is done.")
    if batch.status == Status.CANCELLED:
        raise ConflictError("The batch was cancelled, so it has no results.")
    if batch.status == Status.FAILED:
        raise ConflictError(f"The batch failed, so it has no results. {batch.error}")
    return batch


@dataclass(frozen=True)
class BatchFilter:
    status: Status | None = None
    ledger: str | None = None
    # Only the caller's own batches are found by this, as a key means nothing to another caller.
    idempotency_key_prefix: str | None = None


def list_batches(
    session: Session, caller: Caller, wanted: BatchFilter, offset: int, limit: int
) -> tuple[int, Sequence[Batch]]:
    """How many there are, and one page of them, newest first."""
    chosen = _visible_to(caller)
    if wanted.status:
        chosen &= Batch.status == wanted.status
    if wanted.ledger:
        chosen &= Batch.ledger_id == find_ledger(session, wanted.ledger).id
    if prefix := wanted.idempotency_key_prefix:
        start = func.substr(Batch.idempotency_key, 1, len(prefix), type_=Batch.idempotency_key.type)
        chosen &= (Batch.owner == caller.id) & (start == prefix)
    total = session.execute(select(func.count(Batch.id)).where(chosen)).scalar_one()
    newest_first = select(Batch).where(chosen).order_by(Batch.created_at.desc(), Batch.id)
    return total, session.scalars(newest_first.offset(offset).limit(limit)).all()


def cancel_batch(context: Context, caller: Caller, batch_id: str) -> Batch:
    """The worker watches the row of the batch that it is scoring, and kills its scorer."""
    with context.database.write() as session:
        batch = find_batch(session, caller, batch_id, lock=True)
        if batch.owner != caller.id and not caller.may(Permission.CANCEL_OTHERS_BATCHES):
            raise ForbiddenError(f"The role {caller.role} may cancel only its own batches.")
        if batch.status in UNFINISHED:
            batch.end(Status.CANCELLED)
            record(session, caller.name, "batch.cancel", batch.id)
            publish(session, BatchEnded(batch))
        elif batch.status != Status.CANCELLED:
            raise ConflictError(f"The batch is already {batch.status}, so it cannot be cancelled.")
    return batch


def _visible_to(caller: Caller) -> ColumnElement[bool]:
    return true() if caller.may(Permission.READ_OTHERS_BATCHES) else Batch.owner == caller.id


def _admit(context: Context, session: Session, caller: Caller) -> str:
    """The version of the bundle that a batch accepted now is pinned to."""
    version = live_version(session)
    if version is None:
        raise ConflictError(
            "No model is live, so nothing can be scored. An admin trains one from an upload on the "
            "models page, or adds one with `sinktrace models add DIR` and makes it live with "
            "`sinktrace models promote VERSION`."
        )
    check_room(session, Batch, caller.id, context.settings.max_waiting_batches)
    return version
