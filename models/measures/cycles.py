"""Three-party cycles that money could have gone round in order of time."""

import numpy as np

from sinktrace.models.graph import Array
from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.graph.triangles import Triangles


def _key(high: Array, low: Array) -> Array:
    packed: Array = high.astype(np.int64) << 32 | low
    return packed


def measure_timed_cycles(timeline: Timeline, triangles: Triangles) -> dict[str, Array]:
    """Counts the three-party cycles that money could have gone round in order of time."""
    count = np.zeros(timeline.node_count)
    cornered = np.zeros(timeline.node_count, bool)
    for corners in triangles:
        cornered[corners.cpu().numpy()] = True
    graph, edges = timeline.graph, timeline.payments.edge
    rows = edges[(cornered[graph.source] & cornered[graph.target])[edges]]
    ends = _key(graph.source[rows], graph.target[rows])
    moments = np.unique(graph.edge_times[rows], return_inverse=True)[1]
    pairs, pair = np.unique(ends, return_inverse=True)
    schedule = np.append(np.sort(_key(pair, moments)), np.iinfo(np.int64).max)
    pairs = np.append(pairs, np.iinfo(np.int64).max)
    never = 0xFFFFFFFF

    def next_moment(leg: Array, earliest: Array) -> Array:
        found = schedule[np.searchsorted(schedule, _key(leg, earliest))]
        return np.where(found >> 32 == leg, found & never, never)

    for corners in triangles:
        undirected = corners.cpu().numpy()
        ring = np.concatenate([undirected, undirected[::-1]], axis=1)
        wanted = _key(ring, np.roll(ring, -1, axis=0))
        legs = np.searchsorted(pairs, wanted)
        directed = (pairs[legs] == wanted).all(0)
        ring, legs = ring[:, directed], legs[:, directed]
        in_order = np.zeros(ring.shape[1], bool)
        for start in range(3):
            moment = np.zeros(ring.shape[1], np.int64)
            for leg in np.roll(legs, -start, axis=0):
                moment = next_moment(leg, moment)
            in_order |= moment != never
        np.add.at(count, ring[:, in_order].ravel(), 1.0)
    return {"timed_cycles": count}
