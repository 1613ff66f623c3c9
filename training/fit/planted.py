"""Fitting a model to planted schemes, where there are too few labels to fit and validate one."""

from dataclasses import replace

import numpy as np
import torch

from sinktrace.ingest.cells import counted
from sinktrace.models.graph import ILLICIT, LICIT
from sinktrace.models.scoring.conformance import conform
from sinktrace.training.data.planting import Planted, plant
from sinktrace.training.data.samples import Sample
from sinktrace.training.fit.fitting import Fitted, fit_model
from sinktrace.training.fit.folds import FEWEST_LABELS, FOLD_COUNT
from sinktrace.training.fit.inputs import input_schema
from sinktrace.training.fit.large import sampling_notes
from sinktrace.training.settings import Progress, TrainSettings


def without_features(sample: Sample) -> Sample:
    """Planting leaves node features as they were, so a member's would disagree with its transfers,
    and a model would learn to look for that."""
    return replace(sample, graph=replace(sample.graph, features=None, feature_names=()))


def _population(planted: Planted) -> str:
    share = planted.members / planted.sample.counted.sum()
    return (
        "A score is the chance that a node is in a planted scheme, in a copy of the training graph "
        f"where {share:.1%} of the nodes were. It says how much a node looks like those schemes, "
        "and is not the chance of real laundering: read scores as a ranking only."
    )


def _on_labels(sample: Sample) -> list[str]:
    """Of those that were given for training. Retraining speaks of its decisions itself."""
    illicit, licit = (
        len(np.unique(sample.origin[sample.counted & (sample.label == each)]))
        for each in (ILLICIT, LICIT)
    )
    if not illicit + licit:
        return []
    return [
        f"The labels ({illicit:,} illicit, {licit:,} licit) are not enough to validate a model on: "
        f"that takes {FOLD_COUNT} of each class, and {FEWEST_LABELS} in all. They were learned "
        "beside planted schemes, and count in no validation figure."
    ]


def fit_planted(
    sample: Sample, settings: TrainSettings, device: torch.device, progress: Progress
) -> tuple[Fitted, Planted]:
    """What the model expects of a batch is taken from the real graph, not from the planted one."""
    progress("Planting schemes", 0, 1)
    inputs = input_schema(without_features(sample), settings.method)
    real = conform(sample.graph, inputs.model_copy(update={"span": None, "amount_scale": None}))
    planted = plant(replace(sample, graph=real.graph), settings.seed)
    progress("Planting schemes", 1, 1)
    # Planted schemes cannot say which detector finds real ones, so neither is weighed by them.
    fitted = fit_model(planted.sample, settings, device, progress, weigh=False)
    changes = {
        "inputs": inputs,
        "calibrated_to": _population(planted),
        "learned_from": "both" if len(sample.labelled) else "planted",
    }
    model = replace(fitted.model, spec=fitted.model.spec.model_copy(update=changes))
    sampling = sampling_notes(planted.sample.graph, planted.sample.label, has_trees=True)
    notes = [*real.notes, *sampling, *_on_labels(sample)]
    if names := sample.graph.feature_names:
        notes.append(
            f"Left out {counted(len(names), 'node feature')}: planted schemes cannot show what "
            "node features say of laundering."
        )
    return replace(fitted, model=model, notes=notes), planted
