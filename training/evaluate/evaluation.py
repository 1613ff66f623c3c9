"""A model's scores on labels that it did not learn from, beside those of its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.structure import STRUCTURE
from sinktrace.models.measures.table import View
from sinktrace.models.scoring.conformance import Conformed, conform
from sinktrace.models.scoring.ranking import ScoreOptions
from sinktrace.training.data.samples import Sample, node_times
from sinktrace.training.evaluate.schema import Kind, SinkProfile
from sinktrace.training.fit.fitting import Fitted
from sinktrace.training.fit.views import Views
from sinktrace.training.metrics import Metrics, measure


@dataclass(frozen=True)
class Evaluation:
    """`nodes` are the evaluated positions in `sample` and `views`. Other arrays follow them.

    `rivals` ranks the same nodes by other candidates, the paper's method always among them.
    """

    kind: Kind
    model: RiskModel
    sample: Sample
    views: Views
    nodes: Array
    score: Array
    rivals: Mapping[str, Array]
    notes: Sequence[str] = ()

    @cached_property
    def label(self) -> Array:
        label: Array = self.sample.label[self.nodes]
        return label

    @cached_property
    def traffic(self) -> Array:
        """The positions in `nodes` of those that would have a label here if they had one at all."""
        withheld = self.sample.withheld
        if withheld is None:
            return np.arange(len(self.nodes))
        return np.flatnonzero(~withheld[self.nodes])

    @cached_property
    def confirmed(self) -> Array:
        """Of `traffic`: 1 if labelled illicit, and 0 if licit or unlabelled."""
        confirmed: Array = (self.label[self.traffic] == ILLICIT).astype(np.int8)
        return confirmed

    @cached_property
    def time(self) -> Array:
        time: Array = activity_times(self.sample)[self.nodes]
        return time

    @property
    def ids(self) -> pa.Array:
        return self.views.graph.ids.take(self.nodes)

    @property
    def cluster(self) -> Array:
        cluster: Array = self.views.cluster[self.nodes]
        return cluster

    def metrics(self) -> Metrics:
        return measure(self.label, self.score, self.ids, self.model.spec.risk_threshold)

    def sink_profile(self) -> SinkProfile:
        """Labels are counted among the evaluated nodes, true sinks over the whole graph."""
        sink = int(self.model.clusters.sink)
        inside = self.label[self.cluster == sink]
        true_sinks = self.views.measured.structure[:, STRUCTURE.index("payees")].cpu().numpy() == 0
        return SinkProfile(
            cluster=sink,
            archetype=self.model.spec.clusters[sink].archetype,
            labelled=int((inside != UNLABELLED).sum()),
            illicit=int((inside == ILLICIT).sum()),
            true_sinks=int(true_sinks.sum()),
            true_sinks_inside=int((self.views.cluster[true_sinks] == sink).sum()),
        )


def has_both_classes(label: Array) -> bool:
    return bool((label == ILLICIT).any() and (label == LICIT).any())


def activity_times(sample: Sample) -> Array:
    """`sample.time`, except that a node in a window has the time of that window's end, and one
    beside windows that of its first edge."""
    if not sample.window_spans:
        return sample.time
    first = node_times(replace(sample.graph, node_time=None))
    end = sample.window_end
    return first if end is None else np.where(np.isnan(end), first, end)


def on_validation(fitted: Fitted, sample: Sample) -> Evaluation:
    nodes = np.flatnonzero(fitted.folds.held_out & sample.counted)
    scores: dict[str, Array] = {name: score[nodes] for name, score in fitted.held_out.items()}
    chosen = scores[fitted.model.spec.detector]
    return Evaluation("validation", fitted.model, sample, fitted.views, nodes, chosen, scores)


def _conform(sample: Sample, inputs: InputSchema, options: ScoreOptions) -> Conformed:
    graph, allowed = sample.graph, (options.allow_span_mismatch, options.allow_amount_mismatch)
    if not sample.window_spans:
        return conform(graph, inputs, *allowed)
    # The span that must fit the model is one window's, not that of all of them side by side.
    end = graph.edge_times.min() + np.median(sample.window_spans)
    one_window = replace(graph, time=graph.edge_times.clip(max=end))
    conformed = conform(one_window, inputs, *allowed)
    time = graph.time if inputs.uses_times else None
    return replace(conformed, graph=replace(conformed.graph, time=time))


def on_test(model: RiskModel, sample: Sample, options: ScoreOptions | None = None) -> Evaluation:
    """Without `options` the sample is the rest of the model's own history, and is never refused."""
    conformed = _conform(sample, model.spec.inputs, options or ScoreOptions().unchecked())
    unlike = [
        f"As a batch, the graph that was tested on would be refused: {why}."
        for why in conformed.mismatches.values()
    ]
    notes = conformed.notes if options else [*unlike, *conformed.remarks]

    def scores(view: View) -> torch.Tensor:
        score = paper = model.score(view)
        if model.spec.detector != "paper":
            paper = model.detectors["paper"].log_odds(view).double()
        return torch.stack([score, paper])

    views, nodes = Views.of(model, conformed.graph), np.flatnonzero(sample.counted)
    score, paper = views.of_all(lambda view: scores(view).T)[nodes].T.copy()
    return Evaluation("test", model, sample, views, nodes, score, {"paper": paper}, notes)
