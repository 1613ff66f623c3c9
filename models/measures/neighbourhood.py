"""Measures summarised over the nodes one or two steps away."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.graph import Array
from sinktrace.models.graph.adjacency import Neighbours, Relation
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.graph.columns import summarise_rows
from sinktrace.models.measures.table import View

Statistic: TypeAlias = Literal["mean", "min", "max"]
Path: TypeAlias = tuple[Relation, ...]

STATISTICS: tuple[Statistic, ...] = ("mean", "min", "max")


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


def _summaries(
    neighbours: Neighbours, table: Tensor, statistics: Sequence[Statistic]
) -> list[Tensor]:
    width = table.shape[1]
    picks = np.concatenate([summary_picks(each, np.arange(width), width) for each in statistics])
    found = np.empty((len(picks), len(neighbours.degree)), np.float32)
    summarise(neighbours, table.contiguous().cpu().numpy(), picks, found)
    return list(torch.from_numpy(found.T.copy()).to(table.device).split(width, 1))


def scoped_values(view: View, scope: Scope, names: Sequence[str], nodes: Tensor) -> Tensor:
    """(nodes, names) for a few nodes, touching only their surroundings."""
    return path_values(view, scope.path, [scope.statistic], names, nodes)[0]


def path_values(
    view: View, path: Path, statistics: Sequence[Statistic], names: Sequence[str], nodes: Tensor
) -> list[Tensor]:
    """The same for each statistic along one path, which is walked once."""
    if not len(nodes):
        return [view.columns(names, nodes)] * len(statistics)
    if not path:
        blocks = [view.columns(names, nodes[block]) for block in row_blocks(len(nodes))]
        return [torch.cat(blocks)] * len(statistics)
    neighbours, named = view.adjacency[path[0]].take(nodes).compact()
    inner = path_values(view, path[1:], statistics, names, named)
    if not path[1:]:
        return _summaries(neighbours, inner[0], statistics)
    return [
        _summaries(neighbours, values, [statistic])[0]
        for values, statistic in zip(inner, statistics, strict=True)
    ]
