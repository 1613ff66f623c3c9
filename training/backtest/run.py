"""Running a backtest. Each period is scored on the graph as it stood at that period's end."""

import numpy as np

from sinktrace.ingest.reader import Reading
from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.device import resolve_device
from sinktrace.models.errors import InputError, LimitError
from sinktrace.models.graph import UNLABELLED
from sinktrace.models.graph.walks import connected_to
from sinktrace.models.mentions import option
from sinktrace.models.scoring.conformance import has_values
from sinktrace.training.backtest.results import (
    Backtest,
    BacktestPeriod,
    Showing,
    find_collapse,
    means_of,
)
from sinktrace.training.data.communities import illicit_communities
from sinktrace.training.data.periods import (
    Period,
    boundary_before,
    cut_periods,
    default_length,
    moment_name,
    span_name,
)
from sinktrace.training.data.samples import (
    Sample,
    labelled_history,
    resolve_until,
    split_at,
)
from sinktrace.training.data.windows import parse_window, split_history
from sinktrace.training.evaluate.bootstrap import Bootstrap
from sinktrace.training.evaluate.evaluation import Evaluation, has_both_classes, on_test
from sinktrace.training.evaluate.results import counts
from sinktrace.training.evaluate.schema import Estimate
from sinktrace.training.fit.fitting import fit_model
from sinktrace.training.settings import Progress, TrainSettings, no_progress

FIRST_TRAINING_SHARE = 0.7
MOST_PERIODS = 200


def plan_periods(
    history: Sample, start: float | None, period: str | float | None, window: str | float | None
) -> list[Period]:
    unit, zone = history.graph.time_unit, history.graph.timezone
    time = np.where(history.label == UNLABELLED, np.nan, history.time)
    if not has_values(time):
        raise InputError("A backtest needs times, and the labelled nodes have none.")
    first, last = np.nanmin(time), np.nanmax(time)
    if start is None:
        start = boundary_before(first + FIRST_TRAINING_SHARE * (last - first), time, unit, zone)
    if not first <= start < last:
        raise InputError(
            "A backtest needs labels on both sides of its --start, and these run from "
            f"{span_name(first, last, unit, zone)}."
        )
    if period is not None:
        try:
            length = parse_window(period, unit)
        except InputError as error:
            raise InputError(str(error).replace(option("window"), option("period"))) from None
    elif window is not None:
        length = parse_window(window, unit)
    else:
        length = default_length(time, history.label, start, unit)
    if last - start > MOST_PERIODS * length:
        raise LimitError(
            f"A backtest trains a model for each period, and takes at most {MOST_PERIODS}. "
            "Give a longer --period or a later --start."
        )
    return cut_periods(time, np.nextafter(start, np.inf), start, length, unit, zone)


def _compare(
    period: Period, frozen: Evaluation, retrained: Evaluation, seed: int
) -> BacktestPeriod:
    known = frozen.label != UNLABELLED
    sample, nodes = frozen.sample, frozen.nodes[known]
    community = illicit_communities(sample, seed)[nodes]
    bootstrap = Bootstrap(frozen.label[known], sample.origin[nodes], seed, community)
    old, new = (bootstrap.ranking(each.score[known])[0] for each in (frozen, retrained))

    def showing(evaluation: Evaluation, pr_auc: Estimate) -> Showing:
        sink = evaluation.sink_profile()
        return Showing(
            detector=evaluation.model.spec.detector,
            pr_auc=pr_auc,
            recall_at_1_percent_of_all=evaluation.metrics().recall_at_1_percent_of_all,
            sink_illicit_share=sink.illicit / sink.labelled if sink.labelled else None,
        )

    return BacktestPeriod(
        **dict(counts(frozen.label)),
        period=period,
        frozen=showing(frozen, old.estimate()),
        retrained=showing(retrained, new.estimate()),
        gain=new.less(old).estimate(),
    )


def run_backtest(
    reading: Reading,
    settings: TrainSettings | None = None,
    period: str | float | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
) -> Backtest:
    """`settings.until` is the start: the last moment that the frozen model learns from."""
    settings, chosen = settings or TrainSettings(), resolve_device(device)
    graph, history, window = reading.graph, labelled_history(reading), settings.window
    periods = plan_periods(history, resolve_until(settings.until, graph), period, window)
    start = periods[0].after
    frozen: RiskModel | None = None
    rows, notes = [], list(reading.report.notes)
    for done, each in enumerate(periods):
        progress("Retraining and testing", done, len(periods))
        training, test = split_history(split_at(history, each.until)[0], each.after, window)
        if test is None or not has_both_classes(test.label[test.counted]):
            label = history.label[:0] if test is None else test.label[test.counted]
            rows.append(BacktestPeriod(**dict(counts(label)), period=each))
            continue
        if frozen is None:
            frozen = fit_model(split_history(history, start, window)[0], settings, chosen).model
        latest = frozen if each.after == start else fit_model(training, settings, chosen).model
        # A component scores the same alone, so those with no node of the period can go.
        test = test.take(connected_to(test.graph, test.counted))
        old = on_test(frozen, test)
        rows.append(
            _compare(each, old, old if latest is frozen else on_test(latest, test), settings.seed)
        )
        notes += [f"Period {each.name}, frozen model: {note}" for note in old.notes]

    tested = {
        row.period.name: (row.base_rate, row.frozen.pr_auc.value, row.retrained.pr_auc.value)
        for row in rows
        if row.frozen and row.retrained
    }
    if not tested:
        raise InputError(
            "No period holds both illicit and licit labels. Give a longer --period or an earlier "
            "--start. A label with no time of its own dates from its node's first edge."
        )
    figures = np.array(list(tested.values()))
    return Backtest(
        provenance=reading.provenance,
        method=settings.method,
        seed=settings.seed,
        window=window,
        frozen_at=moment_name(start, graph.time_unit, graph.timezone),
        timezone=graph.timezone if graph.time_unit == "seconds" else None,
        periods=rows,
        overall=means_of(figures),
        collapse=find_collapse(list(tested), figures),
        notes=notes,
    )
