"""How each node's transfers fall in time. Only differences between times are used."""

from functools import partial

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.timeline import Postings, Timeline
from sinktrace.models.kernels import kernel

TICKS_PER_UNIT = 1_000_000


def ticks(time: Array) -> Array:
    whole: Array = np.asarray(time * TICKS_PER_UNIT, np.float64)
    return np.rint(whole, out=whole)


def elapsed(later: Array, earlier: Array) -> Array:
    """Whole ticks apart, so that moving every time by the same amount changes nothing."""
    apart: Array = ticks(later) - ticks(earlier)
    return apart / TICKS_PER_UNIT


def measure_timing(timeline: Timeline, soon: float) -> dict[str, Array]:
    return timeline.measure(partial(_timing, soon=float(soon)))


def _timing(receipts: Postings, payments: Postings, soon: float) -> dict[str, Array]:
    found: dict[str, Array] = {}
    first, last = {}, {}
    for side, postings in (("in", receipts), ("out", payments)):
        spacing = np.full((5, len(postings.starts) - 1), np.nan)
        _describe(postings.starts, ticks(postings.time), soon, spacing)
        first[side], last[side], gap, irregularity, burst = spacing
        found |= {
            f"span_{side}": (last[side] - first[side]) / TICKS_PER_UNIT,
            f"gap_{side}": gap,
            f"irregularity_{side}": irregularity,
            f"burst_{side}": burst,
        }
    lifetime = np.fmax(last["in"], last["out"]) - np.fmin(first["in"], first["out"])
    return found | {
        "lifetime": lifetime / TICKS_PER_UNIT,
        "first_delay": (first["out"] - first["in"]) / TICKS_PER_UNIT,
        "last_delay": (last["out"] - last["in"]) / TICKS_PER_UNIT,
    }


@kernel
def _describe(starts: Array, tick: Array, soon: float, spacing: Array) -> None:
    """Fills in the first and last tick; and the gaps' mean, their standard deviation over that, and
    the share of them that are short."""
    for node in range(len(starts) - 1):
        start, last = starts[node], starts[node + 1] - 1
        count = last - start
        if count >= 0:
            spacing[0, node], spacing[1, node] = tick[start], tick[last]
        if count <= 0:
            continue
        mean, squares, short = (tick[last] - tick[start]) / TICKS_PER_UNIT / count, 0.0, 0
        for at in range(start, last):
            gap = (tick[at + 1] - tick[at]) / TICKS_PER_UNIT
            squares += (gap - mean) * (gap - mean)
            short += gap <= soon
        spacing[2, node], spacing[4, node] = mean, short / count
        if mean > 0:
            # Rounded, so that equal gaps give exactly 0.
            spacing[3, node] = np.rint(np.sqrt(squares / count) / mean * 1e9) / 1e9
