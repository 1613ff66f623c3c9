"""A small graph laid out as Elliptic is: time steps that share no edge."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.reader import read_graph

NODES_PER_STEP = 150


def stepped_tables(steps=6, seed=0, no_illicit_in=()):
    """Edges, nodes and labels. Most illicit nodes pay no one, and a fifth of all have no label."""
    random = np.random.default_rng(seed)
    count = steps * NODES_PER_STEP
    ids = np.array([f"tx-{number:05d}" for number in random.permutation(count)])
    step = np.repeat(np.arange(1, steps + 1), NODES_PER_STEP)
    illicit = (random.random(count) < 0.2) & ~np.isin(step, no_illicit_in)
    source = np.repeat(np.arange(count), random.poisson(np.where(illicit, 0.4, 2)))
    target = (step[source] - 1) * NODES_PER_STEP + random.integers(0, NODES_PER_STEP, len(source))
    known = random.random(count) < 0.8
    risk = illicit + random.normal(size=count)
    return (
        pa.table({"source": ids[source], "target": ids[target]}),
        pa.table({"id": ids, "time": step, "risk": risk}),
        pa.table({"id": ids[known], "label": np.where(illicit, "illicit", "licit")[known]}),
    )


def stepped_reading(features=(), **settings):
    return read_graph(*stepped_tables(**settings), ReadOptions(features=features))


def only_steps(reading, steps):
    nodes = np.flatnonzero(np.isin(reading.graph.node_time, steps))
    return replace(reading, graph=reading.graph.subgraph(nodes), labels=reading.labels.take(nodes))
