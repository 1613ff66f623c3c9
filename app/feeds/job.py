"""Adding a stored upload to its ledger, without scoring it."""

from typing import Any

from sqlalchemy import extract, func, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.scoring.batch_rates import batch_rates
from sinktrace.app.batches.scoring.previews import previews_on_failure
from sinktrace.app.batches.scoring.reading import stored_sources
from sinktrace.app.feeds.reading import live_manifest, read_load
from sinktrace.app.feeds.tables import Load
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.files.loose_folders import schedule_removal
from sinktrace.app.kit.jobs.job import Job, Waiting
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.adding import add_upload, stage_upload
from sinktrace.app.ledgers.options import options_for
from sinktrace.app.ledgers.turns import give_up_turn, must_give_way, resume_in_turn
from sinktrace.ingest.options import ReadOptions
from sinktrace.models.progress import begin_stage

STOPPED = "The command that was loading it stopped. Nothing was added."
# Unlike the clocks of several machines, this one agrees with itself.
DATABASE_CLOCK = extract("epoch", func.now())


def _load(context: Context, load: Load) -> dict[str, Any] | Waiting:
    if must_give_way(context, load.id):
        return Waiting()
    begin_stage("reading")
    live, given = live_manifest(context), BatchOptions.model_validate(load.options)
    asset = live.inputs.asset if live else None
    with previews_on_failure(context, load):
        with (
            stored_sources(context, load) as (edges, nodes, _),
            batch_rates(context, load, asset, given.part(ReadOptions)) as (rates, options),
        ):
            options = options_for(context, load.ledger_id, options, nodes is not None)
            reading = read_load(context, live, edges, nodes, rates, options)
        begin_stage("adding")
        stage_upload(context, load.id, reading)
    return {"read_report": reading.report.model_dump(mode="json")}


def _finish(_: Context, session: Session, __: JobQueue, load: Load) -> None:
    """The ledger now holds all that is needed of the files and the rates."""
    add_upload(session, load.id)
    load.rates_id = None
    schedule_removal(session, load.folder, None)


def pass_turns_on(context: Context, jobs: JobQueue) -> None:
    """Also those of commands that were killed, which no worker would ever finish."""
    silent = Load.alive_at < DATABASE_CLOCK - context.settings.worker_timeout_seconds
    abandoned = select(Load).where(Load.status == Status.RUNNING, silent)
    with context.database.read() as session:
        found = session.scalar(abandoned.limit(1))
    if found:
        with context.database.write() as session:
            for load in session.scalars(abandoned.with_for_update()).all():
                LOAD_HISTORY.fail(session, load, STOPPED)
    resume_in_turn(context, jobs, Load)


def _failed(session: Session, load: Load) -> None:
    # The cause is left out: it may quote the file, which must go when the load is deleted.
    record(session, load.submitted_by, "load.fail", load.id)


LOAD_HISTORY = Job(Load, _load, give_up_turn, _finish, pass_turns_on, _failed)
