"""`sinktrace evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.modelling import (
    amount_option,
    bundle_option,
    device_option,
    echo_notes,
    span_option,
)
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import (
    Paths,
    graph_inputs,
    label_inputs,
)
from sinktrace.app.cli.common.reporting import echo_results, folder_option
from sinktrace.models.progress import begin_stage, portion

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions


@click.command()
@bundle_option
@graph_inputs
@label_inputs(required=True)
@click.option("--after", metavar="TIME", help="Test only on the labels after this time.")
@click.option(
    "--window", metavar="LENGTH", help="Score in spans this long, as 7d [as the bundle learned]."
)
@span_option
@amount_option
@device_option
@folder_option("report")
def evaluate(
    bundle: Path,
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths,
    read_options: "ReadOptions",
    after: str | None,
    window: str | None,
    allow_span_mismatch: bool,
    allow_amount_mismatch: bool,
    device: str,
    out: Path,
) -> None:
    """Write a bundle's validation report for newly labelled data."""
    with showing_progress():
        begin_stage("loading the model")
        from sinktrace.models.bundle import load_bundle
        from sinktrace.models.manifest import REPORT_HTML, REPORT_JSON
        from sinktrace.training.pipeline import read_for
        from sinktrace.training.report import reevaluation
        from sinktrace.training.report.page import report_documents
        from sinktrace.training.report.pages import check_free, write_documents

        check_free(out, (REPORT_JSON, REPORT_HTML))
        loaded, original = load_bundle(bundle, device), reevaluation.read_report(bundle)
        begin_stage("reading")
        reading = read_for(loaded.manifest, edges, nodes, labels, read_options, rates=rates)
        begin_stage("evaluating")
        with portion(0.6):
            report = reevaluation.evaluate(
                loaded, original, reading, after, window, allow_span_mismatch, allow_amount_mismatch
            )
        begin_stage("writing")
        write_documents(out, report_documents(report))

    overlap = [report.reevaluation.overlap] if report.reevaluation else []
    echo_notes([*report.notes, *overlap])
    echo_results(report)
    click.echo(f"Wrote {out / REPORT_HTML} and {REPORT_JSON}")
