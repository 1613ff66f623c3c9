"""Every kind of job, by the name of its table."""

from typing import Any

from sinktrace.app.batches.job import SCORE_BATCH
from sinktrace.app.explanations.job import EXPLAIN_NODE
from sinktrace.app.jobs.job import Job

_JOBS: list[Job[Any]] = [SCORE_BATCH, EXPLAIN_NODE]

JOBS = {job.table.__tablename__: job for job in _JOBS}
