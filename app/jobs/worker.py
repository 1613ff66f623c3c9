"""The worker: takes jobs from the queue, one at a time, and gives them to its scorer process."""

import logging
import threading
from contextlib import closing

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy.exc import OperationalError

from sinktrace.app.context import Context, open_context
from sinktrace.app.jobs import recovery
from sinktrace.app.jobs.catalogue import JOBS
from sinktrace.app.jobs.queue import APPLICATION, QUEUE, WORKFLOW, WORKFLOW_VERSION, JobQueue
from sinktrace.app.jobs.runner import Runner
from sinktrace.app.jobs.scorer import Scorer
from sinktrace.app.processes import on_stop_signal
from sinktrace.app.scratch import scratch_folder, sweep
from sinktrace.app.settings import Settings

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.05
_BEAT_SECONDS = 1
# Above any value of max_attempts, as orderly stops count here too.
_MAX_RECOVERIES = 25


def run_worker(settings: Settings) -> None:
    """Work until SIGINT or SIGTERM."""
    stopping = threading.Event()
    on_stop_signal(stopping.set)
    with (
        open_context(settings) as context,
        # The lock on this folder tells workers on the same machine at once that this one died.
        scratch_folder(settings.home / "workers") as presence,
        closing(Scorer(settings)) as scorer,
    ):
        scorer.wait_until_ready(stopping)
        if stopping.is_set():
            return
        runner = Runner(context, JobQueue(context.database), scorer, presence.name, stopping)
        recovery.beat(context, runner.worker_id)
        try:
            _launch(context, runner)
            _log.info("Worker %s is ready", runner.worker_id)
            while not stopping.is_set():
                _keep_house(context, runner)
                stopping.wait(_BEAT_SECONDS)
        finally:
            stopping.set()
            DBOS.destroy(workflow_completion_timeout_sec=10)
            recovery.forget_workers(context, [runner.worker_id])


def _launch(context: Context, runner: Runner) -> None:
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": context.database.url,
            "application_version": WORKFLOW_VERSION,
            "executor_id": runner.worker_id,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
    )

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
    def run_job(kind: str, row_id: str) -> None:
        DBOS.run_step({"name": kind}, runner.run, kind, row_id)

    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)


def _keep_house(context: Context, runner: Runner) -> None:
    runner.scorer.keep_warm()
    try:
        recovery.beat(context, runner.worker_id)
        recovery.forget_workers(context, sweep(context.settings.home / "workers"))
        recovery.recover_orphans(context)
        recovery.fail_abandoned(context)
        for job in JOBS.values():
            if job.tend:
                job.tend(context, runner.jobs)
    except OperationalError:
        _log.warning("The database is not answering")
