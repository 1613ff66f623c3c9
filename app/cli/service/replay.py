"""`sinktrace replay`."""

import click

from sinktrace.app.cli.common.progress import showing_progress


@click.command()
@click.argument("batch")
def replay(batch: str) -> None:
    """Score a batch's stored input again with its own model, and compare."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.replay.job import replay_here

    with open_context() as context, showing_progress():
        result = replay_here(context, COMMAND_LINE, batch)
    if result.note:
        click.echo(result.note)
    if not result.matches:
        raise click.ClickException(" ".join(["The replay differs.", *result.differences]))
    transfers = f" and {result.transfers:,} transfers" if result.transfers else ""
    click.echo(
        f"The replay matches: {result.nodes:,} nodes{transfers}, with the same clusters and queue. "
        f"The largest difference in a score is {result.largest_difference:.2g}."
    )
