"""Reductions over the transfers of each node, in an order that ids and rows cannot change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sinktrace.models.graph.core import Array


def stable_order(keys: Array) -> Array:
    """A stable argsort of integers below 2**31. Sorting packed values is several times faster."""
    packed = np.left_shift(keys, 32, dtype=np.int64, casting="unsafe")
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def run_starts(*columns: Array) -> Array:
    """Marks each row that differs from the one before it."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    quotient: Array = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return quotient


def sum_within(starts: Array, values: Array) -> Array:
    """Of each range `starts[n]:starts[n + 1]`, added in NumPy's order. Another order would move
    stored models' inputs: sums of cents often lie halfway between two float32s."""
    sums, filled = np.zeros(len(starts) - 1), np.flatnonzero(starts[1:] > starts[:-1])
    sums[filled] = np.add.reduceat(values, starts[filled])
    return sums


@dataclass(frozen=True)
class Groups:
    """Rows sorted by `owner`. A node with no rows gets NaN, or 0 from `count` and `sum`."""

    owner: Array
    node_count: int

    @classmethod
    def of_counts(cls, count: Array) -> Self:
        groups = cls(np.repeat(np.arange(len(count)), count), len(count))
        vars(groups)["count"] = count
        return groups

    @cached_property
    def count(self) -> Array:
        return np.bincount(self.owner, minlength=self.node_count)

    @cached_property
    def _filled(self) -> tuple[Array, Array]:
        nodes = np.flatnonzero(self.count > 0)
        return nodes, (np.cumsum(self.count) - self.count)[nodes]

    def _reduce(self, operation: np.ufunc, values: Array, empty: float) -> Array:
        nodes, starts = self._filled
        result = np.full(self.node_count, empty)
        result[nodes] = operation.reduceat(values, starts, dtype=np.float64)
        return result

    def sum(self, values: Array) -> Array:
        return self._reduce(np.add, values, 0.0)

    def min(self, values: Array) -> Array:
        return self._reduce(np.minimum, values, np.nan)

    def mean(self, values: Array) -> Array:
        return ratio(self.sum(values), self.count)

    def middle(self, ascending: Array) -> Array:
        """The lower median of values that ascend within each node."""
        nodes, starts = self._filled
        result = np.full(self.node_count, np.nan)
        result[nodes] = ascending[starts + (self.count[nodes] - 1) // 2]
        return result


def group_by(owner: Array, node_count: int) -> tuple[Groups, Array]:
    """The rows' groups, and the order that sorts rows into them and otherwise keeps their order."""
    order = stable_order(owner)
    return Groups(owner[order], node_count), order
