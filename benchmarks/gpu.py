"""The GPU's tests, then its timings. Needs no database, web library or data set.

python -m benchmarks.gpu [--device cuda] [--copies 10]

The graph is made up, with Elliptic's numbers of nodes, edges, time steps, labels and features.
The targets on an H100 are 5 s for the paper's training, and 1 s to score the ten copies.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import torch

from benchmarks.baselines.plain_loop import LoopInputs, time_ours, time_plain_loop
from benchmarks.shapes import ledger
from sinktrace.ingest.reader import read_graph
from sinktrace.models.bundle import load_bundle
from sinktrace.models.detectors.forest import runs_on_gpu
from sinktrace.models.device import resolve_device
from sinktrace.models.graph import UNLABELLED, Graph, Labels
from sinktrace.models.graph.blocks import in_blocks_that_fit
from sinktrace.models.scoring.scores import score
from sinktrace.training.data.samples import split_at, whole_sample
from sinktrace.training.data.simulate import simulate
from sinktrace.training.fit.fitting import fit_model
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train

NODES, EDGES, STEPS, FEATURES, LABELLED, ILLICIT = 203_769, 234_355, 49, 165, 0.23, 0.1


def made_up(copies: int) -> tuple[Graph, Labels]:
    random, nodes, per_step = np.random.default_rng(0), copies * NODES, NODES // STEPS + 1
    source = random.integers(nodes, size=copies * EDGES)
    first = source - source % per_step
    target = (first + per_step * random.random(len(source)) ** 2).clip(max=nodes - 1)
    features = random.standard_normal((nodes, FEATURES), np.float32)
    illicit = features[:, 0] + random.normal(0, 0.5, nodes) > np.quantile(
        features[:, 0], 1 - ILLICIT
    )
    graph = Graph(
        pa.array(np.arange(nodes)).cast(pa.string()),
        source.astype(np.int32),
        target.astype(np.int32),
        node_time=np.arange(nodes) // per_step + 1.0,
        time_unit="steps",
        features=features,
        feature_names=tuple(f"feature_{n + 1}" for n in range(FEATURES)),
    )
    known = random.random(nodes) < LABELLED
    return graph, Labels(np.where(known, illicit, UNLABELLED).astype(np.int8))


def warm_median(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:])


def time_the_papers_method(device: torch.device, copies: int) -> None:
    sample, _ = split_at(whole_sample(*made_up(1)), 34)
    for run in ("first", "warm"):
        start = time.perf_counter()
        model = fit_model(sample, TrainSettings(method="paper"), device).model
        print(f"Fitting the paper's method, {run} run: {time.perf_counter() - start:.2f} s")
    given = LoopInputs.of(model, sample.graph, sample.label)
    print(f"100 epochs: {time_ours(given):.2f} s; plain PyG {time_plain_loop(given):.2f} s")
    graph = made_up(copies)[0]
    seconds = warm_median(
        lambda: in_blocks_that_fit(device, lambda: model.score(model.view(graph)).cpu())
    )
    print(f"Features and network, {graph.node_count:,} nodes: {seconds:.2f} s")


def time_the_default_model(device: torch.device, copies: int) -> None:
    """On the device and on the CPU, as the trees' inputs are made on the CPU in any case."""
    graph = read_graph(ledger(100_000 * copies)).graph
    with TemporaryDirectory() as name:
        folder = Path(name)
        simulate(2000, seed=0).write(folder)
        reading = read_graph(*(folder / f"{kind}.csv" for kind in ("edges", "nodes", "labels")))
        train(reading.graph, reading.labels, TrainSettings(), device.type).save(folder / "model")
        bundles = {each: load_bundle(folder / "model", each) for each in (device.type, "cpu")}
    for name, bundle in bundles.items():
        trees = "the GPU" if runs_on_gpu(bundle.model.device) else "the CPU"
        seconds = warm_median(partial(score, bundle, graph))
        print(f"{graph.edge_count:,} transfers on {name}, trees on {trees}: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="cuda")
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    device = resolve_device(options.device)
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU", flush=True)
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "tests/models/test_devices.py"])
    time_the_papers_method(device, options.copies)
    time_the_default_model(device, options.copies)
    if device.type == "cuda":
        print(f"PyTorch's peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()
