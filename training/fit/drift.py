"""What a bundle remembers of its training data, so that batches can be compared with it."""

import numpy as np

from sinktrace.models.explain.wording import NO_UNIT, factor_label
from sinktrace.models.graph import Array, Graph
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import View
from sinktrace.models.scoring.conformance import conform
from sinktrace.models.scoring.drift import Histogram, Reference
from sinktrace.training.fit.fitting import Fitted
from sinktrace.training.fit.large import drawn
from sinktrace.training.fit.views import Views

_SAMPLED_NODES = 50_000
# Fixed bins. Deciles would crowd near 0, and report drift among scores that are all negligible.
_SCORE_EDGES = np.array([0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9])


def _deciles(values: Array) -> Array:
    known = values[~np.isnan(values)]
    if not len(known):
        return known
    edges = np.quantile(known, np.arange(1, 10) / 10, method="lower")
    # A value that fills a decile gets a bin of its own, so that a move below it shows too.
    distinct, repeats = np.unique(edges, return_counts=True)
    return np.union1d(distinct, np.nextafter(distinct[repeats > 1], -np.inf, dtype=values.dtype))


def drift_reference(fitted: Fitted, real: Graph | None = None) -> Reference:
    """`real` is the graph as it was given, where the model was fitted to a planted copy."""
    views, spec = fitted.views, fitted.model.spec
    # Held-out scores, because those of training nodes are more extreme than a new batch's.
    scores = fitted.held_out[spec.detector][fitted.folds.held_out & ~views.graph.is_outside]
    if real is not None:
        views = Views.of(fitted.model, conform(real, spec.inputs, allow_span_mismatch=True).graph)
        scores = views.of_all(fitted.model.score)[~real.is_outside]
    sample = views.of_nodes(drawn(views.node_count, _SAMPLED_NODES, 0), View.values).cpu().numpy()
    measures = {}
    for measure, values in zip(views.measures, sample.T.copy(), strict=True):
        label = factor_label(measure, Scope(), spec.inputs)
        if measure.unit == "amount":
            label += f" ({spec.inputs.asset or NO_UNIT})"
        measures[measure.name] = Histogram.of(label, _deciles(values), values)
    return Reference(
        measures=measures,
        given=tuple(measure.name for measure in views.measures if measure.given),
        clusters=Histogram.of("Clusters", np.arange(len(spec.clusters) - 1), views.cluster),
        scores=Histogram.of("Scores", _SCORE_EDGES, scores),
    )
