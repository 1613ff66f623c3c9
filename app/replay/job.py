"""Scoring a batch's stored input again with its own bundle, and comparing with what was stored."""

from typing import Any

import pyarrow as pa
from sqlalchemy.orm import Session

from sinktrace.app.batches.events import WhichListsScreened
from sinktrace.app.batches.files.folders import current_folder
from sinktrace.app.batches.files.inputs import check_input
from sinktrace.app.batches.files.scored_graph import DamagedResultsError
from sinktrace.app.batches.files.store import SCORES, ResultStore
from sinktrace.app.batches.scoring.as_scored import StoredReading
from sinktrace.app.batches.scoring.reading import prepare_stored_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError, NotFoundError, cause_of
from sinktrace.app.kit.events import ask
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.files import DamagedLedgerError
from sinktrace.app.replay.comparing import COMPARED, compare_results
from sinktrace.app.replay.schemas import ReplayResult
from sinktrace.app.replay.tables import Replay
from sinktrace.models.errors import InputError
from sinktrace.models.progress import begin_stage

_ACTION = "batch.replay"


def replay_here(context: Context, actor: str, batch_id: str) -> ReplayResult:
    """In this process. Its result, or its failure, goes into the audit log."""
    batch = _done_batch(context, batch_id)
    try:
        result = _replay(context, batch)
    except Exception as error:
        with context.database.write() as session:
            _record_failure(session, actor, batch_id, cause_of(error))
        raise
    with context.database.write() as session:
        record(session, actor, _ACTION, batch_id, result.model_dump())
    return result


def _done_batch(context: Context, batch_id: str) -> Batch:
    with context.database.read() as session:
        batch = session.get(Batch, batch_id)
    if batch is None:
        raise NotFoundError(f"There is no batch {batch_id!r}.")
    if batch.status != Status.DONE:
        raise ConflictError(f"The batch is {batch.status}, so it has no scores to compare with.")
    return batch


def _replay(context: Context, batch: Batch) -> ReplayResult:
    begin_stage("checking the stored files")
    store = ResultStore(context, batch.id, current_folder(batch))
    try:
        check_input(context, batch)
        stored = store.rows(SCORES).held(COMPARED)
    except InputError as error:
        return ReplayResult(differences=[str(error)])
    except (FileNotFoundError, pa.ArrowException):
        return ReplayResult(differences=["The stored scores are missing or damaged."])
    try:
        prepared = prepare_stored_batch(context, batch)
    except (DamagedResultsError, DamagedLedgerError) as error:
        return ReplayResult(differences=[str(error)])
    again = prepared.score()
    begin_stage("comparing")
    result = compare_results(store, batch, stored, prepared.reading.graph, again)
    if isinstance(prepared.reading, StoredReading):
        result.note = (
            f"An earlier release read this batch, and its upload {prepared.reading.why}. So the "
            "replay scored the transfers that were stored at the time."
        )
    del prepared, again
    return _with_screening(context, batch, result)


def _with_screening(context: Context, batch: Batch, result: ReplayResult) -> ReplayResult:
    from sinktrace.app.tracing.replaying import replay_screening

    with context.database.read() as session:
        if not any(ask(session, WhichListsScreened(batch.id))):
            return result
    begin_stage("screening")
    differences, note = replay_screening(context, batch)
    result.differences += differences
    result.note = f"{result.note or ''} {note}".strip() or None
    return result


def _work(context: Context, replay: Replay) -> dict[str, Any]:
    result = _replay(context, _done_batch(context, replay.batch_id))
    return {"result": result.model_dump(mode="json")}


def _finish(context: Context, session: Session, jobs: JobQueue, replay: Replay) -> None:
    record(session, replay.requested_by, _ACTION, replay.batch_id, replay.result)


def _failed(session: Session, replay: Replay) -> None:
    _record_failure(session, replay.requested_by, replay.batch_id, replay.error)


def _record_failure(session: Session, actor: str, batch_id: str, cause: str | None) -> None:
    record(session, actor, _ACTION, batch_id, {"matches": False, "error": cause})


REPLAY_BATCH = Job(Replay, _work, finish=_finish, failed=_failed)
