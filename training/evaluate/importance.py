"""Which factors move the scores most, from the attributions that give alerts their reasons."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.explain.transfers import LABEL as OF_TRANSFERS
from sinktrace.models.explain.wording import factor_label
from sinktrace.models.graph import Array
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import View
from sinktrace.models.scoring.ranking import queue_size, rank_order
from sinktrace.training.evaluate.evaluation import Evaluation
from sinktrace.training.evaluate.schema import FactorShare, Importance
from sinktrace.training.fit.inputs import weighed_scopes

SAMPLE_SIZE = 150
LISTED = 10


def _strongest(labels: Sequence[str], weights: Array, queued: int) -> list[FactorShare]:
    """`weights` is (nodes, labels), and its first `queued` rows are from the queue."""
    totals = (np.abs(part).sum(0) for part in np.split(weights, [queued]))
    in_queue, overall = (total / (total.sum() or 1) for total in totals)
    return [
        FactorShare(label=labels[each], share_in_queue=in_queue[each], share_overall=overall[each])
        for each in np.argsort(-in_queue, kind="stable")[:LISTED]
        if in_queue[each] > 0
    ]


def importance(evaluation: Evaluation, seed: int) -> Importance:
    model, views = evaluation.model, evaluation.views
    random = np.random.default_rng(seed)
    ranked = evaluation.nodes[rank_order(evaluation.score, evaluation.ids)]
    queued, anyone = (
        random.choice(among, min(len(among), SAMPLE_SIZE), replace=False)
        for among in (ranked[: queue_size(len(ranked))], evaluation.nodes)
    )
    scopes = weighed_scopes(model)

    def shares(view: View, nodes: Tensor) -> Tensor:
        """A column for each measure in each scope, and perhaps one for the transfers."""
        attributed, of_transfers = model.attribute(view, nodes), model.transfer_share(view, nodes)
        columns = [attributed[scope].double() for scope in scopes]
        return torch.cat(columns + ([] if of_transfers is None else [of_transfers[:, None]]), 1)

    found = views.of_nodes(np.concatenate([queued, anyone]), shares).cpu().numpy()
    weights, of_transfers = np.split(found, [len(scopes) * len(views.measures)], 1)
    weights = weights.reshape(len(found), len(scopes), -1)

    def strongest(scopes: Iterable[Scope], columns: Array) -> list[FactorShare]:
        inputs = model.spec.inputs
        labels = [factor_label(each, scope, inputs) for scope in scopes for each in views.measures]
        if of_transfers.size:
            labels.append(OF_TRANSFERS)
            columns = np.column_stack([columns, of_transfers])
        return _strongest(labels, columns, len(queued))

    return Importance(
        queue_sample=len(queued),
        overall_sample=len(anyone),
        measures=strongest([Scope()], weights.sum(1)),
        factors=strongest(scopes, weights.reshape(len(weights), -1)),
    )
