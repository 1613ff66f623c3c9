"""`sinktrace backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sinktrace.app.cli.common.modelling import (
    device_option,
    echo_notes,
    method_option,
    seed_option,
    window_option,
)
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import (
    Paths,
    graph_inputs,
    label_inputs,
)
from sinktrace.app.cli.common.reporting import folder_option
from sinktrace.app.kit.terminal import echo_columns
from sinktrace.models.progress import begin_stage, report_progress

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions
    from sinktrace.training.backtest.daily_results import DailyBacktest, ReplayedDay
    from sinktrace.training.backtest.results import Backtest, BacktestPeriod

HEADER = ("Period", "Labelled", "Illicit", "Base rate", "Frozen PR-AUC", "Retrained PR-AUC")
DAILY_HEADER = ("Active", "Queue", "Reviews", "Illicit found", "PR-AUC")


def _day_cells(day: "ReplayedDay") -> list[str]:
    counts = (f"{count:,}" for count in (day.active, day.queue_size, day.reviews, day.found))
    return [day.period.name, *counts, "-" if day.pr_auc is None else f"{day.pr_auc:.3f}"]


def _cells(row: "BacktestPeriod") -> list[str]:
    cells = [row.period.name, f"{row.labelled:,}", f"{row.illicit:,}"]
    if not (row.frozen and row.retrained):
        return [*cells, "-", row.lack, "-"]
    figures = (row.base_rate, row.frozen.pr_auc.value, row.retrained.pr_auc.value)
    return [*cells, *(f"{figure:.3f}" for figure in figures)]


@click.command()
@graph_inputs
@label_inputs(required=True)
@method_option
@click.option(
    "--start",
    "until",
    metavar="TIME",
    help="The frozen model learns up to and including this time [70% through the labels' times, "
    "or with --daily the edges'].",
)
@click.option(
    "--period",
    metavar="LENGTH",
    help="How often to retrain, as 7d or, for steps, 1 [the window, or a round length that gives "
    "up to 16 periods].",
)
@click.option(
    "--daily",
    is_flag=True,
    help="Train once, then replay each later day (or step) against its look-back, and count the "
    "illicit accounts that its reviews find.",
)
@window_option
@seed_option
@device_option
@folder_option("backtest")
def backtest(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    labels: Paths,
    read_options: "ReadOptions",
    period: str | None,
    daily: bool,
    device: str,
    out: Path,
    **settings: Any,
) -> None:
    """Retrain and test period by period, beside the model frozen at the start.

    With --daily, replay the feed as a ledger would meet it.
    """
    if daily and period is not None:
        raise click.UsageError("--daily does not retrain, so it takes no --period.")
    with showing_progress(or_lines=True):
        from sinktrace.ingest.reader import read_graph
        from sinktrace.training.backtest.daily import run_daily_backtest
        from sinktrace.training.backtest.page import FILES, backtest_documents
        from sinktrace.training.backtest.run import run_backtest
        from sinktrace.training.report.pages import check_free, write_documents
        from sinktrace.training.settings import TrainSettings

        check_free(out, FILES)
        begin_stage("Reading")
        reading = read_graph(edges, nodes, labels, read_options, rates=rates)
        result: Backtest | DailyBacktest
        if daily:
            result = run_daily_backtest(reading, TrainSettings(**settings), device, report_progress)
            header = (result.day.capitalize(), *DAILY_HEADER)
            rows = [_day_cells(day) for day in result.replay.days]
        else:
            result = run_backtest(
                reading, TrainSettings(**settings), period, device, report_progress
            )
            header, rows = HEADER, [_cells(row) for row in result.periods]

    echo_notes(result.notes)
    zone = f" Dates are in {result.timezone}." if result.timezone else ""
    click.echo(f"The frozen model learned up to {result.frozen_at}.{zone}\n")
    echo_columns(header, rows)
    click.echo("\n".join(["", *result.conclusions()]))
    write_documents(out, backtest_documents(result))
    click.echo(f"Wrote {out / FILES[1]} and {FILES[0]}")
