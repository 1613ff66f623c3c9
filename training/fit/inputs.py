"""What is learned about the inputs themselves: their schema and typical values."""

import math

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.errors import InputError
from sinktrace.models.graph import LICIT, Array, Graph
from sinktrace.models.manifest import InputSchema, Method
from sinktrace.models.measures.neighbourhood import Scope, path_values
from sinktrace.models.measures.table import View
from sinktrace.models.scoring.amount_scale import amount_scale
from sinktrace.models.scoring.conformance import edge_span, has_values, in_asset
from sinktrace.training.data.periods import DAY, finest_step
from sinktrace.training.data.samples import Sample
from sinktrace.training.fit.views import Views

SOON_CHOICES = (60, 600, 3600, 6 * 3600, DAY)
SOON_SHARE = 1 / 100
TYPICAL_SAMPLE = 4000
COLUMNS_PER_BLOCK = 16


def _asset(graph: Graph) -> str | None:
    """The one that was chosen, else the commonest."""
    if graph.chosen_asset:
        return graph.chosen_asset
    if graph.edge_asset is None:
        return graph.assets[0] if graph.assets else None
    counted = graph.edge_asset[(graph.edge_asset >= 0) & ~np.isnan(graph.edge_amounts)]
    edges = np.bincount(counted, minlength=len(graph.assets))
    return max(zip(edges, graph.assets, strict=True))[1]


def _time_scales(sample: Sample) -> dict[str, float | None]:
    """The fields of the schema that say how the edges' times are spread."""
    graph = sample.graph
    step = finest_step(graph.edge_times, graph.time_unit)
    busy = edge_span(graph.edge_times, step)
    if sample.window_spans:
        busy = float(np.median(sample.window_spans)) + step
    span = sample.window or busy
    wanted = max(step, span * SOON_SHARE)
    soon = float(f"{wanted:.0e}")
    if graph.time_unit == "seconds":
        soon = float(min(SOON_CHOICES, key=lambda choice: abs(math.log(choice / wanted))))
    busy_span = busy if busy < span - step / 2 else None
    return {"span": span, "busy_span": busy_span, "time_step": step, "soon": soon}


def input_schema(sample: Sample, method: Method) -> InputSchema:
    graph = sample.graph
    for column, name in enumerate(graph.feature_names):
        if graph.features is None or not has_values(graph.features[:, column]):
            raise InputError(f"The feature {name} is empty throughout the training period.")
    uses_amounts = method == "auto" and has_values(graph.amount)
    asset = _asset(graph) if uses_amounts else None
    timed = has_values(graph.time)
    return InputSchema(
        features=graph.feature_names,
        uses_amounts=uses_amounts,
        uses_times=method == "auto" and timed,
        uses_owners=graph.is_owner is not None,
        asset=asset,
        asset_keeps_case=sample.asset_keeps_case,
        amount_scale=amount_scale(in_asset(graph, asset)) if uses_amounts else None,
        time_unit=graph.time_unit if timed else None,
    ).model_copy(update=_time_scales(sample) if timed else {})


def feature_medians(graph: Graph, device: torch.device) -> Tensor:
    columns = () if graph.features is None else graph.features.T
    return torch.tensor([float(np.nanmedian(column)) for column in columns], device=device)


def weighed_scopes(model: RiskModel) -> list[Scope]:
    """Those of the detectors that count in its scores."""
    detectors = [model.detectors[name] for name in model.spec.calibration.weights]
    return list(dict.fromkeys(scope for each in detectors for scope in each.scopes()))


def typical_values(views: Views, label: Array, scopes: list[Scope], seed: int) -> dict[str, Tensor]:
    """Each measure's median in each scope, over a sample of the licit nodes."""
    licit = np.flatnonzero((label == LICIT) & ~views.graph.is_outside)
    licit = np.random.default_rng(seed).permutation(licit)
    scopes, names = list(dict.fromkeys(scopes)), [measure.name for measure in views.measures]

    def in_scopes(view: View, nodes: Tensor) -> Tensor:
        found = view.derived.new_empty(len(nodes), len(scopes), len(names))
        for path in dict.fromkeys(scope.path for scope in scopes):
            along = {at: scope.statistic for at, scope in enumerate(scopes) if scope.path == path}
            for start in range(0, len(names), COLUMNS_PER_BLOCK):
                block = slice(start, start + COLUMNS_PER_BLOCK)
                values = path_values(view, path, list(along.values()), names[block], nodes)
                found[:, list(along), block] = torch.stack(values, 1)
        return found

    medians = views.of_nodes(np.sort(licit[:TYPICAL_SAMPLE]), in_scopes).nanmedian(0).values
    return {scope.name: each.clone() for scope, each in zip(scopes, medians, strict=True)}
