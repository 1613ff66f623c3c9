"""`sinktrace migrate`, `backup`, `restore` and `prune`."""

from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    from sinktrace.app.kit.context import Context


@click.command()
def migrate() -> None:
    """Create or upgrade the database, and check that the storage answers."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.jobs.queue import JobQueue

    with showing_progress():
        begin_stage("upgrading")
        with open_context() as context:
            JobQueue(context.database)
            context.storage.check()
    click.echo("The database is up to date, and the storage answers.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def backup(folder: Path) -> None:
    """Copy the database and the stored files to a new folder. The service may be running."""
    from sinktrace.app.home import open_context
    from sinktrace.app.operations.backup import back_up

    with open_context() as context, showing_progress():
        made = back_up(context, folder)
    click.echo(f"Backed up to {folder}. Batches: {made.batches:,}. Audit head: {made.audit_head}")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def restore(folder: Path) -> None:
    """Check a backup and put it into a new home, or an empty database and its storage."""
    from sinktrace.app.home import open_context
    from sinktrace.app.operations import restore

    with open_context() as context, showing_progress():
        made = restore.restore(context, folder)
    click.echo(
        f"Restored the backup of {made.made_at:%F %R} UTC. Batches: {made.batches:,}. "
        f"Audit head: {made.audit_head}"
    )


@click.command()
@click.option(
    "--older-than",
    metavar="DAYS",
    type=click.IntRange(0, 36_500),
    required=True,
    help="Only those that ended more than this many days ago.",
)
@click.option(
    "--with-open-alerts", is_flag=True, help="Also delete batches with unresolved alerts."
)
@click.option(
    "--history-older-than",
    metavar="DAYS",
    type=click.IntRange(0, 36_500),
    help="Also drop the ledgers' transfers that are older, and that no model or batch needs.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be done, and delete nothing.")
def prune(
    older_than: int, with_open_alerts: bool, history_older_than: int | None, dry_run: bool
) -> None:
    """Delete old batches and trainings with their files. A batch that decisions rest on is kept."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.database import now
    from sinktrace.app.operations import retention

    before, counts = now() - timedelta(days=older_than), Counter[str]()
    going: set[str] = set()
    history_remains = False
    with open_context() as context:
        for batch_id, verdict in retention.prune(context, before, with_open_alerts, dry_run):
            click.echo(f"{batch_id}  {verdict}")
            counts[verdict] += 1
            if verdict == retention.PruneVerdict.DELETE:
                going.add(batch_id)
        if history_older_than is not None:
            history_remains = _prune_history(context, history_older_than, dry_run, going)
    remaining = counts[retention.PruneVerdict.FILES_REMAIN]
    deleted = counts[retention.PruneVerdict.DELETE] + remaining
    done = "To be deleted" if dry_run else "Deleted"
    click.echo(f"{done}: {deleted:,}. Kept: {counts.total() - deleted:,}.")
    if counts[retention.PruneVerdict.UNREVIEWED]:
        click.echo("--with-open-alerts deletes those that are kept only for their open alerts.")
    if remaining:
        raise click.ClickException(
            f"The storage still holds files of {remaining:,} of the deleted uploads. "
            "A running worker keeps trying to remove them."
        )
    if history_remains:
        raise click.ClickException(
            "The storage still holds files of the dropped history. A running worker keeps trying "
            "to remove them."
        )


def _prune_history(context: "Context", days: int, dry_run: bool, deleted: set[str]) -> bool:
    """Whether the storage has kept any of the files."""
    from sinktrace.app.keeping.history import BusyLedger, prune_history
    from sinktrace.ingest.cells import counted

    total, files_remain = 0, False
    for each in prune_history(context, days, dry_run, deleted):
        if isinstance(each, BusyLedger):
            click.echo(f"ledger:{each.ledger}  skip: an upload is being added or withdrawn")
            continue
        which = f"from before {each.before}" if each.before else "which is all of it"
        transfers = counted(each.transfers, "transfer")
        click.echo(f"ledger:{each.ledger}/{each.number}  drop {transfers}, {which}")
        total, files_remain = total + each.transfers, files_remain or each.files_remain
    click.echo(f"Transfers {'to be ' * dry_run}dropped from ledgers: {total:,}.")
    return files_remain
