"""From a graph and its labels to a model that can be saved as a bundle."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sinktrace.models.bundle import save_bundle
from sinktrace.models.device import resolve_device
from sinktrace.models.errors import InputError
from sinktrace.models.explain.wording import duration
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Graph, Labels
from sinktrace.models.graph.provenance import Provenance
from sinktrace.models.manifest import DRIFT_FILE, PENDING_VERSION, Manifest
from sinktrace.models.mentions import option
from sinktrace.models.scoring.conformance import conform
from sinktrace.training.arguments import check_type
from sinktrace.training.data.samples import (
    Sample,
    content_hash,
    resolve_until,
    whole_sample,
)
from sinktrace.training.data.windows import parse_window, split_history
from sinktrace.training.evaluate.evaluation import (
    Evaluation,
    has_both_classes,
    on_test,
    on_validation,
)
from sinktrace.training.evaluate.schema import Planting, Report, today
from sinktrace.training.fit.drift import drift_reference
from sinktrace.training.fit.fitting import Fitted, fit_model
from sinktrace.training.fit.folds import has_enough_labels
from sinktrace.training.fit.inputs import typical_values, weighed_scopes
from sinktrace.training.fit.planted import fit_planted, without_features
from sinktrace.training.fit.views import Views
from sinktrace.training.report.assembly import describe_training, report_on_training
from sinktrace.training.report.page import report_documents
from sinktrace.training.settings import Progress, TrainSettings, no_progress


@dataclass(frozen=True)
class TrainedModel:
    """`test` is None without `until`, or where the labels after it lack one of the classes.

    `parent` is the version of the model that this one was retrained from. `sample` is always
    real data. Where there is a `planting`, `fitted` and `validation` are of its planted copies.
    """

    settings: TrainSettings
    until: float | None
    sample: Sample
    fitted: Fitted
    validation: Evaluation
    test: Evaluation | None
    notes: list[str]
    parent: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    planting: Planting | None = None

    def metrics(self) -> dict[str, Any]:
        return {
            each.kind: each.metrics().model_dump()
            | {"sink_cluster": each.sink_profile().model_dump()}
            for each in (self.validation, self.test)
            if each
        }

    @cached_property
    def report(self) -> Report:
        training = describe_training(
            self.sample,
            self.validation,
            self.fitted.folds,
            self.settings,
            self.notes,
            self.planting,
        )
        report = report_on_training(training, self.validation, self.test, self.until)
        identity = {"trained_on": today(), "parent": self.parent, "provenance": self.provenance}
        return report.model_copy(update=identity)

    def save(self, folder: Path | str) -> Manifest:
        hashes = self.provenance.hashes()
        found = {"epochs": dict(self.fitted.epochs), "timezone": self.sample.graph.timezone}
        record = {
            "seed": self.settings.seed,
            "settings": self.settings.model_dump() | found,
            "training_data": {"content": content_hash(self.sample), **hashes},
            "metrics": self.metrics(),
        }
        report = self.report.model_copy(update={"version": PENDING_VERSION})
        if self.test or self.planting:
            # The drift's reference is of another graph than the report. One at a time is enough.
            (self.test or self.validation).views.release()
        reference = drift_reference(self.fitted, self.sample.graph if self.planting else None)
        drift = {DRIFT_FILE: reference.model_dump_json().encode()}
        documents = report_documents(report) | drift
        return save_bundle(Path(folder), self.fitted.model, record, documents)


def settings_of(manifest: Manifest) -> TrainSettings:
    return TrainSettings(**{name: manifest.settings[name] for name in TrainSettings.model_fields})


def _with_real_typical(fitted: Fitted, real: Sample, seed: int) -> Fitted:
    """Reasons show a value beside the typical one, which planted transfers must not have moved."""
    model = fitted.model
    graph = conform(real.graph, model.spec.inputs, allow_span_mismatch=True).graph
    ordinary = np.where(real.counted & (real.label != ILLICIT), LICIT, UNLABELLED)
    typical = typical_values(Views.of(model, graph), ordinary, weighed_scopes(model), seed)
    return replace(fitted, model=replace(model, typical=typical))


def train_on(
    sample: Sample, settings: TrainSettings, device: torch.device, progress: Progress = no_progress
) -> TrainedModel:
    """From the labels where they are enough, else from planted schemes and any labels."""
    if settings.method == "paper" or has_enough_labels(sample):
        fitted = fit_model(sample, settings, device, progress)
        validation = on_validation(fitted, sample)
        return TrainedModel(settings, None, sample, fitted, validation, None, fitted.notes)
    fitted, planted = fit_planted(sample, settings, device, progress)
    planting = Planting(**{name: getattr(planted, name) for name in Planting.model_fields})
    real, validation = without_features(sample), on_validation(fitted, planted.sample)
    fitted.views.release()
    fitted = _with_real_typical(fitted, real, settings.seed)
    return TrainedModel(
        settings, None, real, fitted, validation, None, fitted.notes, planting=planting
    )


def _check_labels(labels: Labels, graph: Graph) -> None:
    check_type("labels", labels, Labels, "the `labels` of a reading")
    if len(labels.value) != graph.node_count:
        raise InputError(
            f"The labels were read with a graph of {len(labels.value):,} nodes, and this one has "
            f"{graph.node_count:,}. Take the graph and the labels from one call of `read_graph`."
        )
    if labels.ids is not None and not labels.ids.equals(graph.ids):
        raise InputError(
            "The labels were read with a graph of other nodes, or of the same in another order. "
            "Take the graph and the labels from one call of `read_graph`."
        )


def _on_short_history(training: Sample, settings: TrainSettings) -> list[str]:
    unit, learned = training.graph.time_unit, training.window
    if not (settings.window and learned) or learned >= parse_window(settings.window, unit):
        return []
    return [
        f"The training period spans only {duration(learned, unit)}, which is less than "
        f"{option('window', str(settings.window))}. The model looks back that far, and no further."
    ]


def train(
    graph: Graph,
    labels: Labels | None = None,
    settings: TrainSettings | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
    provenance: Provenance | None = None,
) -> TrainedModel:
    """`provenance`, a reading's, names the files in the bundle. Labels carry their own."""
    settings = settings or TrainSettings()
    chosen = resolve_device(device)
    check_type("graph", graph, Graph, "the `graph` of a reading")
    check_type("settings", settings, TrainSettings, "a TrainSettings")
    if labels is not None:
        _check_labels(labels, graph)
    elif settings.method == "paper":
        raise InputError(
            f"The paper's method needs labels. Without {option('method', 'paper')}, training "
            "learns from planted schemes."
        )
    until = resolve_until(settings.until, graph)
    training, later = split_history(whole_sample(graph, labels), until, settings.window)
    trained = train_on(training, settings, chosen, progress)

    fitted, notes, test = trained.fitted, list(trained.notes), None
    if later and has_both_classes(later.label[later.counted]):
        progress("Testing", 0, 1)
        fitted.views.release()
        test = on_test(fitted.model, later)
        progress("Testing", 1, 1)
    elif later and labels:
        notes.append(
            f"The labels after {option('until')} do not hold both classes, so nothing was tested."
        )
    elif later:
        notes.append(
            f"There are no labels to test on, so the data after {option('until')} went unused."
        )
    notes += _on_short_history(training, settings)
    if len(graph.assets) > 1 and not graph.chosen_asset and fitted.model.spec.inputs.asset:
        notes.append(
            f"The edges mix {len(graph.assets)} assets. The model uses amounts in the commonest, "
            f"{fitted.model.spec.inputs.asset}; {option('asset')} chooses another."
        )
    provenance = provenance or (labels.provenance if labels else Provenance())
    return replace(trained, until=until, test=test, notes=notes, provenance=provenance)
