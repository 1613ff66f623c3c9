"""Scoring one shard, and waking its batch when the last is finished."""

from functools import partial
from typing import Any

from sqlalchemy import delete, select

from sinktrace.app.batches.files.folders import workings_folder
from sinktrace.app.batches.files.workings import keeping_workings
from sinktrace.app.batches.service import batch_of_job
from sinktrace.app.batches.shards.files import SCORE_FILES, ShardFiles
from sinktrace.app.batches.shards.splitting import MERGING, can_merge, shards_of
from sinktrace.app.batches.shards.tables import Shard
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.files.loose_folders import remove_folder
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.registry.service import loaded_bundle
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.ranking import ScoreSummary
from sinktrace.models.scoring.stopwatch import Stopwatch


def _score(context: Context, shard: Shard) -> dict[str, Any]:
    from sinktrace.models.scoring.scores import score_shard

    batch = batch_of_job(context, shard.batch_id)
    files, watch = ShardFiles(context, batch.id), Stopwatch()
    model = loaded_bundle(context, batch.bundle_version).model
    plan = ScoreSummary.model_validate_json(files.text("plan"))
    begin_stage("scoring")
    with keeping_workings(context, batch.id, plan, model.spec.inputs) as keep:
        graph, own = files.graph(f"{shard.number}-graph"), keep and partial(keep, shard.number)
        scored = score_shard(model, graph, plan, watch, on_workings=own)
    for field, name in SCORE_FILES.items():
        files.put_table(f"{shard.number}-{name}", getattr(scored, field))
    if scored.transfer_scores is not None:
        files.put_array(f"{shard.number}-transfer-scores", scored.transfer_scores)
    return {"device": model.device.type, "seconds": watch.seconds}


def _discard(context: Context, shard_id: str) -> None:
    batch_id = shard_id.partition("-")[0]
    with context.database.read() as session:
        batch = session.get(Batch, batch_id)
    if batch is None or batch.status not in UNFINISHED:
        ShardFiles(context, batch_id).remove()
        if batch is None or batch.status != Status.DONE:
            remove_folder(context, workings_folder(batch_id))


def _resume_batches(context: Context, jobs: JobQueue) -> None:
    with context.database.read() as session:
        split = session.scalars(select(Shard.batch_id).distinct()).all()
    for batch_id in split:
        if _wake(context, jobs, batch_id):
            ShardFiles(context, batch_id).remove()
            # A worker that is still scoring one of these stops when its row is gone.
            with context.database.write() as session:
                session.execute(delete(Shard).filter_by(batch_id=batch_id))


def _wake(context: Context, jobs: JobQueue, batch_id: str) -> bool:
    """Resume the batch if it has no more to wait for, and say whether it has ended."""
    with context.database.write() as session:
        batch = session.get(Batch, batch_id, with_for_update=True)
        if batch is None or batch.status not in UNFINISHED:
            return True
        if batch.worker is None and batch.stage != MERGING:
            shards = shards_of(session, batch_id)
            done = sum(shard.status == Status.DONE for shard in shards)
            begun = sum(shard.progress or 0 for shard in shards)
            # A shard that is tried again starts anew, and the batch's share must not fall.
            share = max(round((done + begun) / len(shards), 2), batch.progress or 0)
            batch.set_stage(f"scoring shards: {done} of {len(shards)} done", share or None)
            if can_merge(shards):
                batch.set_stage(MERGING)
                jobs.resume(session, batch)
        return False


SCORE_SHARD = Job(Shard, _score, _discard, periodic=_resume_batches)
