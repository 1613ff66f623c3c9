"""`sinktrace train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sinktrace.app.cli.common.modelling import (
    device_option,
    echo_notes,
    method_option,
    seed_option,
    share_option,
    window_option,
)
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import (
    Paths,
    graph_inputs,
    label_inputs,
)
from sinktrace.app.cli.common.reporting import echo_results
from sinktrace.models.progress import begin_stage, report_progress

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions


@click.command()
@graph_inputs
@label_inputs(required=False)
@method_option
@click.option(
    "--until", metavar="TIME", help="Fit up to and including this time; test on the rest."
)
@window_option
@share_option("--risk-threshold", "The score that marks overflow [the best F1's on validation].")
@seed_option
@device_option
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new folder.")
def train(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths,
    read_options: "ReadOptions",
    device: str,
    out: Path,
    **settings: Any,
) -> None:
    """Train a model, and write it as a bundle.

    With no labels, or too few, it learns to find schemes that it plants in a copy of the graph.
    """
    with showing_progress(or_lines=True):
        from sinktrace.ingest.reader import read_graph
        from sinktrace.models.bundle import check_destination
        from sinktrace.models.manifest import REPORT_HTML
        from sinktrace.training import train as training
        from sinktrace.training.evaluate.schema import DETECTORS
        from sinktrace.training.settings import TrainSettings

        check_destination(out)
        begin_stage("Reading")
        reading = read_graph(edges, nodes, labels, read_options, rates=rates)
        trained = training.train(
            reading.graph,
            reading.labels,
            TrainSettings(**settings),
            device,
            report_progress,
            reading.provenance,
        )
        report_progress("Writing the bundle")
        manifest = trained.save(out)

    graph = trained.sample.graph
    click.echo(
        f"Trained {DETECTORS[manifest.detector]} on {graph.node_count:,} nodes, "
        f"{graph.edge_count:,} edges and {len(trained.sample.labelled):,} labels."
    )
    if planting := trained.planting:
        click.echo(
            f"It learned to find {planting.schemes:,} schemes of {planting.members:,} accounts, "
            f"planted in {'copies' if planting.copies > 1 else 'a copy'} of that graph."
        )
    echo_notes([*reading.report.notes, *trained.notes])
    echo_results(trained.report)
    click.echo(f"The validation report is {out / REPORT_HTML}")
    click.echo(f"Wrote bundle {manifest.version} to {out}")
