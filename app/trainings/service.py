"""Accepting, finding, cancelling and deleting trainings."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import WhatOccupiesWorkers
from sinktrace.app.batches.files.inputs import StoredInput
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.service import named_ledger
from sinktrace.app.batches.state import waiting_for
from sinktrace.app.batches.upload.receivers import FormFiles, Upload
from sinktrace.app.batches.upload.rows import delete_row, find_row
from sinktrace.app.batches.upload.storing import accept_upload, read_again
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import take_turns
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.jobs.cancelling import cancel_job
from sinktrace.app.kit.jobs.queue import JobQueue, Priority
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.kit.roles import Caller
from sinktrace.app.ledgers.service import added_uploads
from sinktrace.app.rates.events import WhatElsePins
from sinktrace.app.trainings.schemas import TrainingState
from sinktrace.app.trainings.tables import TrainingRun
from sinktrace.models.errors import InputError
from sinktrace.models.mentions import option

TRAINING_FILES = FormFiles(TrainingRun.noun, ("edges", "nodes", "labels", "rates"), False)


def accept_training(
    context: Context,
    jobs: JobQueue,
    caller: Caller,
    upload: Upload | StoredInput,
    idempotency_key: str | None,
) -> TrainingRun:
    return accept_upload(
        context, jobs, caller, upload, idempotency_key, TrainingRun, _admit, Priority.BACKGROUND
    )


def _check_source(session: Session, training: TrainingRun) -> None:
    kinds = {file["kind"] for file in training.inputs}
    if training.ledger is None:
        if not kinds & {"edges", "json"}:
            raise InputError(
                f"The file edges is missing. Send the transfers, or give {option('ledger')} to "
                "learn from a ledger's history."
            )
        return
    if kinds & {"edges", "nodes", "json"}:
        raise InputError(
            f"With {option('ledger')}, a training learns from that ledger's history, and takes no "
            "transfers or nodes. Load them into the ledger first, or name no ledger."
        )
    ledger = named_ledger(session, training.ledger)
    if not added_uploads(session, ledger.id):
        raise InputError(
            f"The ledger {ledger.name} holds no transfers yet. Load its history first."
        )


def _admit(session: Session, training: TrainingRun) -> None:
    _check_source(session, training)
    take_turns(session.connection(), "trainings")
    if other := unfinished_training(session):
        raise ConflictError(
            f"The training {other.id}, which {other.submitted_by} started on {other.name}, is "
            f"{other.status}. Wait for it, or cancel it."
        )


def resubmit_training(
    context: Context,
    jobs: JobQueue,
    caller: Caller,
    training_id: str,
    options: BatchOptions,
    idempotency_key: str | None,
) -> TrainingRun:
    with context.database.read() as session:
        stored = read_again(find_training(session, training_id), options)
    return accept_training(context, jobs, caller, stored, idempotency_key)


def cancel_training(context: Context, actor: str, training_id: str) -> TrainingRun:
    with context.database.write() as session:
        training = find_training(session, training_id, lock=True)
        cancel_job(session, training, actor, "training")
    return training


def delete_training(context: Context, actor: str, training_id: str) -> bool:
    """Its model and its batch stay. False says that the storage still holds some of the files."""
    return delete_row(context, actor, TrainingRun, training_id)


def find_training(session: Session, training_id: str, lock: bool = False) -> TrainingRun:
    return find_row(session, TrainingRun, training_id, lock)


def list_trainings(session: Session, offset: int, limit: int) -> tuple[int, Sequence[TrainingRun]]:
    total = session.execute(select(func.count(TrainingRun.id))).scalar_one()
    newest_first = select(TrainingRun).order_by(TrainingRun.created_at.desc(), TrainingRun.id)
    return total, session.scalars(newest_first.offset(offset).limit(limit)).all()


def unfinished_training(session: Session) -> TrainingRun | None:
    return session.scalar(select(TrainingRun).where(TrainingRun.status.in_(UNFINISHED)).limit(1))


def training_state(session: Session, training: TrainingRun) -> TrainingState:
    state = TrainingState.model_validate(training)
    state.waiting_for = waiting_for(session, training)
    return state


def describe_training(session: Session, asked: WhatOccupiesWorkers) -> str | None:
    running = session.scalar(select(TrainingRun.id).filter_by(status=Status.RUNNING).limit(1))
    return running and asked.occupied_by("A training")


def training_pinning(session: Session, asked: WhatElsePins) -> str | None:
    found = session.scalar(select(TrainingRun.id).filter_by(rates_id=asked.id).limit(1))
    return found and f"the training {found}"
