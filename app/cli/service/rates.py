"""`sinktrace rates`."""

from pathlib import Path

import click

from sinktrace.app.kit.terminal import echo_columns, minute


@click.group()
def rates() -> None:
    """Store the rate tables that convert batches to one currency."""


@rates.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--asset",
    metavar="CODE",
    help="The currency that the rates are in. A batch in another is then refused.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=COLUMN",
    help="Name the column for asset, time or rate, as rate=Mid. Repeatable.",
)
@click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,")
@click.option("--date-order", metavar="ORDER", help="dmy, mdy or ymd.")
@click.option("--time-format", metavar="UNIT", help="What dates written as plain numbers are.")
@click.option("--timezone", metavar="ZONE", help="The zone of its dates [each batch's].")
@click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook.")
@click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251.")
@click.option("--no-header", "header", flag_value="false", help="The file has no header row.")
def add(name: str, file: Path, columns: tuple[str, ...], **given: str | None) -> None:
    """Check a file of asset, date and rate, make it NAME's latest version, and print that."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.rates.options import table_options
    from sinktrace.app.rates.service import add_rates

    fields = [(field, text or "") for field, text in given.items()]
    options = table_options(fields + [("column", each) for each in columns])
    with open_context() as context, file.open("rb") as content:
        stored, _ = add_rates(context, COMMAND_LINE, name, content, file.name, options)
    click.echo(stored.full_name)


@rates.command("list")
@click.argument("name", required=False)
def list_(name: str | None) -> None:
    """Show each table's versions, the latest first."""
    from sinktrace.app.home import open_context
    from sinktrace.app.rates.finding import describe_rates, list_rates
    from sinktrace.app.rates.service import batches_pinning

    with open_context() as context, context.database.read() as session:
        rows = []
        for stored in list_rates(session, name)[1]:
            table, pins = describe_rates(session, stored), batches_pinning(session, [stored])
            contents = table.contents
            rows.append(
                [
                    table.full_name,
                    f"{contents.assets:,}",
                    f"{contents.first_date} to {contents.last_date}",
                    minute(table.added_at),
                    f"{pins.get(stored.id, 0):,}",
                    "latest" * table.latest,
                ]
            )
    echo_columns(["VERSION", "ASSETS", "DATES", "ADDED (UTC)", "BATCHES", "STATE"], rows)


@rates.command()
@click.argument("table", metavar="NAME[@VERSION]")
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def export(table: str, out: Path) -> None:
    """Write a version to a new file as it was uploaded, as for `score --rates`."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.rates.service import export_rates

    with open_context() as context:
        stored, content = export_rates(context, COMMAND_LINE, table)
    with out.open("xb") as file:
        file.write(content)
    click.echo(stored.full_name)


@rates.command()
@click.argument("table", metavar="NAME@VERSION")
def delete(table: str) -> None:
    """Remove a version that no batch pins."""
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.rates.service import delete_rates

    with open_context() as context:
        click.echo(f"Deleted {delete_rates(context, COMMAND_LINE, table).full_name}.")
