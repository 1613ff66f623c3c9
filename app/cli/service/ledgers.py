"""`sinktrace ledgers`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.modelling import echo_notes
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import Paths, graph_inputs, optional_edges
from sinktrace.app.kit.terminal import echo_columns
from sinktrace.models.mentions import printable
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    from sinktrace.app.batches.ledger_place import UploadEntry
    from sinktrace.app.feeds.schemas import LedgerState
    from sinktrace.app.feeds.tables import Load
    from sinktrace.app.kit.context import Context
    from sinktrace.ingest.options import ReadOptions


@click.group()
def ledgers() -> None:
    """Keep the histories that daily batches are scored against."""


@ledgers.command()
@click.argument("name")
@click.option(
    "--never-overlaps",
    is_flag=True,
    help="No transfer ever comes in two of its files, so equal ones in two files are two payments.",
)
@optional_edges
@graph_inputs
def create(
    name: str,
    never_overlaps: bool,
    edges: Paths | None,
    nodes: Path | None,
    rates: Path | None,
    read_options: "ReadOptions",
) -> None:
    """Make a ledger, and load any --edges as its history, without scoring them.

    It needs no running service and no model.
    """
    from sinktrace.app.batches.upload.local_files import LocalFiles
    from sinktrace.app.feeds.local_load import create_with_history
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.ledgers.service import create_ledger

    if not edges and (nodes or rates or read_options.model_dump(exclude_defaults=True)):
        raise click.UsageError("--nodes, --rates and the options for reading go with --edges.")
    with open_context() as context:
        if edges:
            files = LocalFiles(edges, nodes, rates)
            with showing_progress():
                load = create_with_history(context, name, not never_overlaps, files, read_options)
            _echo_load(context, load)
        else:
            with context.database.write() as session:
                ledger = create_ledger(session, COMMAND_LINE, name, not never_overlaps)
            click.echo(f"Made the ledger {ledger.name}, with no history.")


@ledgers.command()
@click.argument("name")
@graph_inputs
def load(
    name: str, edges: Paths, nodes: Path | None, rates: Path | None, read_options: "ReadOptions"
) -> None:
    """Add more history to a ledger, without scoring it."""
    from sinktrace.app.batches.upload.local_files import LocalFiles
    from sinktrace.app.feeds.local_load import load_history
    from sinktrace.app.home import open_context

    def on_wait() -> None:
        click.echo("Waiting for the ledger's earlier uploads. A batch needs a worker.", err=True)

    with open_context() as context:
        files = LocalFiles(edges, nodes, rates)
        with showing_progress():
            added = load_history(context, name, files, read_options, on_wait)
        _echo_load(context, added)


@ledgers.command("list")
def list_() -> None:
    """Show each ledger, and the days that it spans."""
    from sinktrace.app.feeds.overview import list_ledgers
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.read() as session:
        _, found = list_ledgers(session)
    echo_columns(
        ["LEDGER", "FIRST DAY", "LAST DAY", "EMPTY DAYS", "TRANSFERS", "UPLOADS", "WAITING"],
        (
            [each.name, each.first_day or "-", each.last_day or "-"]
            + [f"{n:,}" for n in (each.missing_days, each.transfers, each.uploads, each.waiting)]
            for each in found
        ),
    )


@ledgers.command()
@click.argument("name")
@click.option("--days", is_flag=True, help="Also list each day's transfers.")
def show(name: str, days: bool) -> None:
    """Show a ledger's coverage, its gaps and its uploads, the latest first."""
    from sinktrace.app.feeds.overview import ledger_state, list_uploads
    from sinktrace.app.home import open_context
    from sinktrace.app.ledgers.service import find_ledger

    with open_context() as context, context.database.read() as session:
        stored = find_ledger(session, name)
        ledger, (_, uploads) = ledger_state(session, stored), list_uploads(session, stored)
    _echo_coverage(ledger)
    if days:
        click.echo()
        echo_columns(["DAY", "TRANSFERS"], ([d.day, f"{d.transfers:,}"] for d in ledger.days))
    if uploads:
        click.echo()
        header = ["UPLOAD", "KIND", "STATE", "FROM", "TO", "ADDED", "REPEATED", "CHANGED", "FILE"]
        echo_columns(header, map(_upload_row, uploads))
    for upload in uploads:
        if made := upload.withdrawal:
            click.echo(
                f"Upload {upload.number} was withdrawn by {made.by} on {made.at:%F at %R} UTC: "
                f"{printable(made.reason)}"
            )


@ledgers.command()
@click.argument("name")
@click.argument("number", type=click.IntRange(1, 2**31 - 1))
@click.option("--reason", required=True, help="Why, for the record.")
def withdraw(name: str, number: int, reason: str) -> None:
    """Take an upload out of later look-backs. Batches that were scored on it stay as they are."""
    from sinktrace.app.feeds.overview import ledger_state
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.ledgers.service import find_ledger, withdraw_upload

    with open_context() as context:
        with showing_progress():
            begin_stage("withdrawing")
            upload = withdraw_upload(context, COMMAND_LINE, name, number, reason)
        click.echo(
            f"Withdrew upload {upload.number}, {upload.name}. A transfer that another upload also "
            "holds stays."
        )
        with context.database.read() as session:
            _echo_coverage(ledger_state(session, find_ledger(session, name)))


def _echo_coverage(ledger: "LedgerState") -> None:
    from sinktrace.ingest.cells import counted

    if not ledger.days:
        click.echo(f"The ledger {ledger.name} holds no transfers.")
        return
    zone = f" ({ledger.timezone})" if ledger.timezone else ""
    click.echo(
        f"The ledger {ledger.name} holds {counted(ledger.transfers, 'transfer')} on "
        f"{counted(len(ledger.days), 'day')}, from {ledger.first_day} to {ledger.last_day}{zone}."
    )
    for gap in ledger.gaps:
        click.echo(f"Gap: {gap.first}" + f" to {gap.last}, {gap.days:,} days" * (gap.days > 1))


def _upload_row(upload: "UploadEntry") -> list[object]:
    cells = ["-"] * 5
    if report := upload.report:
        counts = report.added, upload.repeated, report.reused_references
        cells = [str(upload.first_time), str(upload.last_time), *(f"{n:,}" for n in counts)]
    return [upload.number, upload.kind, upload.status, *cells, upload.name]


def _echo_load(context: "Context", load: "Load") -> None:
    from sinktrace.app.feeds.loads import load_state
    from sinktrace.app.feeds.overview import ledger_state
    from sinktrace.app.ledgers.service import find_ledger

    with context.database.read() as session:
        state = load_state(session, load)
        ledger = ledger_state(session, find_ledger(session, load.options["ledger"]))
    if (upload := state.upload) and upload.report and load.read_report:
        added, read = upload.report.added, load.read_report["edges"]
        click.echo(f"Upload {upload.number} added {added:,} of its {read:,} transfers.")
    echo_notes(state.notes)
    _echo_coverage(ledger)
