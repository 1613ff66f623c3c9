"""Training a model on stored files, and listing it. Nothing is promoted here."""

from typing import Any

from sqlalchemy.orm import Session

from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.scoring.batch_rates import batch_rates
from sinktrace.app.batches.scoring.previews import previews_on_failure
from sinktrace.app.batches.scoring.reading import stored_sources
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.registry import lineage
from sinktrace.app.registry.service import register
from sinktrace.app.trainings.from_ledger import read_ledger
from sinktrace.app.trainings.tables import TrainingRun
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.reader import Reading, read_graph
from sinktrace.models.graph.provenance import Provenance
from sinktrace.models.progress import begin_stage, report_progress
from sinktrace.training.settings import TrainSettings


def _read(context: Context, training: TrainingRun) -> tuple[Reading, Provenance]:
    """The files are hashed while they are at hand."""
    given = BatchOptions.model_validate(training.options).part(ReadOptions)
    with (
        stored_sources(context, training) as (edges, nodes, labels),
        batch_rates(context, training, None, given) as (rates, options),
    ):
        if training.ledger:
            return read_ledger(context, training.ledger, labels, rates, options)
        reading = read_graph(edges, nodes, labels, options, context.settings.reading_limits, rates)
        return reading, reading.provenance


def _train(context: Context, training: TrainingRun) -> dict[str, Any]:
    begin_stage("Reading the ledger" if training.ledger else "Reading the files")
    from sinktrace.training.train import train

    # A fit that is refused, as for too few accounts, often comes of a column in the wrong role.
    with previews_on_failure(context, training):
        (reading, provenance), device = _read(context, training), context.settings.device
        settings = TrainSettings(window=training.options.get("window"))
        trained = train(
            reading.graph, reading.labels, settings, device, report_progress, provenance
        )
    begin_stage("Writing the model and its report")
    version, is_new = lineage.store_trained(context, trained)
    notes = [*reading.report.notes, *trained.notes]
    if not is_new:
        notes.append(f"The model is not new: the fit gave the stored model {version} again.")
    return {
        "model": version,
        "history": lineage.store_history(context, trained.sample),
        "notes": notes,
        "read_report": reading.report.model_dump(mode="json"),
    }


def _register(context: Context, session: Session, _: JobQueue, row: TrainingRun) -> None:
    register(context, session, row.submitted_by, str(row.model), row.history)
    record(session, row.submitted_by, "training.done", row.id, {"model": row.model})


def _failed(session: Session, row: TrainingRun) -> None:
    # The cause is left out: it may quote the file, which must go when the training is deleted.
    record(session, row.submitted_by, "training.fail", row.id)


TRAIN = Job(TrainingRun, _train, finish=_register, failed=_failed)
