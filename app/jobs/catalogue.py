"""Every kind of job, by the name of its table."""

from dataclasses import replace
from typing import Any

from sinktrace.app.audit.replay import REPLAY_BATCH
from sinktrace.app.batches.job import SCORE_BATCH
from sinktrace.app.batches.previews import with_previews
from sinktrace.app.explanations.job import EXPLAIN_NODE
from sinktrace.app.health.checks import CHECK_HEALTH
from sinktrace.app.jobs.job import Job
from sinktrace.app.retraining.job import RETRAIN
from sinktrace.app.shards.job import SCORE_SHARD

_JOBS: list[Job[Any]] = [
    replace(SCORE_BATCH, work=with_previews(SCORE_BATCH.work)),
    SCORE_SHARD,
    EXPLAIN_NODE,
    CHECK_HEALTH,
    REPLAY_BATCH,
    RETRAIN,
]

JOBS = {job.table.__tablename__: job for job in _JOBS}
