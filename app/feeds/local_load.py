"""Loading files from the command line, with no service, and in turn with any that is running."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.schemas import InputFile
from sinktrace.app.batches.tables import Batch, input_hash
from sinktrace.app.batches.upload.local_files import LocalFiles
from sinktrace.app.feeds.job import DATABASE_CLOCK, LOAD_HISTORY, STOPPED, pass_turns_on
from sinktrace.app.feeds.reading import live_manifest, read_load
from sinktrace.app.feeds.tables import Load
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import new_id, now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.reporting import reporting_progress
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.adding import add_upload, stage_upload
from sinktrace.app.ledgers.options import options_for
from sinktrace.app.ledgers.service import create_ledger, find_ledger, free_name
from sinktrace.app.ledgers.tables import Ledger, lock_ledger
from sinktrace.app.ledgers.turns import give_up_turn, must_give_way, resume_in_turn, take_turn
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.reader import Reading
from sinktrace.models.errors import SinktraceError
from sinktrace.models.progress import begin_stage

_PAUSE_SECONDS = 1


@dataclass
class _Reader:
    """The files are read before anything is stored, so that a bad one leaves no trace."""

    context: Context
    files: LocalFiles
    given: ReadOptions
    _last: tuple[ReadOptions, Reading] | None = None

    def read(self, ledger_id: str | None) -> Reading:
        """Again only if an upload that was ahead has since settled the ledger's zone or owners."""
        files, options = self.files, self.given
        if ledger_id:
            options = options_for(self.context, ledger_id, options, files.nodes is not None)
        if self._last is None or self._last[0].model_dump() != options.model_dump():
            begin_stage("reading")
            live = live_manifest(self.context)
            reading = read_load(self.context, live, files.edges, files.nodes, files.rates, options)
            self._last = options, reading
        return self._last[1]


def create_with_history(
    context: Context, name: str, overlapping: bool, files: LocalFiles, options: ReadOptions
) -> Load:
    """If the files are not added, there is no ledger."""
    with context.database.read() as session:
        free_name(session, name)
    reader = _Reader(context, files, options)
    reader.read(None)
    inputs = files.describe()
    with context.database.write() as session:
        ledger = create_ledger(session, COMMAND_LINE, name, overlapping)
        load = _accept(session, ledger, inputs, options)
    try:
        return _add(context, load, reader)
    except BaseException:
        _undo_creation(context, load)
        raise


def load_history(
    context: Context,
    name: str,
    files: LocalFiles,
    options: ReadOptions,
    on_wait: Callable[[], None],
) -> Load:
    with context.database.read() as session:
        ledger_id = find_ledger(session, name).id
    reader = _Reader(context, files, options)
    reader.read(ledger_id)
    inputs = files.describe()
    with context.database.write() as session:
        load = _accept(session, find_ledger(session, name), inputs, options)
    return _add(context, load, reader, on_wait)


def _accept(session: Session, ledger: Ledger, files: list[InputFile], given: ReadOptions) -> Load:
    options = BatchOptions(**given.model_dump(exclude_unset=True), ledger=ledger.name)
    inputs = [file.model_dump() for file in files]
    load = Load(
        id=new_id(),
        ledger_id=ledger.id,
        owner=COMMAND_LINE,
        submitted_by=COMMAND_LINE,
        inputs=inputs,
        input_hash=input_hash(inputs),
        options=options.as_stored(),
        status=Status.RUNNING,
        worker=COMMAND_LINE,
        started_at=now(),
        alive_at=float(session.execute(select(DATABASE_CLOCK)).scalar_one()),
    )
    session.add(load)
    take_turn(session, ledger, load, load.name, COMMAND_LINE)
    stated = options.model_dump(mode="json", exclude_defaults=True)
    record(session, COMMAND_LINE, "load.upload", load.id, {"inputs": inputs, "options": stated})
    return load


def _add(
    context: Context, accepted: Load, reader: _Reader, on_wait: Callable[[], None] = lambda: None
) -> Load:
    load_id = accepted.id
    try:
        with _showing_life(context, load_id), reporting_progress(context, accepted):
            _wait_for_turn(context, load_id, on_wait)
            reading = reader.read(accepted.ledger_id)
            begin_stage("adding")
            stage_upload(context, load_id, reading)
            with context.database.write() as session:
                load = _still_running(session, load_id)
                load.read_report = reading.report.model_dump(mode="json")
                load.end(Status.DONE)
                add_upload(session, load_id)
    except BaseException as error:
        with suppress(ConflictError), context.database.write() as session:
            cause = str(error) if isinstance(error, SinktraceError) else STOPPED
            LOAD_HISTORY.fail(session, _still_running(session, load_id), cause)
        give_up_turn(context, load_id)
        raise
    return load


def _wait_for_turn(context: Context, load_id: str, on_wait: Callable[[], None]) -> None:
    if not must_give_way(context, load_id):
        return
    on_wait()
    begin_stage("waiting")
    jobs = JobQueue(context.database)
    while True:
        # With no worker running, nothing else would clear away those that have ended.
        resume_in_turn(context, jobs, Batch)
        pass_turns_on(context, jobs)
        with context.database.write() as session:
            _still_running(session, load_id)
        if not must_give_way(context, load_id):
            return
        time.sleep(_PAUSE_SECONDS)


def _still_running(session: Session, load_id: str) -> Load:
    load = session.get(Load, load_id, with_for_update=True)
    if load is None or load.status != Status.RUNNING:
        raise ConflictError(
            "The load was cancelled, or was silent for so long that it lost its turn. Nothing was "
            "added."
        )
    return load


@contextmanager
def _showing_life(context: Context, load_id: str) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(_PAUSE_SECONDS):
            with suppress(SQLAlchemyError), context.database.write() as session:
                session.execute(update(Load).filter_by(id=load_id).values(alive_at=DATABASE_CLOCK))

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _undo_creation(context: Context, load: Load) -> None:
    """Unless somebody has posted to the ledger meanwhile, or the load was added after all."""
    with context.database.write() as session:
        stored = session.get(Load, load.id, with_for_update=True)
        ledger = lock_ledger(session, load.ledger_id)
        if stored and stored.status != Status.DONE and ledger.last_number == 1:
            session.delete(stored)
            session.flush()
            session.delete(ledger)
            record(session, COMMAND_LINE, "ledger.discard", ledger.name)
