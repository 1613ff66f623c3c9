"""`sinktrace inspect`: shows how files will be read, before anything is trained or scored."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import (
    Paths,
    check_not_an_input,
    graph_inputs,
    label_inputs,
)
from sinktrace.app.kit.startup import loading_libraries
from sinktrace.models.mentions import column_option, printable, with_flags
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    import pyarrow as pa

    from sinktrace.ingest.options import ReadOptions
    from sinktrace.ingest.report import FileReport, ReadReport

_NAMES_SHOWN, _SET_ASIDE_SHOWN = 8, 5
_PARTIES = ("id", "source", "target", "account", "counterparty")


@click.command()
@graph_inputs
@label_inputs(required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--set-aside",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows that were set aside to this .csv or .parquet file.",
)
def inspect(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths | None,
    read_options: "ReadOptions",
    as_json: bool,
    set_aside: Path | None,
) -> None:
    """Show how files will be read: roles, first rows, counts and rows set aside."""
    import json

    with loading_libraries():
        from sinktrace.ingest.export import write_table
        from sinktrace.ingest.reader import read_graph

    if set_aside:
        check_not_an_input("--set-aside", set_aside, [*edges, nodes, rates, *(labels or ())])
    with showing_progress():
        begin_stage("reading")
        reading = read_graph(edges, nodes, labels, read_options, rates=rates)
    if set_aside:
        write_table(reading.set_aside, set_aside)
    if as_json:
        click.echo(json.dumps(reading.report.model_dump(mode="json"), indent=2))
    else:
        click.echo("\n".join(map(printable, _lines(reading.report, reading.set_aside))))


def _lines(report: "ReadReport", set_aside: "pa.Table") -> Iterator[str]:
    alike = defaultdict(list)
    for file in report.files:
        alike[file.kind, file.format, str(file.columns)].append(file)
    for first, *others in alike.values():
        yield from _file_lines(first)
        if others:
            rows, names = sum(file.rows for file in others), _some([file.name for file in others])
            yield from ("", f"  With the same columns, and {rows:,} more rows: {names}")
        yield ""
    yield "Graph"
    yield from _aligned(list(_counts(report)))
    if len(set_aside):
        yield from ("", "Rows set aside (--set-aside FILE writes them all)")
        first = set_aside[:_SET_ASIDE_SHOWN].to_pylist()
        yield from _aligned(
            [[f"{row['file']}:{row['line']}", row["reason"], _cut(row["row"], 44)] for row in first]
        )
    if notes := [*report.notes, *_owner_hints(report)]:
        yield from ("", "Notes", *(f"  {with_flags(note)}" for note in notes))


def _owner_hints(report: "ReadReport") -> list[str]:
    from sinktrace.ingest.columns.names import may_hold_owners

    return [
        f"{file.name}: to make one node of each owner's accounts, give "
        f"{column_option('owner', column.name)}."
        for file in report.files
        for column in file.columns
        if not report.owners and column.role == "attribute" and may_hold_owners(column.name)
    ]


def _file_lines(file: "FileReport") -> Iterator[str]:
    yield f"{file.kind.capitalize()}: {file.name} ({file.format}; {file.layout} layout)"
    by_role = defaultdict(list)
    for position, column in enumerate(file.columns, 1):
        by_role[column.role].append(_cut(column.name, 30) or f"#{position}")
    roles = sorted(by_role, key=lambda role: (role not in _PARTIES, role == "unused"))
    yield from _aligned([[role, _some(by_role[role])] for role in roles])
    if file.first_rows:
        yield from ("", f"  First rows, as understood ({file.rows:,} in the file)")
        cells = [[_cell(value) for value in row.values()] for row in file.first_rows]
        yield from _aligned([list(file.first_rows[0]), *cells])


def _counts(report: "ReadReport") -> Iterator[list[str]]:
    yield ["nodes", f"{report.nodes:,}"]
    if owned := report.owners:
        yield ["  owners", f"{owned.owners:,} (accounts: {owned.accounts:,})"]
        yield ["  outside parties", f"{owned.outside_parties:,}"]
    yield [
        "edges",
        f"{report.edges:,} (parallel: {report.parallel_edges:,}, self-transfers: "
        f"{report.self_transfers:,}, repeated rows: {report.repeated_rows:,})",
    ]
    yield ["rows set aside", f"{report.set_aside:,}"]
    for each in report.assets[:_NAMES_SHOWN]:
        share = f" (edges: {each.edges:,})" if len(report.assets) > 1 else ""
        yield ["total amount", f"{each.total_amount:,.15g} {each.asset}{share}"]
    for own in report.conversion.assets[:_NAMES_SHOWN] if report.conversion else ():
        counts = f"edges: {own.edges:,}, no rate: {own.missing:,}, stale rate: {own.stale:,}"
        yield ["  from", f"{own.total_amount:,.15g} {own.asset or 'of no asset'} ({counts})"]
    if report.total_amount is not None and not report.assets:
        yield ["total amount", f"{report.total_amount:,.15g} (unit not declared)"]
    if report.first_time is not None:
        unit = {"seconds": "", "steps": " (steps)", None: " (no unit stated)"}[report.time_unit]
        yield ["time", f"{report.first_time} to {report.last_time}{unit}"]
    if report.features:
        missing = f"{report.missing_feature_values:,}"
        yield ["features", f"{len(report.features):,} (missing values: {missing})"]
    if known := report.labels:
        counts = f"{known.illicit:,} illicit, {known.licit:,} licit"
        yield ["labels", f"{counts}, {known.unlabelled:,} unlabelled"]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    from rich.cells import cell_len, set_cell_size

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield ("  " + "  ".join(map(set_cell_size, row, widths))).rstrip()


def _cell(value: str | float | None) -> str:
    if value is None:
        return "(none)"
    return value if isinstance(value, str) else f"{value:.15g}"


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
