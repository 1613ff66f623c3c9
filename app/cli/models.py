"""`sinktrace models`."""

from pathlib import Path

import click

from sinktrace.app.cli.columns import echo_columns


@click.group()
def models() -> None:
    """Store bundles, and choose the one that scores new batches."""


@models.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def add(folder: Path) -> None:
    """Check a bundle, store a copy and print its version."""
    from sinktrace.app.context import open_context
    from sinktrace.app.registry.service import add_bundle

    with open_context() as context:
        click.echo(add_bundle(context, folder))


@models.command("list")
def list_() -> None:
    """Show the stored models, newest first."""
    from sinktrace.app.context import open_context
    from sinktrace.app.registry.service import list_bundles, live_version

    with open_context() as context, context.database.read() as session:
        live, found = live_version(session), list_bundles(session)
    echo_columns(
        ["VERSION", "METHOD", "ADDED (UTC)", "STATE"],
        (
            [b.version, b.manifest["method"], f"{b.added_at:%F %R}", "live" * (b.version == live)]
            for b in found
        ),
    )


@models.command()
@click.argument("version")
def promote(version: str) -> None:
    """Make a stored model live. A running service needs no restart."""
    from sinktrace.app.context import open_context
    from sinktrace.app.registry import service

    with open_context() as context:
        service.promote(context, version, "command line")
    click.echo(f"{version} is live.")
