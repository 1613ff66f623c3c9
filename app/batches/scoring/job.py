"""Scoring a stored batch."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from sinktrace.app.batches.events import BatchDone, BatchEnded, BatchScored, TimeToCatchUp
from sinktrace.app.batches.files.folders import batch_folder, result_folder, workings_folder
from sinktrace.app.batches.files.workings import keeping_workings
from sinktrace.app.batches.scoring.in_ledger import advice_on_mismatch
from sinktrace.app.batches.scoring.previews import previews_on_failure
from sinktrace.app.batches.scoring.reading import prepare_stored_batch
from sinktrace.app.batches.scoring.storing import ResultWriter, result_writer
from sinktrace.app.batches.shards.splitting import (
    MERGING,
    can_merge,
    gather,
    hand_out,
    has_other_workers,
    shards_of,
)
from sinktrace.app.batches.shards.tables import Shard
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.files.loose_folders import remove_folder
from sinktrace.app.kit.jobs.job import Job, Waiting
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.ledgers.adding import add_upload
from sinktrace.app.ledgers.tables import upload_folder
from sinktrace.app.ledgers.turns import give_up_turn, must_give_way, resume_in_turn
from sinktrace.app.registry.service import loaded_bundle
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.ranking import Scores
from sinktrace.models.scoring.stopwatch import Stopwatch

# A worker's other periodic tasks wait for this one.
_CATCH_UP_SECONDS = 3


def _score(context: Context, batch: Batch) -> dict[str, Any] | Waiting:
    with context.database.read() as session:
        children = shards_of(session, batch.id)
    if children:
        return _merge(context, batch, children) if can_merge(children) else Waiting()
    if batch.ledger_id and must_give_way(context, batch.id):
        return Waiting()

    with previews_on_failure(context, batch), advice_on_mismatch(batch):
        prepared = prepare_stored_batch(context, batch)
    reading, watch = prepared.reading, prepared.watch
    # A worker on its own would only hand the shards to itself, the slow way.
    if len(prepared.shards) > 1 and has_other_workers(context):
        begin_stage("sharing out its shards")
        plan = prepared.plan.model_copy(update={"seconds": watch.seconds})
        return Waiting(hand_out(context, batch, reading, prepared.shards, plan))
    with (
        result_writer(context, batch.id, reading) as writer,
        keeping_workings(context, batch.id, prepared.plan, prepared.bundle.manifest.inputs) as keep,
    ):
        scores = prepared.score(writer.begin, keep)
        del prepared, reading  # They hold the features.
        return _store(context, batch, writer, scores, watch)


def _merge(context: Context, batch: Batch, shards: Sequence[Shard]) -> dict[str, Any]:
    begin_stage(MERGING)
    bundle, watch = loaded_bundle(context, batch.bundle_version), Stopwatch()
    reading, scores = gather(context, bundle, shards, watch)
    with result_writer(context, batch.id, reading) as writer:
        return _store(context, batch, writer, scores, watch)


def _store(
    context: Context, batch: Batch, writer: ResultWriter, scores: Scores, watch: Stopwatch
) -> dict[str, Any]:
    begin_stage("storing")
    with watch.stage("storing"):
        writer.finish(scores)
    report = writer.reading.report
    begin_stage("opening alerts")
    context.database.announce(BatchScored(context, batch, scores.summary, report))
    return {
        "summary": scores.summary.model_dump(mode="json") | {"seconds": watch.seconds},
        "read_report": report.model_dump(mode="json"),
    }


def _discard(context: Context, batch_id: str) -> None:
    with context.database.read() as session:
        batch = session.get(Batch, batch_id)
    remove_folder(context, result_folder(batch_id) if batch else batch_folder(batch_id))
    remove_folder(context, workings_folder(batch_id))
    give_up_turn(context, batch_id)
    if batch and batch.ledger_id:
        # Another worker may have given up its turn while its scorer was still storing.
        remove_folder(context, upload_folder(batch.ledger_id, batch_id))


def _finish(context: Context, session: Session, jobs: JobQueue, batch: Batch) -> None:
    if batch.ledger_id:
        add_upload(session, batch.id, (batch.look_back or {})["sha256"])
    publish(session, BatchEnded(batch))
    publish(session, BatchDone(context, jobs, batch))


def _catch_up(context: Context, jobs: JobQueue) -> None:
    resume_in_turn(context, jobs, Batch)
    context.database.announce(TimeToCatchUp(context, _CATCH_UP_SECONDS))


def _failed(session: Session, batch: Batch) -> None:
    # The cause is left out: it may quote the file, which must go when the batch is deleted.
    record(session, batch.submitted_by, "batch.fail", batch.id)
    publish(session, BatchEnded(batch))


SCORE_BATCH = Job(Batch, _score, _discard, _finish, _catch_up, _failed)
