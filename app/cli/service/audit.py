"""`sinktrace audit`."""

import click

from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.models.progress import begin_stage


@click.group()
def audit() -> None:
    """Check the audit log."""


@audit.command()
@click.option(
    "--head", metavar="NUMBER:HASH", help="A head from an earlier run, which the log must hold."
)
def verify(head: str | None) -> None:
    """Find an altered or removed entry, and print the chain's head to keep elsewhere."""
    from sinktrace.app.audit import verify as chain
    from sinktrace.app.home import open_context

    if head == "":
        raise click.UsageError("--head is empty, so nothing would be checked against it.")
    with open_context() as context, context.database.read() as session, showing_progress():
        found = chain.verify(session, head)
    if not found.intact:
        raise click.ClickException(" ".join(["The audit log does not verify.", *found.faults]))
    kept = ", and holds the head that you gave" if head else ""
    click.echo(f"The audit log is intact{kept}. Entries: {found.entries:,}.", err=True)
    click.echo(found.head)


@audit.command()
def reindex() -> None:
    """Build the index of the log's searches anew, from the entries."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.index import rebuild_index

    with open_context() as context, context.database.write() as session, showing_progress():
        begin_stage("indexing")
        rebuild_index(session.connection())
    click.echo("The audit log is indexed anew.")
