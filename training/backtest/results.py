"""What a backtest found, and what follows from it: the content of backtest.json."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from sinktrace.models.graph import Array
from sinktrace.models.manifest import Method, Record
from sinktrace.training.periods import Period
from sinktrace.training.report.schema import Counts, Estimate, Rounded


class Showing(Record):
    """One model in one period."""

    detector: str
    pr_auc: Estimate
    recall_at_1_percent_of_all: Rounded
    sink_illicit_share: Rounded | None


class BacktestPeriod(Counts):
    """The models' figures are null where the period lacks a class."""

    period: Period
    frozen: Showing | None = None
    retrained: Showing | None = None
    gain: Estimate | None = Field(None, description="The retrained PR-AUC less the frozen.")


class Means(Record):
    """PR-AUC and base rate, each period counting once."""

    periods: int
    base_rate: Rounded
    frozen: Rounded
    retrained: Rounded


class Collapse(Record):
    """Where the frozen model's PR-AUC falls to under half, and the share of the loss won back."""

    period: str
    before: Means
    since: Means
    won_back: Rounded


class Backtest(Record):
    method: Method
    seed: int
    window: str | float | None
    frozen_at: str
    periods: list[BacktestPeriod]
    overall: Means
    collapse: Collapse | None
    notes: list[str]

    def conclusions(self) -> list[str]:
        overall, fall = self.overall, self.collapse
        said = [
            f"Mean test PR-AUC over {overall.periods} period{'s' * (overall.periods > 1)}: "
            f"{overall.frozen:.3f} frozen, {overall.retrained:.3f} retrained "
            f"(base rate {overall.base_rate:.3f})."
        ]
        if fall is None:
            return [*said, "The frozen model shows no lasting fall to under half its PR-AUC."]
        share = f"{fall.won_back:.0%}" if fall.won_back > 0 else "none"
        return [
            *said,
            f"The frozen model collapses at period {fall.period}: its mean PR-AUC falls from "
            f"{fall.before.frozen:.3f} to {fall.since.frozen:.3f}, while the base rate goes from "
            f"{fall.before.base_rate:.3f} to {fall.since.base_rate:.3f}.",
            f"From then on the retrained model averages {fall.since.retrained:.3f}, so retraining "
            f"wins back {share} of the loss.",
        ]


def means_of(figures: Array) -> Means:
    base_rate, frozen, retrained = figures.mean(0)
    return Means(periods=len(figures), base_rate=base_rate, frozen=frozen, retrained=retrained)


def find_collapse(names: Sequence[str], figures: Array) -> Collapse | None:
    """The best fit of one step down. `figures` has rows of base rate, frozen and retrained."""
    count, frozen = len(figures), figures[:, 1]
    # At least two periods on each side: one alone may be chance.
    falls = {at: frozen[:at].mean() - frozen[at:].mean() for at in range(2, count - 1)}
    at = max(falls, key=lambda at: falls[at] * np.sqrt(at * (count - at)), default=None)
    if at is None or falls[at] <= frozen[:at].mean() / 2:
        return None
    before, since = means_of(figures[:at]), means_of(figures[at:])
    won_back = (since.retrained - since.frozen) / falls[at]
    return Collapse(period=names[at], before=before, since=since, won_back=won_back)
