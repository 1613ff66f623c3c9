"""How much each node receives and pays, and in what sort of sums."""

import numpy as np

from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.groups import ratio, sum_within
from sinktrace.models.graph.sorting import sorted_within
from sinktrace.models.graph.timeline import UNKNOWN_AMOUNT, Postings, Timeline
from sinktrace.models.kernels import kernel

_SIZES = ("smallest", "median", "largest", "variation", "round", "repeated")
# For each power of ten that a float can have, the unit of a number's second digit.
_LEAST_POWER = -324
_SECOND_DIGIT = 10.0 ** (np.arange(_LEAST_POWER, 309) - 1.0)


def is_round(amount: Array) -> Array:
    """Whether an amount has at most two significant digits, as 0.5, 20 and 9,500 have."""
    power = np.floor(np.log10(np.where(amount > 0, amount, 1.0))).astype(np.intp)
    digits = amount / _SECOND_DIGIT.take(power - _LEAST_POWER, mode="clip")
    rounded: Array = (np.abs(digits - digits.round()) < 1e-9) & (amount > 0)
    return rounded


def measure_counts(graph: Graph) -> dict[str, Array]:
    count = graph.node_count
    return {
        "transfers_in": np.bincount(graph.target, minlength=count),
        "transfers_out": np.bincount(graph.source, minlength=count),
    }


def measure_amounts(graph: Graph, timeline: Timeline) -> dict[str, Array]:
    # A transfer counts here though it has no time.
    return (timeline if timeline.has_all else Timeline.at_one_moment(graph)).measure(_amounts)


def _amounts(receipts: Postings, payments: Postings) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for side, postings in (("in", receipts), ("out", payments)):
        starts, values = postings.starts, postings.amount
        values = sorted_within(starts, values)
        if not (known := values != UNKNOWN_AMOUNT).all():
            starts, values = np.append(0, known.cumsum())[starts], values[known]
        total = sum_within(starts, values)
        sizes = np.full((len(_SIZES), len(total)), np.nan)
        _describe(starts, values, is_round(values), total, sizes)
        found[f"total_{side}"] = total
        found |= {f"{name}_{side}": each for name, each in zip(_SIZES, sizes, strict=True)}
    found["passed_on"] = ratio(found["total_out"], found["total_in"])
    return found


@kernel
def _describe(starts: Array, ascending: Array, rounded: Array, total: Array, sizes: Array) -> None:
    """Fills in the rows that `_SIZES` names, for the nodes that have amounts."""
    for node in range(len(total)):
        start, last = starts[node], starts[node + 1] - 1
        count = last + 1 - start
        if count == 0:
            continue
        mean, squares, in_round_sums, repeated = total[node] / count, 0.0, 0, 0
        for at in range(start, last + 1):
            value = ascending[at]
            squares += (value - mean) * (value - mean)
            in_round_sums += rounded[at]
            as_before = (at > start) & (value == ascending[max(at - 1, start)])
            repeated += as_before | ((at < last) & (value == ascending[min(at + 1, last)]))
        sizes[0, node], sizes[2, node] = ascending[start], ascending[last]
        sizes[1, node] = ascending[(start + last) // 2]
        if mean > 0:
            # Rounded, so that equal values give exactly 0.
            sizes[3, node] = np.rint(np.sqrt(squares / count) / mean * 1e9) / 1e9
        sizes[4, node], sizes[5, node] = in_round_sums / count, repeated / count
