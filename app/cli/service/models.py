"""`sinktrace models`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.read_options import Paths
from sinktrace.app.cli.common.training_files import check_complete, optional_training_files
from sinktrace.app.kit.terminal import echo_columns, minute

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions


@click.group()
def models() -> None:
    """Store bundles, and choose the one that scores new batches."""


@models.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@optional_training_files
def add(
    folder: Path,
    edges: Paths | None,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths | None,
    read_options: "ReadOptions",
) -> None:
    """Check a bundle, store a copy and print its version.

    Given the files and reading options that it was trained with, store its training data too, so
    that it can be retrained.
    """
    from sinktrace.app.home import open_context
    from sinktrace.app.registry.lineage import store_history
    from sinktrace.app.registry.service import add_bundle
    from sinktrace.models.manifest import read_manifest

    check_complete(edges, nodes or rates, labels)
    with open_context() as context:
        manifest, history = read_manifest(folder), None
        if edges:
            from sinktrace.training.pipeline import read_for
            from sinktrace.training.retraining.history import training_period

            # The bundle's hash of its data decides what is right here.
            reading = read_for(
                manifest, edges, nodes, labels, read_options, check_dates=False, rates=rates
            )
            history = store_history(context, training_period(manifest, reading))
        click.echo(add_bundle(context, folder, history))


@models.command("list")
def list_() -> None:
    """Show the stored models, newest first."""
    from sinktrace.app.home import open_context
    from sinktrace.app.registry.service import list_bundles, live_version

    with open_context() as context, context.database.read() as session:
        live, found = live_version(session), list_bundles(session)
    echo_columns(
        ["VERSION", "METHOD", "ADDED (UTC)", "STATE"],
        (
            [b.version, b.manifest["method"], minute(b.added_at), "live" * (b.version == live)]
            for b in found
        ),
    )


@models.command()
@click.argument("version")
def promote(version: str) -> None:
    """Make a stored model live. A running service needs no restart."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.registry import service

    with open_context() as context:
        service.promote(context, version, COMMAND_LINE)
    click.echo(f"{version} is live.")


@models.command()
def rollback() -> None:
    """Undo the latest promotion."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.registry.service import roll_back

    with open_context() as context:
        click.echo(f"{roll_back(context, None, COMMAND_LINE)} is live.")
