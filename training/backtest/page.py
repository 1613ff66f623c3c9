"""A backtest as a page with its plot."""

from matplotlib.figure import Figure

from sinktrace.training.backtest.results import Backtest
from sinktrace.training.report.drawing import BLUE, ORANGE, Series, draw, plot_periods
from sinktrace.training.report.pages import render

FILES = ("backtest.json", "backtest.html")


def _plot(figure: Figure, backtest: Backtest) -> None:
    rows, axes = backtest.periods, figure.subplots()
    names = [row.period.name for row in rows]
    retrained = [row.retrained.pr_auc if row.retrained else None for row in rows]
    frozen = [row.frozen.pr_auc if row.frozen else None for row in rows]
    if backtest.collapse:
        first, last = names.index(backtest.collapse.first), names.index(backtest.collapse.last)
        axes.axvspan(first - 0.5, last + 0.5, color="#f3e9e2", zorder=0, label="Collapse")
    series = [Series("Retrained", BLUE, retrained), Series("Frozen", ORANGE, frozen)]
    plot_periods(axes, names, series, [row.base_rate for row in rows], "Test PR-AUC")


def backtest_documents(backtest: Backtest) -> dict[str, bytes]:
    page = render("backtest.html", backtest=backtest, plot=draw(_plot, backtest, height=3.8))
    return dict(zip(FILES, (backtest.model_dump_json(indent=1).encode(), page), strict=True))
