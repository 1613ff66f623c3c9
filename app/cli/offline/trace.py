"""`sinktrace trace`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.modelling import echo_notes
from sinktrace.app.cli.common.outputs import TABLE_FILE, check_outputs
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import Paths, graph_inputs, list_inputs
from sinktrace.app.kit.startup import loading_libraries
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions


@click.command()
@graph_inputs
@list_inputs(required=True)
@click.option("--out", type=TABLE_FILE, required=True, help="A .csv or .parquet file.")
@click.option(
    "--by-list-out", type=TABLE_FILE, help="Another, with a row for each list and category."
)
def trace(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    read_options: "ReadOptions",
    watchlists: Paths,
    stop_at: Paths | None,
    out: Path,
    by_list_out: Path | None,
) -> None:
    """Say how much of each account's money came from listed parties, or went to them."""
    inputs = [*edges, nodes, rates, *watchlists, *(stop_at or ())]
    check_outputs({"--out": out, "--by-list-out": by_list_out}, inputs)
    with loading_libraries():
        from sinktrace.ingest.cells import counted
        from sinktrace.ingest.export import write_table
        from sinktrace.training.tracing import trace_files

    with showing_progress():
        reading, exposures, notes = trace_files(
            edges, watchlists, stop_at, nodes, read_options, rates=rates
        )
        begin_stage("writing")
        write_table(exposures.overall, out)
        if by_list_out:
            write_table(exposures.by_list, by_list_out)
    echo_notes([*reading.report.notes, *notes])
    graph, exposed = reading.graph, len(exposures.overall["id"].unique())
    click.echo(
        f"Traced {counted(graph.edge_count, 'transfer')}. Of {counted(graph.node_count, 'node')}, "
        f"listed: {len(exposures.listed):,}; exposed: {exposed:,}. Wrote {out}"
    )
