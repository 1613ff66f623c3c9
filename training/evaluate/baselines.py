"""Rules so simple that a model must beat them to be worth having."""

import numpy as np

from sinktrace.models.graph import UNLABELLED, Array, Graph
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.structure import STRUCTURE
from sinktrace.models.scoring.conformance import has_values, in_asset, spellings_of_asset
from sinktrace.training.evaluate.evaluation import Evaluation
from sinktrace.training.metrics import average_precision


def _amount_moved(graph: Graph, inputs: InputSchema) -> Array | None:
    """None without amounts, or where assets are mixed and the model names none of them."""
    asset = next(iter(spellings_of_asset(graph, inputs)), None)
    if len(graph.assets) > 1 and asset is None:
        return None
    amount = in_asset(graph, asset).edge_amounts
    if not has_values(amount):
        return None
    ends = np.concatenate([graph.source, graph.target])
    moved = np.bincount(ends, np.tile(np.nan_to_num(amount), 2), graph.node_count)
    # Rounding hides the order of the rows in the sums.
    return moved.clip(max=np.finfo(np.float32).max).astype(np.float32)


def baseline_scores(evaluation: Evaluation) -> dict[str, Array]:
    """Each rule's scores for the labelled nodes. A measure ranks whichever way suits it here."""
    known = evaluation.label != UNLABELLED
    nodes, truth = evaluation.nodes[known], evaluation.label[known]
    structure = dict(
        zip(STRUCTURE, evaluation.views.measured.structure.cpu().numpy().T, strict=True)
    )
    measures = {
        "Degree": structure["payers"] + structure["payees"],
        "PageRank": structure["pagerank"],
        "Amount moved": _amount_moved(evaluation.sample.graph, evaluation.model.spec.inputs),
    }
    in_sink = evaluation.cluster[known] == int(evaluation.model.clusters.sink)
    scores = {"Sink cluster alone": in_sink.astype(float)}
    for name, values in measures.items():
        if values is not None:
            ways = {
                f"{name}, highest first": values[nodes],
                f"{name}, lowest first": -values[nodes],
            }
            better = max(ways, key=lambda way: average_precision(truth, ways[way]))
            scores[better] = ways[better]
    return scores | {"Base rate (no ranking)": np.zeros(len(nodes))}
