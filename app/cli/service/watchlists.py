"""`sinktrace watchlists`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sinktrace.app.cli.common.modelling import echo_notes
from sinktrace.app.cli.common.outputs import TABLE_FILE, check_outputs
from sinktrace.app.kit.terminal import echo_columns, minute


@click.group()
def watchlists() -> None:
    """Store the lists that batches and ledgers are screened against."""


def _threshold_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, metavar, text in (
        ("--min-amount-asset", "CODE", "The asset that --min-amount is in [any]."),
        ("--min-amount", "AMOUNT", "And from this amount [1000, or the median transfer if less]."),
        ("--min-share", "SHARE", "Traced money alerts from this share [0.1]."),
    ):
        command = click.option(flag, metavar=metavar, help=text)(command)
    return command


@watchlists.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--kind",
    type=click.Choice(["sanctions", "risk", "services", "cleared"], case_sensitive=False),
    help="Needed for a new list. The first two raise alerts, and the others stop a trace.",
)
@click.option("--category", metavar="TEXT", help="For the parties that the file gives none.")
@_threshold_options
@click.option("--confirm", flag_value="true", help="Though it is empty, or drops most parties.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=COLUMN",
    help="Name the column for id, name, category or bank, as id=Wallet. Repeatable.",
)
@click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook.")
@click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251.")
@click.option("--no-header", "header", flag_value="false", help="The file has no header row.")
def add(file: Path, columns: tuple[str, ...], **given: str | None) -> None:
    """Make a file NAME's latest version, and print that. A worker screens the ledgers again."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.watchlists.fields import list_fields
    from sinktrace.app.watchlists.service import add_list

    fields = [(field, text or "") for field, text in given.items()]
    new, options = list_fields(fields + [("column", each) for each in columns])
    with open_context() as context, file.open("rb") as content:
        stored, is_new = add_list(context, COMMAND_LINE, new, content, file.name, options)
    change = f"Ids: {stored.parties:,}; added: {stored.added:,}; dropped: {stored.removed:,}."
    echo_notes([*stored.notes, change] if is_new else ["Nothing changed."])
    click.echo(stored.full_name)


@watchlists.command("list")
@click.argument("name", required=False)
def list_(name: str | None) -> None:
    """Show each list's latest version, or all the versions of one."""
    from sinktrace.app.home import open_context
    from sinktrace.app.watchlists.finding import find_list, latest_lists, versions_of

    with open_context() as context, context.database.read() as session:
        last = find_list(session, name) if name else None
        found = versions_of(session, last.name, 0, 2**31 - 1) if last else latest_lists(session)
    rows = [
        [each.full_name, each.kind, f"{each.parties:,}", minute(each.added_at), each.added_by]
        for each in found
    ]
    echo_columns(["VERSION", "KIND", "PARTIES", "ADDED (UTC)", "BY"], rows)


@watchlists.command()
@click.argument("name")
@_threshold_options
def thresholds(name: str, **given: str | None) -> None:
    """Set when traced money alerts. What is left out returns to its default."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.watchlists.fields import checked
    from sinktrace.app.watchlists.schemas import NewThresholds
    from sinktrace.app.watchlists.service import set_thresholds

    new = checked(NewThresholds, **{field: text for field, text in given.items() if text})
    with open_context() as context:
        click.echo(set_thresholds(context, COMMAND_LINE, name, new).full_name)


@watchlists.command()
@click.argument("watchlist", metavar="NAME[@VERSION]")
@click.argument("out", type=TABLE_FILE)
def export(watchlist: str, out: Path) -> None:
    """Write a version's parties as .csv or .parquet, as for `trace --watchlist`."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE, record
    from sinktrace.app.watchlists.files import parties_of
    from sinktrace.app.watchlists.finding import find_list
    from sinktrace.ingest.export import write_table

    check_outputs({"OUT": out}, [])
    with open_context() as context:
        with context.database.read() as session:
            stored = find_list(session, watchlist)
        write_table(parties := parties_of(context, stored), out)
        with context.database.write() as session:
            details = {"version": stored.version, "rows": len(parties)}
            record(session, COMMAND_LINE, "watchlist.export", stored.name, details)
    click.echo(stored.full_name)


@watchlists.command()
@click.argument("name")
def retire(name: str) -> None:
    """Stop screening against a list. Its versions and its alerts stay."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.watchlists.service import retire_list

    with open_context() as context:
        click.echo(f"Retired, as {retire_list(context, COMMAND_LINE, name).full_name}.")
