"""A model's scores on labels that it did not learn from, beside those of its rivals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from sinktrace.models.conformance import conform
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array
from sinktrace.models.manifest import Record
from sinktrace.models.model import Model
from sinktrace.models.view import View
from sinktrace.training.fitting import Fitted
from sinktrace.training.metrics import Metrics, measure
from sinktrace.training.samples import Sample


class SinkProfile(Record):
    """The sink cluster among the evaluated nodes. A true sink has no outgoing edge."""

    cluster: int
    archetype: str
    labelled: int
    illicit: int
    true_sinks: int
    true_sinks_inside: int


@dataclass(frozen=True)
class Evaluation:
    """`nodes` are the evaluated positions in `view`; every other array has a row for each of them.

    `rivals` ranks the same nodes by other candidates, the paper's method always among them.
    """

    kind: Literal["validation", "test"]
    model: Model
    view: View
    nodes: Array
    label: Array
    time: Array
    score: Array
    rivals: Mapping[str, Array]

    @property
    def ids(self) -> pa.Array:
        return self.view.graph.ids.take(self.nodes)

    @property
    def cluster(self) -> Array:
        cluster: Array = self.view.cluster.cpu().numpy()[self.nodes]
        return cluster

    def metrics(self) -> Metrics:
        return measure(self.label, self.score, self.ids, self.model.spec.risk_threshold)

    def sink_profile(self) -> SinkProfile:
        """Labels are counted among the evaluated nodes, true sinks over the whole graph."""
        sink = int(self.model.clusters.sink)
        inside = self.label[self.cluster == sink]
        true_sinks = self.view.adjacency.payees.degree == 0
        return SinkProfile(
            cluster=sink,
            archetype=self.model.spec.clusters[sink].archetype,
            labelled=int((inside != UNLABELLED).sum()),
            illicit=int((inside == ILLICIT).sum()),
            true_sinks=int(true_sinks.sum()),
            true_sinks_inside=int((self.view.cluster[true_sinks] == sink).sum()),
        )


def has_both_classes(label: Array) -> bool:
    return bool((label == ILLICIT).any() and (label == LICIT).any())


def on_validation(fitted: Fitted, sample: Sample) -> Evaluation:
    nodes = np.flatnonzero(fitted.folds.held_out)
    scores: dict[str, Array] = {name: score[nodes] for name, score in fitted.held_out.items()}
    chosen = scores[fitted.model.spec.detector]
    label, time = sample.label[nodes], sample.time[nodes]
    return Evaluation("validation", fitted.model, fitted.view, nodes, label, time, chosen, scores)


def on_test(model: Model, sample: Sample, allow_span_mismatch: bool = True) -> Evaluation:
    view = model.view(conform(sample.graph, model.spec.inputs, allow_span_mismatch).graph)
    nodes = np.flatnonzero(sample.counted)
    score = model.score(view).cpu().numpy()[nodes]
    rivals = {"paper": model.parts["paper"].log_odds(view).cpu().numpy()[nodes]}
    label, time = sample.label[nodes], sample.time[nodes]
    return Evaluation("test", model, view, nodes, label, time, score, rivals)
