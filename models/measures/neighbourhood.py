"""Measures summarised over the nodes one or two steps away."""

import weakref
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Neighbours, Relation
from sinktrace.models.graph.blocks import empty_table, for_each_block, row_blocks
from sinktrace.models.graph.neighbours.columns import summarise_rows
from sinktrace.models.measures.table import View
from sinktrace.models.progress import portion

Statistic: TypeAlias = Literal["mean", "min", "max"]
Path: TypeAlias = tuple[Relation, ...]

STATISTICS: tuple[Statistic, ...] = ("mean", "min", "max")
# No power of two, at which the picks would crowd into the same few places in the cache.
_ROWS_PER_BLOCK = 6000
# The neighbours of one node in this many are a good part of the graph.
_MANY = 64


class Scope(NamedTuple):
    """Whose values, and how they are summed up. The empty path is the node itself.

    ("payers", "payees") with "max" is the highest value among the payees of a node's payers.
    """

    path: Path = ()
    statistic: Statistic = "mean"

    @property
    def name(self) -> str:
        return ".".join((*self.path, self.statistic)) if self.path else "own"


def summary_picks(statistic: Statistic, columns: Array, width: int) -> Array:
    """How `summarise` is asked for one statistic of some of a table's `width` columns."""
    picks: Array = STATISTICS.index(statistic) * width + columns
    return picks


def summarise(neighbours: Neighbours, table: Array, picks: Array, into: Array) -> None:
    """Fills (picks, rows). Skips unknown values, and a row with no known value gets NaN."""
    offsets, nodes = (each.cpu().numpy() for each in (neighbours.offsets, neighbours.nodes))
    summarise_rows(table, offsets, nodes, picks, into)


class Neighbourhoods:
    """`path_values` for nodes that are being explained. Next to a hub, a path of two steps covers
    much of the graph, so each is walked once, for the trees and for the wording alike."""

    def __init__(self, view: View, nodes: Tensor) -> None:
        self._view, self._nodes = view, nodes
        self._found: dict[Scope, dict[str, Tensor]] = defaultdict(dict)

    @classmethod
    def of(cls, view: View, nodes: Tensor) -> Self:
        """The view keeps those of the latest `nodes`."""
        kept: Self | None = view.worked_out.get(cls.__name__)
        if kept is None or kept._nodes is not nodes:
            # Weakly, or the view would outlive its last use until the next full collection.
            kept = view.worked_out[cls.__name__] = cls(weakref.proxy(view), nodes)
        return kept

    def values(
        self, scope: Scope, names: Sequence[str], beside: Sequence[Statistic] = ()
    ) -> Tensor:
        """(nodes, names). `beside` are further statistics that will be asked of the path."""
        if lacking := [name for name in names if name not in self._found[scope]]:
            statistics = list({scope.statistic, *beside})
            tables = path_values(self._view, scope.path, statistics, lacking, self._nodes)
            for statistic, table in zip(statistics, tables, strict=True):
                columns = zip(lacking, table.unbind(1), strict=True)
                self._found[Scope(scope.path, statistic)].update(columns)
        return torch.stack([self._found[scope][name] for name in names]).T


def path_values(
    view: View, path: Path, statistics: Sequence[Statistic], names: Sequence[str], nodes: Tensor
) -> list[Tensor]:
    """(nodes, names) for each statistic along one path, which is walked once."""
    if not path:
        return [_own_values(view, names, nodes)] * len(statistics)
    return list(_along(view, path, statistics, names, nodes).split(len(names), 1))


def _own_values(view: View, names: Sequence[str], nodes: Tensor) -> Tensor:
    table = empty_table(len(nodes), len(names), nodes.device)
    for block in row_blocks(len(nodes)):
        table[block] = view.columns(names, nodes[block])
    return table


def _along(
    view: View, path: Path, statistics: Sequence[Statistic], names: Sequence[str], nodes: Tensor
) -> Tensor:
    """(nodes, statistics · names). Every step takes the same statistic."""
    neighbours, columns, table = view.adjacency[path[0]], view.positions(names), view.derived
    if path[1:] or not table.is_cpu or columns.max() >= table.shape[1]:
        neighbours, named = neighbours.take(nodes).compact()
        nodes, columns = torch.arange(len(nodes), device=nodes.device), np.arange(len(names))
        table = (
            _along(view, path[1:], statistics, names, named)
            if path[1:]
            else _own_values(view, names, named)
        )
    elif 4 * len(names) <= table.shape[1] and _MANY * len(nodes) > len(table):
        # For few nodes or many columns, it is quicker to sum up the view's other columns too.
        if (key := (_along, *names)) not in view.worked_out:
            view.worked_out[key] = view.columns(names, slice(0, len(table)))
        table, columns = view.worked_out[key], np.arange(len(names))
    values, stride = table.cpu().numpy(), len(names) * bool(path[1:])
    picks = np.concatenate(
        [
            summary_picks(statistic, at * stride + columns, values.shape[1])
            for at, statistic in enumerate(statistics)
        ]
    )
    found = np.empty((len(nodes), len(picks)), np.float32)

    def fill(block: slice) -> None:
        part = np.empty((len(picks), block.stop - block.start), np.float32)
        summarise(neighbours.take(nodes[block]), values, picks, part)
        found[block] = part.T

    with portion(0):  # It is one of many, and its callers count their own progress.
        for_each_block(fill, row_blocks(len(nodes), _ROWS_PER_BLOCK), nodes.device)
    return view.adjacency.tensor(found)
