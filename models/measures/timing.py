"""How each node's transfers fall in time. Only differences between times are used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.groups import Groups, group_by, run_starts, stable_order

TICKS_PER_UNIT = 1_000_000


def ticks(time: Array) -> Array:
    whole: Array = (time * TICKS_PER_UNIT).round()
    return whole


def elapsed(later: Array, earlier: Array) -> Array:
    """Whole ticks apart, so that moving every time by the same amount changes nothing."""
    apart: Array = ticks(later) - ticks(earlier)
    return apart / TICKS_PER_UNIT


@dataclass(frozen=True)
class Timeline:
    """The timed transfers between different nodes, by time and then by amount."""

    node_count: int
    source: Array
    target: Array
    time: Array
    amount: Array

    @classmethod
    def of(cls, graph: Graph) -> "Timeline":
        time, amount = graph.edge_times, graph.edge_amounts
        rows = np.flatnonzero(~np.isnan(time) & (graph.source != graph.target))
        # An unknown amount sorts first and matches nothing.
        size = np.nan_to_num(amount, nan=-1.0)
        rows = rows[np.argsort(size[rows])]
        moment = np.unique(time[rows], return_inverse=True)[1]
        rows = rows[stable_order(moment)]
        return cls(graph.node_count, graph.source[rows], graph.target[rows], time[rows], size[rows])

    @cached_property
    def moment(self) -> Array:
        """Each transfer's rank among the distinct times."""
        return np.cumsum(run_starts(self.time))

    @cached_property
    def receipts(self) -> tuple[Groups, Array]:
        return group_by(self.target, self.node_count)

    @cached_property
    def payments(self) -> tuple[Groups, Array]:
        return group_by(self.source, self.node_count)

    def key(self, owner: Array, moment: Array) -> Array:
        packed: Array = owner.astype(np.int64) << 32 | moment
        return packed


def measure_timing(timeline: Timeline, soon: float) -> dict[str, Array]:
    found: dict[str, Array] = {}
    first, last = {}, {}
    for side, (groups, order) in (("in", timeline.receipts), ("out", timeline.payments)):
        time = timeline.time[order]
        first[side], last[side] = groups.min(time), groups.max(time)
        follows = ~run_starts(groups.owner)
        gap = elapsed(time, np.roll(time, 1))[follows]
        gaps = Groups(groups.owner[follows], timeline.node_count)
        found |= {
            f"span_{side}": elapsed(last[side], first[side]),
            f"gap_{side}": gaps.mean(gap),
            f"irregularity_{side}": gaps.variation(gap),
            f"burst_{side}": gaps.mean(gap <= soon),
        }
    return found | {
        "lifetime": elapsed(np.fmax(last["in"], last["out"]), np.fmin(first["in"], first["out"])),
        "first_delay": elapsed(first["out"], first["in"]),
        "last_delay": elapsed(last["out"], last["in"]),
    }
