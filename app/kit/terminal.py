"""Plain aligned columns, which never cut an id short and survive a pipe."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import click


def minute(time: datetime | None) -> str:
    return f"{time:%F %R}" if time else "-"


def echo_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
