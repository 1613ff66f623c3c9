"""Fitting a model to the training period: learn, compare on validation, keep the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from sinktrace.models.detectors.catalogue import BASELINE
from sinktrace.models.detectors.model import RiskModel, calibrated
from sinktrace.models.graph import ILLICIT, UNLABELLED, Array
from sinktrace.models.manifest import Calibration, DetectorName, InputSchema, Method, ModelSpec
from sinktrace.models.measures.catalogue import PAPER_MEASURES, measures_for
from sinktrace.models.scoring.conformance import conform
from sinktrace.training.data.samples import Sample
from sinktrace.training.fit.calibration import fit_platt, fit_weights
from sinktrace.training.fit.clustering import fit_clusters, profile_clusters
from sinktrace.training.fit.folds import Folds, make_folds
from sinktrace.training.fit.inputs import feature_medians, input_schema, typical_values
from sinktrace.training.fit.large import is_large, sampling_notes
from sinktrace.training.fit.learners import LEARNERS, Task
from sinktrace.training.fit.views import MeasuredShards, Views
from sinktrace.training.metrics import average_precision, best_f1_threshold
from sinktrace.training.settings import Progress, TrainSettings, no_progress

# The detectors whose log-odds each candidate adds up.
CANDIDATES: dict[DetectorName, tuple[str, ...]] = {
    "paper": ("paper",),
    "trees": ("trees",),
    "network": ("network",),
    "blend": ("trees", "network"),
    "transfers": ("transfers", "trees"),
}
# One period is a poor judge between candidates: a single large scheme can decide it.
AUTO_PERIODS = 3
# The candidates that each method chooses among. A tie goes to the first.
CHOICES: dict[Method, tuple[DetectorName, ...]] = {
    "paper": ("paper",),
    "auto": ("transfers", "blend", "trees", "network"),
}


@dataclass(frozen=True)
class Fitted:
    """`held_out` has each candidate's calibrated scores, valid where `folds.held_out` is."""

    model: RiskModel
    views: Views
    folds: Folds
    held_out: Mapping[DetectorName, Array]
    epochs: Mapping[str, int]
    notes: list[str]


def _calibrate(truth: Array, log_odds: Mapping[str, Array], weigh: bool) -> Calibration:
    """Detectors of accounts see the same things, so they are scaled to true log-odds and weighed
    alike. How much the transfers add to them differs greatly between graphs, and is fitted.

    Without `weigh`, all count as they are.
    """
    if not weigh:
        slope, intercept = fit_platt(truth, np.stack(list(log_odds.values())).sum(0, np.float64))
        return Calibration(weights=dict.fromkeys(log_odds, slope), intercept=intercept)
    of_accounts = {name: each for name, each in log_odds.items() if name != "transfers"}
    slopes = {name: fit_platt(truth, values)[0] for name, values in of_accounts.items()}
    mixed = np.sum([slopes[name] * each.astype(float) for name, each in of_accounts.items()], 0)
    others = {name: each for name, each in log_odds.items() if name not in of_accounts}
    fitted, intercept = fit_weights(truth, np.column_stack([mixed, *others.values()]))
    weights = {name: fitted[0] * slope for name, slope in slopes.items()}
    return Calibration(
        weights=weights | dict(zip(others, fitted[1:], strict=True)), intercept=intercept
    )


def _population(label: Array, folds: Folds, inputs: InputSchema) -> str:
    nodes = "owners" if inputs.uses_owners else "nodes"
    where = "the training period" if folds.after is None else "the end of the training period"
    share, unlabelled = (label == ILLICIT).mean(), int((label == UNLABELLED).sum())
    if unlabelled:
        return (
            f"A score is the chance of being labelled illicit among {nodes} like the "
            f"{len(label):,} held out from {where}, of which {share:.1%} were. Of those {nodes} "
            f"{unlabelled:,} have no label, and any of them may be illicit too, so the true chance "
            "is higher."
        )
    return (
        f"A score is the chance of being illicit among {nodes} like the {len(label):,} labelled "
        f"ones held out from {where}, of which {share:.1%} are illicit. Where illicit nodes are "
        "rarer than that, as they usually are among unlabelled nodes, the true chance is lower."
    )


def _accounts_in_windows(sample: Sample) -> Array | None:
    """A node that retraining added lies in no window, and stands for itself."""
    if sample.window_end is None:
        return None
    return np.where(np.isnan(sample.window_end), -1 - np.arange(len(sample.origin)), sample.origin)


def _task(sample: Sample, views: Views, folds: Folds, seed: int, progress: Progress) -> Task:
    is_known = np.isin(sample.origin, sample.origin[sample.labelled])
    unlabelled = np.random.default_rng(seed).permutation(np.flatnonzero(sample.counted & ~is_known))
    at_random = (
        make_folds(replace(sample, has_own_times=False), seed) if folds.after is not None else folds
    )
    truth = sample.label[sample.labelled]
    return Task(
        views,
        sample.labelled,
        truth,
        folds,
        seed,
        progress,
        unlabelled,
        at_random.held_out_in,
        sample.transfer_label,
        sample.skipped_edges,
        _accounts_in_windows(sample),
    )


def _latest_copies(task: Task) -> Task:
    """Each labelled account once. On every copy, a network that is only compared with would take
    most of a windowed training's time."""
    if task.account is None:
        return task
    from_the_end = np.unique(task.account[task.labelled][::-1], return_index=True)[1]
    kept = np.sort(len(task.labelled) - 1 - from_the_end)
    return replace(task, labelled=task.labelled[kept], truth=task.truth[kept])


def candidate_choices(
    method: Method, inputs: InputSchema
) -> tuple[list[DetectorName], list[DetectorName]]:
    """The candidates to compare, and those that may be kept. Where transfers can be scored, the
    model does score them, and a network adds nothing but time."""
    others: list[DetectorName] = [name for name in CHOICES[method] if name != "transfers"]
    if "transfers" in CHOICES[method] and (inputs.uses_amounts or inputs.uses_times):
        return ["transfers", "trees"], ["transfers"]
    return others, others


def fit_model(
    sample: Sample,
    settings: TrainSettings,
    device: torch.device,
    progress: Progress = no_progress,
    weigh: bool = True,
) -> Fitted:
    auto, seed = settings.method == "auto", settings.seed
    folds = make_folds(sample, seed, AUTO_PERIODS if auto else 1)
    progress("Measuring the graph", 0, 1)
    inputs = input_schema(sample, settings.method)
    conformed = conform(
        sample.graph, inputs.model_copy(update={"span": None, "amount_scale": None})
    )
    measures = measures_for(inputs) if auto else PAPER_MEASURES
    measured = MeasuredShards(conformed.graph, inputs, measures, device)
    clusters = fit_clusters(measured.structure, sample.label, seed, is_large(sample.graph))
    views = Views(measured, clusters, feature_medians(conformed.graph, device))
    views.measure_kept(lambda done, count: progress("Measuring the graph", done, count))

    task = _task(sample, views, folds, seed, progress)
    compared, choices = candidate_choices(settings.method, inputs)
    candidates = {name: each for name, each in CANDIDATES.items() if name in (BASELINE, *compared)}
    needed = {detector for members in candidates.values() for detector in members}
    tasks = {BASELINE: _latest_copies(task)} if auto else {}
    learners = {
        name: learner(tasks.get(name, task)) for name, learner in LEARNERS.items() if name in needed
    }

    # A queue is cut from all the traffic, so that is what scores are fitted to, except the paper's.
    watched = folds.held_out & sample.counted & (auto | (sample.label != UNLABELLED))
    truth = (sample.label[watched] == ILLICIT).astype(np.int8)
    calibrations = {
        name: _calibrate(truth, {each: learners[each].held_out[watched] for each in members}, weigh)
        for name, members in candidates.items()
    }
    log_odds = {name: torch.from_numpy(learner.held_out) for name, learner in learners.items()}
    held_out = {name: calibrated(each, log_odds).numpy() for name, each in calibrations.items()}
    best = max(choices, key=lambda name: average_precision(truth, held_out[name][watched]))

    kept = dict.fromkeys((BASELINE, *candidates[best]))
    detectors = {name: learners[name].refit() for name in kept}
    threshold = settings.risk_threshold
    if threshold is None:
        threshold = best_f1_threshold(truth, held_out[best][watched])
    spec = ModelSpec(
        method=settings.method,
        detector=best,
        inputs=inputs,
        measures=measures,
        clusters=profile_clusters(clusters, measured.structure, sample.label),
        calibration=calibrations[best],
        calibrated_to=_population(sample.label[watched], folds, inputs),
        risk_threshold=threshold,
    )
    scopes = [scope for name in candidates[best] for scope in detectors[name].scopes()]
    typical = typical_values(views, sample.label, scopes, seed)
    model = RiskModel(spec, clusters, views.fill, typical, detectors)
    epochs = {name: each.epochs for name, each in learners.items() if each.epochs is not None}
    notes = [*conformed.notes, *sampling_notes(sample.graph, sample.label, auto)]
    return Fitted(model, views, folds, held_out, epochs, notes)
