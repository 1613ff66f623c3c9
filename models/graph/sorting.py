"""Sorting the rows of each node apart. Most nodes have few, so this beats one sort of them all."""

import numpy as np

from sinktrace.models.graph.core import Array
from sinktrace.models.kernels import kernel

# Runs of this many rows are sorted by insertion, and then merged.
_SHORT_RUN = 16
# From this many values, a call to NumPy's sort is quicker than insertion.
_LONG_RUN = 100


def order_within(starts: Array, keys: Array, ties: Array) -> Array:
    """The stable order by `keys` and then `ties` of each range `starts[n]:starts[n + 1]`.

    Both are float64, with no NaN.
    """
    order = np.empty(len(keys), np.int32)
    _merge_sort(starts, keys, ties, order, np.empty_like(order))
    return order


def sorted_within(starts: Array, values: Array) -> Array:
    """A copy of float64 `values`, which hold no NaN, with each range ascending."""
    values = values.copy()
    for node in np.flatnonzero(np.diff(starts) >= _LONG_RUN).tolist():
        values[starts[node] : starts[node + 1]].sort()
    _insertion_sort(starts, values)
    return values


@kernel
def _insertion_sort(starts: Array, values: Array) -> None:
    for node in range(len(starts) - 1):
        start = starts[node]
        for row in range(start + 1, starts[node + 1]):
            at, value = row, values[row]
            while at > start and value < values[np.uint64(at - 1)]:
                values[np.uint64(at)] = values[np.uint64(at - 1)]
                at -= 1
            values[np.uint64(at)] = value


@kernel
def _merge_sort(starts: Array, keys: Array, ties: Array, order: Array, spare: Array) -> None:
    def precedes(one: int, other: int) -> bool:
        same = keys[one] == keys[other]
        return (keys[one] < keys[other]) | (same & (ties[one] < ties[other]))  # type: ignore[no-any-return]

    for node in range(len(starts) - 1):
        start, stop = starts[node], starts[node + 1]
        for row in range(start, stop):
            at, first = row, row - (row - start) % _SHORT_RUN
            while at > first and precedes(row, order[at - 1]):
                order[at] = order[at - 1]
                at -= 1
            order[at] = row
        width = _SHORT_RUN
        while width < stop - start:
            for middle in range(start + width, stop, 2 * width):
                if not precedes(order[middle], order[middle - 1]):
                    continue
                for left in range(width):
                    spare[left] = order[middle - width + left]
                left, right, end = 0, middle, min(middle + width, stop)
                while left < width:
                    # With no branch on the keys, which a processor could not predict.
                    earlier, later = spare[left], order[min(right, end - 1)]
                    overtakes = (right < end) & precedes(later, earlier)
                    order[right - width + left] = later if overtakes else earlier
                    left, right = left + 1 - overtakes, right + overtakes
            width *= 2
