"""A batch that is posted to a ledger is scored on its look-back, which it pins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sinktrace.app.batches.files.results import SET_ASIDE, ResultFiles
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.job import update_running
from sinktrace.app.ledgers.adding import amend_report, stage_upload
from sinktrace.app.ledgers.reading import pin_look_back, read_look_back
from sinktrace.app.ledgers.schemas import LookBack, UploadReport
from sinktrace.ingest.cells import counted
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.reader import Reading
from sinktrace.ingest.report import ReadReport
from sinktrace.ingest.values.owners import check_has_owners
from sinktrace.models.errors import MismatchError
from sinktrace.models.manifest import InputSchema
from sinktrace.models.progress import begin_stage, portion


def with_history(context: Context, batch: Batch, reading: Reading, inputs: InputSchema) -> Reading:
    """Stage the upload in its ledger, and give the look-back in place of its own graph."""
    begin_stage("reading its history")
    with portion(0.6):
        upload = stage_upload(context, batch.id, reading, is_history=False)
    report = UploadReport.model_validate(upload.report)
    pinned = pin_look_back(context, batch.id, inputs)
    batch.look_back = pinned.model_dump()
    update_running(context, batch, look_back=batch.look_back)
    graph = read_look_back(context, pinned, inputs)
    check_has_owners(graph, ReadOptions())
    if (early := report.added - graph.new_count) > 0:
        report.before_look_back = early
        report.notes.append(
            f"Not scored: {counted(early, 'new transfer')} from before the look-back."
        )
        amend_report(context, batch.id, report)
    notes = [*reading.report.notes, *report.notes]
    return replace(reading, graph=graph, report=reading.report.model_copy(update={"notes": notes}))


def as_pinned(context: Context, batch: Batch, inputs: InputSchema) -> Reading:
    """Of a batch that is done. No upload is parsed."""
    graph = read_look_back(context, LookBack.model_validate(batch.look_back), inputs)
    set_aside = ResultFiles(context, batch.id).table(SET_ASIDE)
    return Reading(graph, None, ReadReport.model_validate(batch.read_report), set_aside)


@contextmanager
def advice_on_mismatch(batch: Batch) -> Iterator[None]:
    try:
        yield
    except MismatchError as error:
        if batch.ledger_id is None:
            raise
        raise MismatchError(
            f"{error} Nothing was added to the ledger. If it lacks history, load that with "
            f"`sinktrace ledgers load {batch.options['ledger']} --edges FILE`, or on its page."
        ) from None
