"""Showing a command's stages and progress. All of it goes to standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from sinktrace.models.mentions import printable
from sinktrace.models.progress import Stage, tracking

if TYPE_CHECKING:
    from rich.table import Table

_STAGES_SHOWN = 12


@contextmanager
def showing_progress(or_lines: bool = False) -> Iterator[None]:
    """A bar for each stage on a terminal. Elsewhere nothing, `or_lines`: one as each begins."""
    if sys.stderr is None or not sys.stderr.isatty():
        with tracking(_echo_stage if or_lines else None):
            yield
        return
    from rich.console import Console
    from rich.live import Live

    # Libraries can take seconds to load before the first stage begins.
    console, starting = Console(stderr=True), [Stage("starting")]
    with (
        tracking(_echo_stage if or_lines and console.is_dumb_terminal else None) as tracker,
        Live(
            console=console,
            get_renderable=lambda: _bars(tracker.stages[-_STAGES_SHOWN:] or starting),
            transient=True,
            redirect_stdout=False,
        ),
    ):
        yield


def _title(stage: str) -> str:
    return printable(stage[:1].upper() + stage[1:])


def _echo_stage(stage: str) -> None:
    # A closed pipe or a full disk must not cost the work.
    with suppress(OSError):
        click.echo(f"{_title(stage)}...", err=True)


def _bars(stages: list[Stage]) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 1))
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
