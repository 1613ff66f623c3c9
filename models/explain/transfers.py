"""The reason that a node's highest-scoring transfer gives, in words."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.explain.reasons import in_order
from sinktrace.models.explain.wording import (
    LOWERS,
    duration,
    quantity,
    score_text,
    with_unit,
)
from sinktrace.models.figures import rounded_amount
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.groups import run_starts
from sinktrace.models.measures.table import View
from sinktrace.models.transfers.inputs import WINDOWS, TransferInput, describe_inputs

FACTOR = "own:transfers"
LABEL = "Score of its highest-scoring transfer"
INPUTS_NAMED, INPUTS_LOOKED_AT = 2, 5


Reasons = list[dict[str, Any]]


class HighestTransfers(NamedTuple):
    """The highest-scoring `edges` of some `nodes`, which ascend, and the trees' inputs for each."""

    nodes: Array
    edges: Array
    rows: Array

    @classmethod
    def of(cls, model: RiskModel, view: View, nodes: Array, order: Array) -> Self | None:
        if (detector := model.transfers) is None:
            return None
        nodes, edges = _highest(view.graph, detector.of_transfers(view), nodes, ranks_of(order))
        return cls(nodes, edges, detector.table(view).rows(edges))


def ranks_of(order: Array) -> Array:
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rank


def _highest(graph: Graph, log_odds: Array, nodes: Array, rank: Array) -> tuple[Array, Array]:
    """Ties go to the largest, then the latest, then a receipt, then the counterparty with the best
    rank, so that row order cannot decide."""
    is_wanted = np.zeros(graph.node_count, bool)
    is_wanted[nodes] = True
    received, paid = (np.flatnonzero(is_wanted[ends]) for ends in (graph.target, graph.source))
    best = np.full(graph.node_count, -np.inf, log_odds.dtype)
    sides = (graph.target, received), (graph.source, paid)
    for ends, own in sides:
        np.maximum.at(best, ends[own], log_odds[own])
    received, paid = (own[log_odds[own] == best[ends[own]]] for ends, own in sides)
    edges = np.concatenate([received, paid])
    owner = np.concatenate([graph.target[received], graph.source[paid]])
    other = np.concatenate([rank[graph.source[received]], len(rank) + rank[graph.target[paid]]])
    keys = (other, -graph.edge_times[edges], -graph.edge_amounts[edges], owner)
    order = np.lexsort(keys)
    first = order[run_starts(owner[order])]
    return owner[first], edges[first]


def transfer_weights(model: RiskModel, view: View, nodes: Array) -> list[float]:
    """Of each node's highest transfer, as a reason. It is 0 where there is none."""
    picked = view.adjacency.tensor(nodes)
    if (share := model.transfer_share(view, picked)) is None:
        return [0.0] * len(nodes)
    return share.where(view.adjacency.counterparties.degree[picked] > 0, 0).tolist()


def with_transfer_reasons(
    model: RiskModel,
    view: View,
    nodes: Array,
    reasons: list[Reasons],
    highest: HighestTransfers | None,
    weights: Sequence[float],
) -> list[Reasons]:
    """Each node's `reasons`, with that of its highest transfer where it is among the strongest."""
    detector, graph, inputs = model.transfers, view.graph, model.spec.inputs
    if detector is None or highest is None:
        return reasons
    log_odds = detector.of_transfers(view)
    merged, wanted = [], []
    for node, weight, own in zip(nodes.tolist(), weights, reasons, strict=True):
        reason: dict[str, Any] = {"factor": FACTOR, "weight": weight, "measures": []}
        merged.append(in_order([*own, reason]) if weight else own)
        if any(each is reason for each in merged[-1]):
            told = {name for each in merged[-1] for name in each["measures"]}
            wanted.append((node, reason, told))
    if not wanted:
        return merged

    own_ends = np.array([node for node, *_ in wanted])
    places = np.searchsorted(highest.nodes, own_ends)
    edges, rows = highest.edges[places], highest.rows[places]
    sources, targets = graph.source[edges], graph.target[edges]
    other_ends = np.where(sources == own_ends, targets, sources)
    others = graph.ids.take(other_ends).to_pylist()
    amounts = graph.edge_amounts[edges].tolist()
    scores = detector.calibrated(log_odds[edges]).tolist()
    parts = detector.first.shares(rows, model.device)
    described = describe_inputs(detector.settings.measures, inputs.uses_times)
    parts[np.isnan(rows) | [not each.label for each in described]] = 0
    asset = next(iter(graph.assets), None)
    windows = [duration(each * (inputs.span or 0), inputs.time_unit) for each in WINDOWS]
    soon = duration(inputs.soon or 0, inputs.time_unit)
    typical = float(detector.calibrated(detector.settings.typical))
    usual = score_text(typical)

    @functools.cache
    def label_of(column: int, own_end: str) -> str:
        label = described[column].label.format(*windows, soon=soon)
        return label.replace(f"the {own_end}'s", "this account's")

    def stated(row: int, column: int, own_end: str) -> str:
        label, unit = label_of(column, own_end), described[column].unit
        shown = quantity(float(rows[row, column]), unit, inputs)
        return f"{label}: {shown} {asset}" if unit == "amount" and asset else f"{label}: {shown}"

    ends = zip(sources.tolist(), targets.tolist(), _raising(parts), wanted, strict=True)
    for row, (source, target, raising, (node, reason, told)) in enumerate(ends):
        is_paid, to_itself = target == node, source == target
        what, party = ("a receipt", "from payer") if is_paid else ("a payment", "to payee")
        what = "one to itself" if to_itself else what
        if not math.isnan(amounts[row]):
            what += f" of {with_unit(rounded_amount(amounts[row]), asset)}"
        what += "" if to_itself else f" {party} {others[row]}"
        shown = score_text(scores[row])
        text = f"Its highest-scoring transfer, {what}, scores {shown}; typical {usual}"
        named, skipped = _untold_inputs(raising, described, told)
        if reason["weight"] < 0:
            text += LOWERS
        elif named and shown != usual:
            strongest = (stated(row, at, "payee" if is_paid else "payer") for at in named)
            text += f". It {'also ' * skipped}stands out by {', and by '.join(strongest)}"
            reason["measures"] = [name for at in named if (name := described[at].measure)]
        parties = [] if to_itself else [{"id": others[row], "value": None, "via": None}]
        reason.update(text=text, value=scores[row], typical=typical, parties=parties)
        reason["carrier"] = source if is_paid else target
    return merged


def _raising(parts: Array) -> list[list[int]]:
    """For each transfer, the few columns that raised it most, the strongest first."""
    strongest = np.argsort(-parts)[:, :INPUTS_LOOKED_AT]
    counts = (np.take_along_axis(parts, strongest, 1) > 0).sum(1)
    return [own[:count] for own, count in zip(strongest.tolist(), counts.tolist(), strict=True)]


def _untold_inputs(
    raising: list[int], described: Sequence[TransferInput], told: set[str]
) -> tuple[list[int], bool]:
    """The columns that raised a transfer most, each of a measure that has not been told, and
    whether another reason tells a stronger one."""
    named: dict[str, int] = {}
    skipped = False
    for column in raising:
        if len(named) == INPUTS_NAMED:
            break
        label, _, measure = described[column]
        if measure in told:
            skipped = True
        else:
            named.setdefault(measure or label, column)
    return list(named.values()), skipped
