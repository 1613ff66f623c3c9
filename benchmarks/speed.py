"""Speed and memory, each against its baseline in the same run. Needs Linux, curl and 25 GB of disk.

python -m benchmarks.speed [--work DIR] [--runs 3] [CASE ...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.loads import COMMAND, WORK_FOLDER, Loads, as_options
from benchmarks.public_data import ELLIPTIC, load
from benchmarks.released import ReleasedService
from benchmarks.shapes import SHAPES
from benchmarks.warm_service import Timing, median_stages, warm_service
from tests.app.harness import Service


@dataclass(frozen=True)
class SpeedSetup:
    loads: Loads
    runs: int


def run_measured(command: list[str | Path]) -> tuple[str, float, float]:
    """Its output, seconds and peak gigabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def described(timings: list[Timing], gigabytes: float) -> str:
    return (
        f"{median(each.to_done for each in timings):.2f} s from 202 to done, {gigabytes:.2f} GB; "
        f"upload to queue {median(each.to_queue for each in timings):.2f} s; "
        f"by stage: {median_stages([each.stages for each in timings])}"
    )


def against_notebook(method: str, parquet: bool, setup: SpeedSetup) -> Iterator[str]:
    loads = setup.loads
    files = loads.elliptic_parquet() if parquet else loads.elliptic()
    notebook = [sys.executable, "-m", "benchmarks.baselines.notebook", *loads.elliptic().values()]
    timings, stages = [], []
    with warm_service(loads.elliptic_bundle(method), files, loads.folder) as service:
        for _ in range(setup.runs):
            printed, _, gigabytes = run_measured(notebook)
            stages.append(json.loads(printed))
            timings.append(service.score(files))
            service.settle(timings[-1])
        yield described(timings, service.scorer_gigabytes())
    total = median(sum(each.values()) for each in stages)
    yield f"baseline {total:.2f} s, {gigabytes:.2f} GB; by stage: {median_stages(stages)}"
    yield f"{total / median(each.to_done for each in timings):.1f} times as fast"


def batches(
    setup: SpeedSetup,
    bundle: Path,
    inputs: dict[str, dict[str, Path]],
    kind: Callable[[Path], Service] = Service,
) -> Generator[str, None, list[float]]:
    """Describes each input's timings on one service, and returns their medians."""
    medians = []
    with warm_service(bundle, next(iter(inputs.values())), setup.loads.folder, kind) as service:
        for name, files in inputs.items():
            timings = []
            for _ in range(setup.runs):
                timings.append(service.score(files))
                service.settle(timings[-1])
            medians.append(median(each.to_done for each in timings))
            yield f"{name}: {described(timings, service.scorer_gigabytes())}"
    return medians


def ten_copies(setup: SpeedSetup) -> Iterator[str]:
    loads = setup.loads
    inputs = {"one": loads.elliptic(), "ten": loads.elliptic(10)}
    one, ten = yield from batches(setup, loads.elliptic_bundle("paper"), inputs)
    yield f"{ten / one:.1f} times as long"


def ten_million(setup: SpeedSetup) -> Iterator[str]:
    loads = setup.loads
    inputs = {"a million": loads.ledger(10**6), "ten million": loads.ledger(10**7)}
    yield "release 0.1.0"
    released = partial(ReleasedService, command=loads.released_command())
    _, baseline = yield from batches(setup, loads.released_bundle(), inputs, released)
    for name, bundle in both_bundles(loads).items():
        yield name
        one, ten = yield from batches(setup, bundle, inputs)
        yield f"{baseline / ten:.2f} times as fast as 0.1.0; {ten / one:.1f} times a million"


def both_bundles(loads: Loads) -> dict[str, Path]:
    return {"default bundle": loads.ledger_bundle(), "bundle of 0.1.0": loads.released_bundle()}


def shapes(setup: SpeedSetup) -> Iterator[str]:
    inputs = {shape: setup.loads.ledger(10**6, shape) for shape in SHAPES}
    inputs["dense, 4 million"] = setup.loads.ledger(4 * 10**6, "dense")
    for name, bundle in both_bundles(setup.loads).items():
        yield name
        seconds = dict(zip(inputs, (yield from batches(setup, bundle, inputs)), strict=True))
        yield (
            f"dense is {seconds['dense'] / seconds['ledger']:.1f} times the ledger; "
            f"4 million are {seconds['dense, 4 million'] / seconds['dense']:.1f} times a million"
        )


def small_batch(setup: SpeedSetup) -> Iterator[str]:
    files = setup.loads.ledger(1000)
    with warm_service(setup.loads.ledger_bundle(), files, setup.loads.folder) as service:
        timings = []
        for _ in range(3 * setup.runs):
            timings.append(service.score(files, poll=0.01))
            service.settle(timings[-1])
        yield described(timings, service.scorer_gigabytes())


def answers(setup: SpeedSetup) -> Iterator[str]:
    files = setup.loads.elliptic()
    with warm_service(setup.loads.elliptic_bundle("paper"), files, setup.loads.folder) as service:
        earlier = service.score(files).batch
        waits = [wait for _ in range(setup.runs) for wait in service.answers_during(files, earlier)]
    middle, high, worst = 1000 * np.percentile(waits, [50, 99, 100])
    yield f"{len(waits)} requests: median {middle:.0f} ms, 99% {high:.0f} ms, worst {worst:.0f} ms"


def cold_score(setup: SpeedSetup) -> Iterator[str]:
    loads = setup.loads
    command = [COMMAND, "score", "--bundle", loads.elliptic_bundle("paper")]
    with tempfile.TemporaryDirectory() as folder:
        command += as_options(loads.elliptic())
        runs = [run_measured([*command, f"--out={folder}/{n}.csv"]) for n in range(setup.runs)]
    _, seconds, gigabytes = zip(*runs, strict=True)
    yield f"{median(seconds):.2f} s, {max(gigabytes):.2f} GB"


def cold_small(setup: SpeedSetup) -> Iterator[str]:
    loads = setup.loads

    def score(program: Path, bundle: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            options = [f"--bundle={bundle}", *as_options(loads.ledger(1000))]
            return run_measured([program, "score", *options, f"--out={folder}/scores.csv"])[1]

    released = partial(score, loads.released_command(), loads.released_bundle())
    for name, bundle in both_bundles(loads).items():
        # The first runs compile.
        score(COMMAND, bundle), released()
        yield f"{name}: {in_turn(partial(score, COMMAND, bundle), released, 3 * setup.runs)}"


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(ours: Callable[[], float], theirs: Callable[[], float], runs: int) -> str:
    mine, other = np.median([(ours(), theirs()) for _ in range(runs)], axis=0)
    return f"{mine:.2f} s against {other:.2f} s: {other / mine:.1f} times as fast"


def flow_features(setup: SpeedSetup) -> Iterator[str]:
    import torch

    from benchmarks.baselines.snap import transfer_features
    from sinktrace.models.manifest import InputSchema
    from sinktrace.models.measures.catalogue import measures_for
    from sinktrace.models.measures.table import Measured

    graph = load("amlsim-train")[0]
    inputs = InputSchema(uses_amounts=True, uses_times=True, soon=1)

    def measure() -> torch.Tensor:
        measured = Measured(graph, inputs, torch.device("cpu"))
        return measured.table([name for name in measures_for(inputs) if name != "sink_distance"])

    measure()
    yield in_turn(
        partial(timed, measure), lambda: timed(lambda: transfer_features(graph)), setup.runs
    )


def training(setup: SpeedSetup) -> Iterator[str]:
    from benchmarks.baselines.plain_loop import LoopInputs, time_ours, time_plain_loop
    from sinktrace.ingest.reader import read_graph
    from sinktrace.models.bundle import load_bundle

    files = setup.loads.elliptic()
    reading = read_graph(**files, labels=files["edges"].with_name(ELLIPTIC.format("classes")))
    graph = reading.graph
    label = np.where(graph.node_time <= 34, reading.labels.value, -1)
    given = LoopInputs.of(
        load_bundle(setup.loads.elliptic_bundle("paper"), "cpu").model, graph, label
    )
    yield in_turn(partial(time_ours, given), partial(time_plain_loop, given), 1)


CASES: dict[str, Callable[[SpeedSetup], Iterator[str]]] = {
    "csv-paper": partial(against_notebook, "paper", False),
    "parquet-paper": partial(against_notebook, "paper", True),
    "csv-default": partial(against_notebook, "auto", False),
    "ten-copies": ten_copies,
    "ten-million": ten_million,
    "shapes": shapes,
    "small-batch": small_batch,
    "answers": answers,
    "cold-score": cold_score,
    "cold-small": cold_small,
    "flow-features": flow_features,
    "training": training,
}
TARGETS = {
    "csv-paper": "4 times as fast, in 1 GB",
    "parquet-paper": "8 times as fast",
    "csv-default": "3 times as fast",
    "ten-copies": "12 times as long, in 3 GB",
    "ten-million": "2 times as fast, in 4 GB and 11 times a million; 3 times with 0.1.0's bundle",
    "shapes": "dense 3 times the ledger, and linear beyond for the default bundle",
    "cold-small": "2 times as fast as 0.1.0",
    "small-batch": "0.5 s from upload to queue",
    "answers": "100 ms",
    "flow-features": "20 times as fast",
    "training": "5 times as fast",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the inputs.")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    for name in options.cases or CASES:
        print(f"{name} (target: {TARGETS[name]})" if name in TARGETS else name, flush=True)
        for line in CASES[name](SpeedSetup(Loads(options.work), options.runs)):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
