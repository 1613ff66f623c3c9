"""Which factors move the scores most, from the attributions that give alerts their reasons."""

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.neighbourhood import Scope
from sinktrace.models.ranking import queue_size, rank_order
from sinktrace.models.wording import factor_label
from sinktrace.training.evaluation import Evaluation
from sinktrace.training.report.schema import Factor, Importance

SAMPLE_SIZE = 150
FACTORS_LISTED = 15


def _shares(weights: Array) -> Array:
    """From (scopes, nodes, measures) to each scope and measure's share of the whole."""
    total: Array = np.abs(weights).sum(1, dtype=np.float64)
    return total / (total.sum() or 1)


def importance(evaluation: Evaluation, seed: int) -> Importance:
    model, view = evaluation.model, evaluation.view
    random = np.random.default_rng(seed)
    ranked = evaluation.nodes[rank_order(evaluation.score, evaluation.ids)]
    queued, anyone = (
        random.choice(among, min(len(among), SAMPLE_SIZE), replace=False)
        for among in (ranked[: queue_size(len(ranked))], evaluation.nodes)
    )
    attributed = model.attribute(view, view.adjacency.tensor(np.concatenate([queued, anyone])))
    scopes: list[Scope] = list(attributed)
    weights = np.stack([each.cpu().numpy() for each in attributed.values()])
    in_queue, overall = map(_shares, np.split(weights, [len(queued)], axis=1))
    strongest = np.argsort(-in_queue, axis=None, kind="stable")[:FACTORS_LISTED]
    factors = [
        Factor(
            label=factor_label(view.measures[measure], scopes[scope], model.spec.inputs),
            share_in_queue=in_queue[scope, measure],
            share_overall=overall[scope, measure],
        )
        for scope, measure in zip(*np.unravel_index(strongest, in_queue.shape), strict=True)
        if in_queue[scope, measure] > 0
    ]
    return Importance(queue_sample=len(queued), overall_sample=len(anyone), factors=factors)
