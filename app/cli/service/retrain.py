"""`sinktrace retrain`."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sinktrace.app.cli.common.modelling import (
    method_option,
    seed_option,
    window_option,
)
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import Paths
from sinktrace.app.cli.common.training_files import check_complete, optional_training_files
from sinktrace.models.mentions import with_flags
from sinktrace.models.progress import begin_stage, report_progress

if TYPE_CHECKING:
    from sinktrace.app.kit.context import Context
    from sinktrace.ingest.options import ReadOptions
    from sinktrace.ingest.reader import Reading
    from sinktrace.training.retraining.schema import RetrainingResult


@click.command()
@click.option("--queue", is_flag=True, help="Leave the work to a worker, and print the job's id.")
@optional_training_files
@method_option
@click.option("--until", metavar="TIME", help="Fit up to this time; test on the rest.")
@window_option
@seed_option
def retrain(
    queue: bool,
    edges: Paths | None,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths | None,
    read_options: "ReadOptions",
    **settings: Any,
) -> None:
    """Train a candidate, store it and print its version. It is not promoted.

    It learns from the live model's training data and the analysts' decisions, with the live model's
    settings. Given --edges, it learns from those files alone, as `sinktrace train` does.
    """
    from sinktrace.app.home import open_context
    from sinktrace.ingest.reader import read_graph

    check_complete(edges, nodes or rates, labels)
    source = click.get_current_context().get_parameter_source
    tuned = any(source(name) != click.core.ParameterSource.DEFAULT for name in settings)
    if not edges and (tuned or read_options.model_dump(exclude_defaults=True)):
        raise click.UsageError("Options for reading and training go with --edges.")
    if edges and queue:
        raise click.UsageError("--queue retrains from decisions, and takes no files.")
    with open_context() as context:
        if edges:
            read = partial(read_graph, edges, nodes, labels, read_options, rates=rates)
            click.echo(_from_files(context, read, settings))
        else:
            click.echo(_on_a_worker(context) if queue else _from_decisions(context))


def _from_files(context: "Context", read: Callable[[], "Reading"], given: dict[str, Any]) -> str:
    from sinktrace.app.registry.lineage import store_history
    from sinktrace.app.registry.service import add_bundle
    from sinktrace.training.settings import TrainSettings
    from sinktrace.training.train import train

    with (
        showing_progress(or_lines=True),
        tempfile.TemporaryDirectory(dir=context.scratch) as folder,
    ):
        begin_stage("Reading")
        reading = read()
        settings, device = TrainSettings(**given), context.settings.device
        trained = train(
            reading.graph, reading.labels, settings, device, report_progress, reading.provenance
        )
        report_progress("Writing the model and its report")
        trained.save(folder)
        version = add_bundle(context, Path(folder), store_history(context, trained.sample))
    for note in (*reading.report.notes, *trained.notes):
        click.echo(f"Note: {with_flags(note)}", err=True)
    return version


def _on_a_worker(context: "Context") -> str:
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.kit.jobs.queue import JobQueue
    from sinktrace.app.retraining.service import request_retraining

    return request_retraining(context, JobQueue(context.database), COMMAND_LINE, COMMAND_LINE).id


def _from_decisions(context: "Context") -> str:
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.retraining.job import retrain_here
    from sinktrace.app.retraining.service import plan_retraining
    from sinktrace.training.retraining.schema import RetrainingResult

    retraining = plan_retraining(context, COMMAND_LINE, COMMAND_LINE)
    with showing_progress(or_lines=True):
        retrain_here(context, retraining)
    click.echo("\n".join(_lines(RetrainingResult.model_validate(retraining.result))), err=True)
    click.echo(f"To make it live: sinktrace models promote {retraining.candidate}", err=True)
    return str(retraining.candidate)


def _lines(result: "RetrainingResult") -> Iterator[str]:
    for name, outcomes in (("Learned", result.learned), ("Held out", result.held_out)):
        yield f"{name}: {outcomes.total:,} decisions, {outcomes.confirmed:,} of them confirmed."
    if compared := result.comparison:
        for name, model in (("Live", compared.live), ("Trial fit", compared.candidate)):
            if figure := model.pr_auc:
                yield f"{name} PR-AUC: {figure.value:.3f} ({figure.low:.3f} to {figure.high:.3f})"
    yield from (f"Note: {with_flags(note)}" for note in result.notes)
    yield result.summary
