"""Why a node scored as it did: its strongest factors in words, and who carries them."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.explain.factors import (
    FEWEST_FACTORS,
    MOST_FACTORS,
    Factor,
    strongest_factors,
)
from sinktrace.models.explain.parties import Behind, parties_behind
from sinktrace.models.explain.wording import ADDS_LITTLE, LOWERS, Wording
from sinktrace.models.graph import Array
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import View

# A reason with less than this share of the strongest one's weight is slight.
SLIGHT = 0.01


def measure_reasons(
    model: RiskModel, view: View, nodes: Array, rank: Array, rivals: Sequence[float]
) -> list[list[dict[str, Any]]]:
    """Each node's reasons. A `carrier` is the position of the counterparty behind one.

    `rivals` has the weight of each node's reason of another kind, or 0. What that will displace
    is not worded.
    """
    factors, node_at = strongest_factors(model, view, view.adjacency.tensor(nodes)), nodes.tolist()
    factors = list(_not_displaced(factors, rivals))
    figures = [(node_at[each.row], each.measure, each.near) for each in factors if each.near]
    found = parties_behind(view, figures, rank)
    named = {n for each in found for node, _, via in each.parties for n in (node, via)} - {None}
    ids = view.graph.ids.take(np.fromiter(named, np.int64)).to_pylist()
    id_of = dict(zip(named, ids, strict=True))
    inputs, asset = model.spec.inputs, next(iter(view.graph.assets), None)

    @functools.cache
    def wording(scope: Scope, position: int) -> Wording:
        typical = float(model.typical[scope.name][position])
        return Wording(view.measures[position], scope, typical, inputs, asset)

    @functools.cache
    def factor_name(scope: Scope, name: str) -> str:
        return f"{scope.name}:{name}"

    def reason(factor: Factor, behind: Behind | None) -> dict[str, Any]:
        node, told, parties, carrier = node_at[factor.row], [], [], None
        figure, name = factor.own, view.measures[factor.measure].name
        if factor.tells_own or not behind:
            told.append(wording(figure.scope, factor.measure).of(figure.value))
        if behind and factor.near:
            parties = [
                {"id": id_of[party], "value": _known(value), "via": id_of.get(via)}
                for party, value, via in behind.parties
            ]
            first, _, by_way_of = behind.parties[0]
            carrier = first if by_way_of is None else by_way_of
            words = wording(factor.near.scope, factor.measure)
            own_id = id_of.get(node)
            around = words.around(factor.near.value, parties, own_id, behind.total, behind.known)
            figure = figure if told else factor.near
            told.append(f"{'Around it' if told else words.label}: {around}")
        return {
            "factor": factor_name(figure.scope, name),
            "text": ". ".join(told) + LOWERS * (factor.weight < 0),
            "value": _known(figure.value),
            "typical": _known(figure.typical),
            "weight": factor.weight,
            "measures": [name],
            "parties": parties,
            "carrier": carrier,
        }

    reasons: list[list[dict[str, Any]]] = [[] for _ in nodes]
    remaining = iter(found)
    for factor in factors:
        behind = next(remaining) if factor.near else None
        if behind and _is_own_fact(factor, behind, node_at[factor.row]):
            behind = None
        reasons[factor.row].append(reason(factor, behind))
    return reasons


def _not_displaced(factors: list[Factor], rivals: Sequence[float]) -> Iterator[Factor]:
    for row, own in groupby(factors, attrgetter("row")):
        if not rivals[row]:
            yield from own
            continue
        weighed: list[dict[str, Any]] = [{"weight": each.weight, "of": each} for each in own]
        kept = in_order([*weighed, {"weight": rivals[row]}])
        yield from (each["of"] for each in kept if "of" in each)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _is_own_fact(factor: Factor, behind: Behind, node: int) -> bool:
    """A node is among its payers' payees, so their figure may be no more than its own."""
    own, near = factor.own, factor.near
    if near is None or behind.parties[0][0] != node or own.value != near.value:
        return False
    return factor.tells_own or (own.value - own.typical) * (near.value - near.typical) > 0


def in_order(reasons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As `strongest_factors` orders and cuts them, but a slight one only makes up the fewest."""
    reasons = sorted(reasons, key=lambda each: (each["weight"] < 0, -abs(each["weight"])))
    least = SLIGHT * max(reasons[0]["weight"], 0)
    raising = sum(each["weight"] > least for each in reasons)
    return reasons[: min(max(raising, FEWEST_FACTORS), MOST_FACTORS)]


def mark_slight(reasons: list[dict[str, Any]]) -> None:
    """In a file or a narrative no bar shows that a reason counted for next to nothing."""
    for each in reasons:
        if 0 < each["weight"] <= SLIGHT * reasons[0]["weight"]:
            each["text"] += ADDS_LITTLE
