"""`sinktrace train`."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sinktrace.app.cli.modelling import (
    device_option,
    echo_notes,
    method_option,
    progress_bars,
    seed_option,
    share_option,
    window_option,
)
from sinktrace.app.cli.read_options import graph_inputs, label_inputs

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions
    from sinktrace.training.evaluation import Evaluation

DETECTORS = {
    "paper": "the paper's GraphSAGE",
    "trees": "boosted trees",
    "network": "a directed GraphSAGE",
    "blend": "a blend of boosted trees and a directed GraphSAGE",
}


def echo_evaluation(evaluation: "Evaluation") -> None:
    metrics, sink = evaluation.metrics(), evaluation.sink_profile()
    figures = {
        "PR-AUC": metrics.pr_auc,
        "ROC-AUC": metrics.roc_auc,
        "F1-illicit": metrics.f1_illicit,
        "F1-macro": metrics.f1_macro,
        "Recall@1% of labelled nodes": metrics.recall_at_1_percent_of_labelled,
        "Recall@1% of all nodes": metrics.recall_at_1_percent_of_all,
    }
    click.echo(
        f"\n{evaluation.kind.capitalize()} figures: {metrics.nodes:,} nodes, "
        f"{metrics.labelled:,} labelled, {metrics.illicit:,} illicit"
    )
    for name, value in figures.items():
        click.echo(f"  {name:<30}{value:.4f}")
    click.echo(
        f"  Sink cluster {sink.cluster} ({sink.archetype}): {sink.illicit:,} illicit of "
        f"{sink.labelled:,} labelled {evaluation.kind} nodes "
        f"({sink.illicit / max(1, sink.labelled):.2%}).\n"
        f"  It holds {sink.true_sinks_inside:,} of the graph's {sink.true_sinks:,} nodes with no "
        f"outgoing edge ({sink.true_sinks_inside / max(1, sink.true_sinks):.1%})."
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@click.command()
@graph_inputs
@label_inputs(required=True)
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
    edges: Path,
    nodes: Path | None,
    labels: Path,
    read_options: "ReadOptions",
    device: str,
    out: Path,
    **settings: Any,
) -> None:
    """Train a model on a labelled graph, and write it as a bundle."""
    with progress_bars() as progress:
        progress("Reading", 0, 2)
        from sinktrace.ingest.reader import read_graph
        from sinktrace.models.bundle import check_destination
        from sinktrace.training import train as training
        from sinktrace.training.settings import TrainSettings

        check_destination(out)
        progress("Reading", 1, 2)
        reading = read_graph(edges, nodes, labels, read_options)
        files = {"edges": edges, "nodes": nodes, "labels": labels}
        hashes = {kind: _sha256(path) for kind, path in files.items() if path}
        progress("Reading", 2, 2)
        trained = training.train(
            reading.graph, reading.labels, TrainSettings(**settings), device, progress
        )
        progress("Writing the bundle", 0, 1)
        manifest = trained.save(out, hashes)

    graph = trained.sample.graph
    click.echo(
        f"Trained {DETECTORS[manifest.detector]} on {graph.node_count:,} nodes, "
        f"{graph.edge_count:,} edges and {len(trained.sample.labelled):,} labels."
    )
    echo_notes([*reading.report.notes, *trained.notes])
    echo_evaluation(trained.test or trained.validation)
    click.echo(f"\nF1 is taken at the risk threshold, {manifest.risk_threshold:.3f}.")
    click.echo(f"Wrote bundle {manifest.version} to {out}")
