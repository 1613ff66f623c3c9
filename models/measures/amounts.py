"""How much each node receives and pays, and in what sort of sums."""

import numpy as np

from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.groups import Groups, ratio, run_starts
from sinktrace.models.graph.sorting import order_within
from sinktrace.models.graph.timeline import UNKNOWN_AMOUNT, Postings, Timeline


def is_round(amount: Array) -> Array:
    """Whether an amount has at most two significant digits, as 0.5, 20 and 9,500 have."""
    positive = np.where(amount > 0, amount, 1.0)
    digits = positive / 10.0 ** (np.floor(np.log10(positive)) - 1)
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
        groups, values = postings.nodes, postings.amount
        values = values.take(order_within(postings.starts, values))
        if not (known := values != UNKNOWN_AMOUNT).all():
            groups, values = Groups(groups.owner[known], groups.node_count), values[known]
        first = run_starts(groups.owner, values)
        repeated = ~(first & np.roll(first, -1))
        found |= {
            f"total_{side}": groups.sum(values),
            f"smallest_{side}": groups.min(values),
            f"median_{side}": groups.middle(values),
            f"largest_{side}": groups.max(values),
            f"variation_{side}": groups.variation(values),
            f"round_{side}": groups.mean(is_round(values)),
            f"repeated_{side}": groups.mean(repeated),
        }
    found["passed_on"] = ratio(found["total_out"], found["total_in"])
    return found
