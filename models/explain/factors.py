"""The measures that moved a node's score the most, and where around the node each did so."""

from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor

from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.measures.neighbourhood import Neighbourhoods, Scope
from sinktrace.models.measures.table import View
from sinktrace.models.progress import portion

FEWEST_FACTORS, MOST_FACTORS = 3, 5
# Of a measure's weight, what the lesser of the node and its strongest neighbourhood needs.
WORTH_TELLING = 0.25


class Figure(NamedTuple):
    scope: Scope
    value: float
    typical: float


class Factor(NamedTuple):
    """One measure, weighed over the node and all its neighbourhoods. `row` is the node's place
    among those being explained. `near` is the strongest neighbourhood, if that is worth telling."""

    row: int
    measure: int
    weight: float
    own: Figure
    tells_own: bool
    near: Figure | None


def _fold_empty_paths(view: View, shares: dict[Scope, Tensor], values: dict[Scope, Tensor]) -> None:
    """Where a node has no payers, the shares of all its payers' measures say only that. They are
    moved to its number of payers. The same goes for payees, and for the second step."""
    for scope in sorted(shares, key=lambda scope: -len(scope.path))[:-1]:
        empty = values[scope][:, view.position["payers"]].isnan()
        shorter = Scope(scope.path[:-1], scope.statistic) if scope.path[1:] else Scope()
        counted = "payees" if scope.path[-1] == "payees" else "payers"
        shares[shorter][empty, view.position[counted]] += shares[scope][empty].sum(1)
        shares[scope][empty] = 0


def strongest_factors(model: RiskModel, view: View, nodes: Tensor) -> list[Factor]:
    """By node and then by weight. A share counts only where the value is not the typical one."""
    with portion(0.6):
        shares, around = model.attribute(view, nodes), Neighbourhoods.of(view, nodes)
    values, usual = {}, {}
    for scope, share in shares.items():
        used = share.abs().sum(0).nonzero()[:, 0].tolist()
        used = sorted({*used, view.position["payers"], view.position["payees"]})
        values[scope] = torch.full_like(share, torch.nan)
        names = [view.measures[column].name for column in used]
        values[scope][:, used] = found = around.values(scope, names)
        usual[scope] = torch.zeros_like(share, dtype=torch.bool)
        usual[scope][:, used] = found.isclose(model.typical[scope.name][used], equal_nan=True)
    _fold_empty_paths(view, shares, values)

    scopes = sorted(shares, key=lambda scope: len(scope.path))  # The node itself comes first.
    total = torch.zeros_like(shares[Scope()], dtype=torch.float64)
    for scope in scopes:
        total += shares[scope].masked_fill_(usual[scope], 0)

    # Factors that raise the score come first, then the strongest that lower it.
    # For a negative total, 1 / total is nearest to 0 for the strongest.
    strength = torch.where(total > 0, total, torch.where(total < 0, 1 / total, -torch.inf))
    best = strength.topk(MOST_FACTORS).indices
    weight, place = total.gather(1, best), torch.arange(MOST_FACTORS, device=nodes.device)
    row, place = ((weight > 0) | ((weight < 0) & (place < FEWEST_FACTORS))).nonzero().unbind(1)
    weight, measure = weight[row, place], best[row, place]

    share = torch.stack([shares[scope][row, measure] for scope in scopes])
    tells_own, tells_near, near = _what_to_tell(scopes, share / weight)
    value = torch.stack([values[scope][row, measure] for scope in scopes])
    typical = torch.stack([model.typical[scope.name][measure] for scope in scopes])
    each = torch.arange(len(row), device=nodes.device)
    of_own = map(Figure, repeat(Scope()), value[0].tolist(), typical[0].tolist())
    of_near = (
        Figure(scopes[scope], *figures) if told else None
        for told, scope, *figures in zip(
            *map(Tensor.tolist, (tells_near, near, value[near, each], typical[near, each])),
            strict=True,
        )
    )
    factors = (row.tolist(), measure.tolist(), weight.tolist(), of_own, tells_own.tolist(), of_near)
    return list(map(Factor, *factors))


def _what_to_tell(scopes: list[Scope], parts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`parts` is (scopes, factors), and each column adds up to 1. Gives whether to tell the node's
    own value, whether to tell a neighbourhood's, and that neighbourhood's scope.

    The mean, lowest and highest along one path count together, and the largest speaks for them.
    """
    paths = list(dict.fromkeys(scope.path for scope in scopes))
    path_of = torch.tensor([paths.index(scope.path) for scope in scopes], device=parts.device)
    by_path = torch.stack([parts[path_of == path].sum(0) for path in range(len(paths))])
    own, (around, path) = by_path[0], by_path[1:].max(0)
    near = parts.masked_fill(path_of[:, None] != path + 1, -torch.inf).argmax(0)
    return own >= around.clamp(max=WORTH_TELLING), around >= own.clamp(max=WORTH_TELLING), near
