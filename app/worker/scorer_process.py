"""The scorer process: it keeps PyTorch and the live bundle loaded, and does one job at a time."""

import gc
import importlib
import logging
import math
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import pyarrow as pa
from sqlalchemy.exc import SQLAlchemyError

from sinktrace.app.home import open_context
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.jobs.job import Waiting
from sinktrace.app.kit.jobs.reporting import reporting_progress
from sinktrace.app.kit.logs import job_fields, log_fields
from sinktrace.app.kit.outages import log_failure, outage_behind
from sinktrace.app.kit.settings import Settings
from sinktrace.app.registry.service import live_version, loaded_bundle
from sinktrace.app.worker.jobs import JOBS
from sinktrace.app.worker.processes import REFUSED
from sinktrace.models.errors import SinktraceError

_log = logging.getLogger(__name__)
_IDLE_SECONDS = 0.5
# Jobs that follow each other closely reuse the memory.
_RELEASE_SECONDS = 5
_SWITCH_SECONDS = 0.0002
_YOUNG_OBJECTS = 200_000


@dataclass(frozen=True)
class Ready:
    """The scorer's first message: it has started, or cannot."""

    error: str | None = None


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    worth_retrying: bool = False
    outage: bool = False
    ends_scorer: bool = False
    waiting: Waiting | None = None


def serve_jobs(settings: Settings, worker: Connection) -> None:
    # A signal to the whole process group is the worker's to act on.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        _serve(settings, worker)
    except (SetupError, OSError) as error:
        _log.warning("The scorer cannot start", extra={"cause": str(error)})
        sys.exit(REFUSED)


def _serve(settings: Settings, worker: Connection) -> None:
    with suppress(EOFError, ConnectionError), open_context(settings) as context:
        worker.send(_warm_up(settings))
        tried, release_at = None, math.inf
        while True:
            if worker.poll(_IDLE_SECONDS):
                kind, row_id = worker.recv()
                with log_fields(**job_fields(kind, row_id)):
                    worker.send(_work(context, kind, row_id))
                release_at = time.monotonic() + _RELEASE_SECONDS
            elif time.monotonic() > release_at:
                release_memory()
                release_at = math.inf
            else:
                tried = _preload_live(context, tried)


def _warm_up(settings: Settings) -> Ready:
    from sinktrace.models.device import resolve_device

    try:
        resolve_device(settings.device)
    except SinktraceError as error:
        return Ready(str(error))
    importlib.import_module("sinktrace.training.pipeline")
    # A thread that stores files needs the GIL often but briefly, and would wait 5 ms each time.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A queue's reasons are millions of small objects, which would each be scanned for cycles twice.
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.freeze()  # What is loaded stays, and `release_memory` need not scan it after each job.
    return Ready()


def _preload_live(context: Context, tried: str | None) -> str | None:
    """Load a newly promoted bundle before a batch needs it. That batch reports any failure."""
    with suppress(SinktraceError, OSError, SQLAlchemyError, RuntimeError):
        with context.database.read() as session:
            live = live_version(session)
        if live not in (None, tried):
            tried = live
            loaded_bundle(context, live)
    return tried


def release_memory() -> None:
    """PyTorch and Arrow keep what their largest job took, where no other program can use it."""
    import torch

    gc.collect()
    pa.default_memory_pool().release_unused()
    torch.cuda.empty_cache()


def _work(context: Context, kind: str, row_id: str) -> Outcome:
    job = JOBS[kind]
    try:
        with context.database.read() as session:
            row = session.get(job.table, row_id)
        if row is None:
            return Outcome()
        with reporting_progress(context, row):
            result = job.work(context, row)
        return Outcome(waiting=result) if isinstance(result, Waiting) else Outcome(result)
    except SinktraceError as error:
        return Outcome(error=str(error))
    except Exception as error:
        log_failure(_log, "A job failed", error)
        return _failure(error)


def _failure(error: Exception) -> Outcome:
    from sinktrace.models.device import gpu_fault

    if cause := gpu_fault(error):
        # After many of CUDA's errors, every later call fails too, until the process ends.
        _log.error("The GPU failed, so the scorer ends", extra={"cause": cause})
        return Outcome(error=f"The GPU failed: {cause}", worth_retrying=True, ends_scorer=True)
    if outage := outage_behind(error):
        return Outcome(error=outage.summary, outage=True)
    # PyTorch's allocator for the CPU raises a plain RuntimeError.
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        return Outcome(error="The scorer ran out of memory.")
    if isinstance(error, OSError):
        cause = error.strerror or "it is missing or damaged"
        return Outcome(error=f"A stored file cannot be used: {cause}.", worth_retrying=True)
    return Outcome(error=f"The scorer failed ({type(error).__name__}). Its log has the details.")
