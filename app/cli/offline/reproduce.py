"""`sinktrace reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.modelling import echo_notes
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import (
    Paths,
    graph_inputs,
    label_inputs,
)
from sinktrace.app.cli.common.reporting import folder_option
from sinktrace.app.kit.terminal import echo_columns
from sinktrace.models.progress import begin_stage, report_progress

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions

# Each job is a process with its own PyTorch and its own copy of the graph.
MOST_DEFAULT_JOBS = 4


@click.command()
@graph_inputs
@label_inputs(required=True)
@click.option(
    "--until", metavar="TIME", default="34", show_default=True, help="The end of training."
)
@click.option(
    "--seeds",
    type=click.IntRange(2, 100),
    default=5,
    show_default=True,
    help="Networks to train for each feature configuration.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    help=f"Experiments to run at once [one a core, up to {MOST_DEFAULT_JOBS}].",
)
@folder_option("reproduction")
def reproduce(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths,
    read_options: "ReadOptions",
    until: str,
    seeds: int,
    jobs: int | None,
    out: Path,
) -> None:
    """Run the paper's experiments on the Elliptic files, and set each result beside the paper's."""
    with showing_progress(or_lines=True):
        from joblib import cpu_count

        from sinktrace.ingest.reader import read_graph
        from sinktrace.training.data.samples import labelled_history, parse_moment
        from sinktrace.training.report.pages import check_free, write_documents
        from sinktrace.training.reproduction.comparison import compare
        from sinktrace.training.reproduction.experiments import run_experiments
        from sinktrace.training.reproduction.page import FILES, reproduction_documents

        check_free(out, FILES)
        begin_stage("Reading")
        reading = read_graph(edges, nodes, labels, read_options, rates=rates)
        end = parse_moment(until, reading.graph)
        jobs = jobs or min(cpu_count(), MOST_DEFAULT_JOBS)
        result = compare(
            run_experiments(labelled_history(reading), end, seeds, jobs, report_progress)
        )

    echo_notes(reading.report.notes)
    for topic, rows in result.comparisons.items():
        cells = [
            (r.result, r.here, r.paper, "" if r.comparable else "not comparable") for r in rows
        ]
        echo_columns((topic, "Here", "Paper", ""), cells)
        click.echo()
    click.echo(result.verdict)
    write_documents(out, reproduction_documents(result))
    click.echo(f"Wrote {out / FILES[1]} and {FILES[0]}")
