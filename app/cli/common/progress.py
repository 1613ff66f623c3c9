"""Showing a command's stages and progress. All of it goes to standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from sinktrace.models.mentions import printable
from sinktrace.models.progress import Tracker, tracking

if TYPE_CHECKING:
    from rich.table import Table

_STAGES_SHOWN = 12


@contextmanager
def showing_progress(or_lines: bool = False) -> Iterator[None]:
    """A bar for each stage on a terminal. Elsewhere nothing, `or_lines`: one as each begins."""
    if not sys.stderr.isatty():
        with tracking(_echo_stage if or_lines else None):
            yield
        return
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True)
    with (
        tracking(_echo_stage if or_lines and console.is_dumb_terminal else None) as tracker,
        Live(
            console=console,
            get_renderable=lambda: _bars(tracker),
            transient=True,
            redirect_stdout=False,
        ),
    ):
        yield


def _title(stage: str) -> str:
    return printable(stage[:1].upper() + stage[1:])


def _echo_stage(stage: str) -> None:
    click.echo(f"{_title(stage)}...", err=True)


def _bars(tracker: Tracker) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    table, stages = Table.grid(padding=(0, 1)), tracker.stages[-_STAGES_SHOWN:]
    for stage, following in zip(stages, [*stages[1:], None], strict=False):
        share = 1.0 if following else stage.share
        seconds = int((following.began if following else time.monotonic()) - stage.began)
        table.add_row(
            Text(_title(stage.name)),
            ProgressBar(1, share or 0, width=30, pulse=share is None),
            "" if share is None else f"{share:4.0%}",
            f"{seconds // 60}:{seconds % 60:02}",
        )
    return table
