"""How each node's transfers fall in time. Only differences between times are used."""

from functools import partial

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.groups import Groups, run_starts
from sinktrace.models.graph.timeline import Postings, Timeline

TICKS_PER_UNIT = 1_000_000


def ticks(time: Array) -> Array:
    whole: Array = (time * TICKS_PER_UNIT).round()
    return whole


def elapsed(later: Array, earlier: Array) -> Array:
    """Whole ticks apart, so that moving every time by the same amount changes nothing."""
    apart: Array = ticks(later) - ticks(earlier)
    return apart / TICKS_PER_UNIT


def measure_timing(timeline: Timeline, soon: float) -> dict[str, Array]:
    return timeline.measure(partial(_timing, soon=soon))


def _timing(receipts: Postings, payments: Postings, soon: float) -> dict[str, Array]:
    found: dict[str, Array] = {}
    first, last = {}, {}
    for side, postings in (("in", receipts), ("out", payments)):
        groups, time = postings.nodes, postings.time
        first[side], last[side] = groups.min(time), groups.max(time)
        follows = ~run_starts(groups.owner)
        gap = elapsed(time, np.roll(time, 1))[follows]
        gaps = Groups(groups.owner[follows], groups.node_count)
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
