"""Sorting the rows of each node apart. Most nodes have few, so this beats one sort of them all."""

import numpy as np

from sinktrace.models.graph.core import Array
from sinktrace.models.kernels import kernel

# Runs of this many rows are sorted by insertion, and then merged.
_SHORT_RUN = 16


def order_within(starts: Array, keys: Array, ties: Array | None = None) -> Array:
    """The stable order by `keys` and then `ties` of each range `starts[n]:starts[n + 1]`.

    Both are float64, with no NaN.
    """
    order = np.empty(len(keys), np.int32)
    _merge_sort(starts, keys, keys if ties is None else ties, order, np.empty_like(order))
    return order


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
