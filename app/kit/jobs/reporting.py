"""Keeps a job's row up to date with its stage and progress, for whoever is watching it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.job import update_running
from sinktrace.app.kit.jobs.tables import JobRow
from sinktrace.app.kit.outages import log_failure
from sinktrace.models.progress import Tracker, tracking

_log = logging.getLogger(__name__)
_LOOK_SECONDS = 0.1
# Pages ask once a second. A new stage is written once it has lasted from one look to the next.
_SHARE_SECONDS = 0.5


@contextmanager
def reporting_progress(context: Context, row: JobRow) -> Iterator[None]:
    """The work never waits for a write, nor fails with one. None is made once the block is left."""
    ended = threading.Event()
    with tracking() as tracker:
        arguments = _report, context, row, tracker, ended
        reporter = threading.Thread(target=copy_context().run, args=arguments, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            ended.set()
            reporter.join()


def _report(context: Context, row: JobRow, tracker: Tracker, ended: threading.Event) -> None:
    stage = written = share = None
    written_at, has_failed = 0.0, False
    while not ended.wait(_LOOK_SECONDS):
        seen, stage = stage, tracker.stages[-1] if tracker.stages else None
        if stage is None or stage is not seen:
            continue
        too_soon = time.monotonic() - written_at < _SHARE_SECONDS
        if stage is written and (too_soon or stage.share == share):
            continue
        try:
            update_running(context, row, stage=stage.name, progress=(share := stage.share))
            written, written_at = stage, time.monotonic()
        except Exception as error:
            if not has_failed:
                log_failure(_log, "A job's progress was not written", error)
            written, has_failed = None, True
            ended.wait(_SHARE_SECONDS)
