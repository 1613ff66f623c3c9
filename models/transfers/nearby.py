"""For a transfer and one of its ends, that account's receipts or payments at about the time."""

from typing import NamedTuple, Self

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.timeline import Postings
from sinktrace.models.kernels import kernel, prefetch
from sinktrace.models.measures.flows.timing import TICKS_PER_UNIT, ticks

# How many transfers on each side are compared by amount. It bounds the cost at a hub.
MOST_COMPARED = 8
LIKE_AMOUNT = 0.8
_AHEAD = 8

# How far each window reaches back and on, in ticks. The first is 0: the moment itself.
Reach = tuple[float, ...]


class Moments(NamedTuple):
    """Account a's postings are `starts[a]:starts[a + 1]`, in order of `tick`."""

    starts: Array
    tick: Array

    def bounds(self, account: Array, tick: Array, reach: Reach) -> Array:
        """(n, 2, 1 + windows) positions. For each window, [:, 0] is where it starts and [:, 1]
        where it stops. The last is the account's whole life."""
        found = np.empty((len(account), 2, len(reach) + 1), np.uint64)
        first, last = self.starts.take(account), self.starts.take(account + 1)
        _bounds(self.tick, first, last, tick, reach, found)
        return found


class OneOffs(NamedTuple):
    """One side of the one-off transfers."""

    moments: Moments
    amount: Array

    @classmethod
    def of(cls, postings: Postings) -> Self:
        return cls(Moments(postings.starts, ticks(postings.time)), postings.amount)

    def describe(
        self, account: Array, tick: Array, size: Array, is_own: Array, reach: Reach, into: Array
    ) -> None:
        """Fills (4 windows + 5, n). For each window: how many lie up to the transfer, from it, and
        in both, and that as a share of all. Then, of the others in the widest: the time back to the
        nearest and on to the nearest, the closest amount before and after, as the smaller over the
        larger, and how many are alike. `is_own` marks the transfers that are among the postings."""
        bounds = self.moments.bounds(account, tick, reach)
        _describe(self.moments.tick, TICKS_PER_UNIT, self.amount, bounds, tick, size, is_own, into)


class Sums(NamedTuple):
    """One side of all the transfers. `running` is (postings + 1, 2): the sum of the scores before
    each, of the one-off transfers and of all. Scores are whole numbers, so that no other component
    can change a sum's last bit."""

    moments: Moments
    running: Array

    @classmethod
    def of(cls, moments: Moments, edge: Array, scores: Array) -> Self:
        """`scores` is (edges, 2)."""
        running = np.zeros((len(edge) + 1, 2), np.int64)
        _accumulate(edge, scores, running)
        return cls(moments, running)

    def describe(self, account: Array, tick: Array, own: Array, reach: Reach, into: Array) -> None:
        """Fills (2, 2 windows + 1, n) with the sums up to the transfer, from it, and in all, less
        its `own` (n, 2)."""
        _add_up(self.running, self.moments.bounds(account, tick, reach), tick, own, into)


@kernel
def _bounds(
    times: Array, first: Array, last: Array, tick: Array, reach: Reach, found: Array
) -> None:
    """All of a row's binary searches step together, with no branch on the times."""
    for row in range(len(first)):
        coming = min(row + _AHEAD, len(first) - 1)
        for at in (first[coming], (first[coming] + last[coming]) // 2, last[coming] - 1):
            prefetch(times, at)
        for window in range(len(reach)):
            found[row, 0, window] = found[row, 1, window] = first[row]
        found[row, 0, len(reach)], found[row, 1, len(reach)] = first[row], last[row]
        left, now = last[row] - first[row], tick[row]
        while left:
            step, probe = np.uint64((left + 1) >> 1), np.uint64((left - 1) >> 1)
            for window in range(len(reach)):
                start, stop = found[row, 0, window], found[row, 1, window]
                is_early = times[start + probe] < now - reach[window]
                is_inside = times[stop + probe] <= now + reach[window]
                found[row, 0, window] = start + step * np.uint64(is_early)
                found[row, 1, window] = stop + step * np.uint64(is_inside)
            left >>= 1


@kernel
def _describe(
    times: Array,
    per_unit: float,
    amounts: Array,
    bounds: Array,
    tick: Array,
    size: Array,
    is_own: Array,
    into: Array,
) -> None:
    windows = bounds.shape[2] - 2
    for row in range(len(tick)):
        coming = min(row + _AHEAD, len(tick) - 1)
        for step in (-MOST_COMPARED, 0, MOST_COMPARED):
            prefetch(amounts, np.int64(bounds[coming, 0, 0]) + step)
        start, stop = np.int64(bounds[row, 0, 0]), np.int64(bounds[row, 1, 0])
        count = np.int64(bounds[row, 1, windows + 1] - bounds[row, 0, windows + 1])
        for window in range(windows):
            earliest = np.int64(bounds[row, 0, window + 1])
            latest = np.int64(bounds[row, 1, window + 1])
            into[window, row], into[windows + window, row] = stop - earliest, latest - start
            into[2 * windows + window, row] = latest - earliest
            into[3 * windows + window, row] = (latest - earliest) / count if count else np.nan
        # Postings of the same moment are sorted by amount, so those that are compared do not depend
        # on the file's order. One that is like the transfer in both stands for the transfer itself.
        own, now, middle, left = size[row], tick[row], start, stop - start
        while left:
            middle += ((left + 1) >> 1) * (amounts[np.uint64(middle + ((left - 1) >> 1))] < own)
            left >>= 1
        itself = middle if is_own[row] else -1
        since = until = np.inf
        before = after = -1.0
        alike = 0
        for at in range(
            max(earliest, middle - MOST_COMPARED), min(latest, middle + MOST_COMPARED + 1)
        ):
            gap, other = times[np.uint64(at)] - now, amounts[np.uint64(at)]
            is_other = at != itself
            is_before, is_after = is_other & (gap <= 0), is_other & (gap >= 0)
            smaller, larger = min(own, other), max(own, other)
            likeness = smaller / larger if smaller > 0 else -1.0
            alike += is_other & (likeness >= LIKE_AMOUNT)
            since = min(since, abs(gap) if is_before else np.inf)
            until = min(until, gap if is_after else np.inf)
            before = max(before, likeness if is_before else -1.0)
            after = max(after, likeness if is_after else -1.0)
        for at, gap in enumerate((since, until), 4 * windows):
            into[at, row] = np.float32(gap) / np.float32(per_unit) if gap < np.inf else np.nan
        for at, likeness in enumerate((before, after), 4 * windows + 2):
            into[at, row] = likeness if likeness >= 0 else np.nan
        into[4 * windows + 4, row] = alike


@kernel
def _accumulate(edge: Array, scores: Array, running: Array) -> None:
    for at in range(len(edge)):
        prefetch(scores, 2 * edge[min(at + 4 * _AHEAD, len(edge) - 1)])
        for kind in range(2):
            running[at + 1, kind] = running[at, kind] + scores[edge[at], kind]


@kernel
def _add_up(running: Array, bounds: Array, tick: Array, own: Array, into: Array) -> None:
    windows = bounds.shape[2] - 2
    for row in range(len(own)):
        coming = min(row + _AHEAD, len(own) - 1)
        for window in range(windows + 2):
            prefetch(running, 2 * np.int64(bounds[coming, 0, window]))
            prefetch(running, 2 * np.int64(bounds[coming, 1, window]))
        is_timed = tick[row] == tick[row]
        for kind in range(2):
            before = running[bounds[row, 0, 0], kind] + own[row, kind]
            through = running[bounds[row, 1, 0], kind] - own[row, kind]
            for window in range(windows):
                back = through - running[bounds[row, 0, window + 1], kind]
                on = running[bounds[row, 1, window + 1], kind] - before
                into[kind, window, row] = back * is_timed
                into[kind, windows + window, row] = on * is_timed
            first, last = bounds[row, 0, windows + 1], bounds[row, 1, windows + 1]
            into[kind, 2 * windows, row] = (
                running[last, kind] - running[first, kind] - own[row, kind]
            )
