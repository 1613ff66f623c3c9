"""Scoring a stored batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy.orm import Session

from sinktrace.app.alerts.opening import open_queue_alerts
from sinktrace.app.batches.folders import batch_folder, input_folder, result_folder
from sinktrace.app.batches.graph_files import StoredGraph
from sinktrace.app.batches.json_body import parse_json_body
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.results import Results
from sinktrace.app.batches.tables import Batch
from sinktrace.app.context import Context
from sinktrace.app.health.checks import request_health_check
from sinktrace.app.jobs.job import Bench, Job
from sinktrace.app.jobs.queue import JobQueue
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.sources import NamedFile, Source
from sinktrace.models.ranking import ScoreOptions


@contextmanager
def stored_sources(context: Context, batch: Batch) -> Iterator[tuple[Source, Source | None]]:
    """The batch's edges and nodes, as the reader takes them."""
    with context.storage.local_folder(input_folder(batch.id), context.scratch) as folder:
        files = {i["kind"]: NamedFile(folder / i["kind"], i["name"]) for i in batch.inputs}
        if "json" in files:
            body = parse_json_body(files["json"].path.read_bytes(), context.settings.reading_limits)
            yield body.edges, body.nodes
        else:
            yield files["edges"], files.get("nodes")


def _score(bench: Bench, batch: Batch) -> dict[str, Any]:
    from sinktrace.training.pipeline import score_files

    options = BatchOptions.model_validate(batch.options)
    bench.announce(batch, "reading")
    with stored_sources(bench.context, batch) as (edges, nodes):
        reading, scores = score_files(
            bench.bundle(batch.bundle_version),
            edges,
            nodes,
            options.part(ReadOptions),
            options.part(ScoreOptions),
            bench.context.settings.reading_limits,
        )
    Results(bench.context, batch.id).store(scores.table, reading.set_aside)
    StoredGraph(bench.context, batch.id).store(reading.graph, scores.order)
    return {
        "summary": scores.summary.model_dump(mode="json"),
        "read_report": reading.report.model_dump(mode="json"),
    }


def _discard(context: Context, batch_id: str) -> None:
    with context.database.read() as session:
        deleted = session.get(Batch, batch_id) is None
    context.storage.remove_folder(batch_folder(batch_id) if deleted else result_folder(batch_id))


def _finish(context: Context, session: Session, jobs: JobQueue, batch: Batch) -> None:
    open_queue_alerts(context, session, batch)
    request_health_check(session, jobs, batch)


SCORE_BATCH = Job(Batch, _score, _discard, _finish)
