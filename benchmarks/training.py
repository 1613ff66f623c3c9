"""The time and memory that `sinktrace train` takes on a large graph, report and bundle included.

By default that is `--window 7d --unlabelled-licit`, on a simulated economy of 30 days whose
launderers are the confirmed cases. In the random shapes, one account in 200 is.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import write_csv

from benchmarks.loads import WORK_FOLDER
from benchmarks.shapes import SHAPES, START
from sinktrace.training.data.simulate import simulate

TRANSFERS_PER_ACCOUNT_A_MONTH = 8.3
# The most seconds and GB, by the number of transfers.
TARGETS = {2_000_000: (300, 4), 10_000_000: (None, 8)}


def _simulated(transfers: int, days: int) -> tuple[pa.Table, pa.Array]:
    made = simulate(round(transfers / TRANSFERS_PER_ACCOUNT_A_MONTH * 30 / days), days)
    return made.edges, made.labels.filter(pc.field("label") == "illicit")["id"]


def _random(shape: str, transfers: int, days: int) -> tuple[pa.Table, pa.Array]:
    edges = SHAPES[shape](transfers)
    seconds = edges["time"].cast(pa.timestamp("s")).cast(pa.int64()).to_numpy()
    stretched = pa.array(START + (seconds - START) * days // 30, pa.timestamp("s"))
    ids = pc.unique(pa.chunked_array([*edges["source"].chunks, *edges["target"].chunks]))
    cases = np.random.default_rng(0).choice(len(ids), max(len(ids) // 200, 30), replace=False)
    return edges.drop_columns("time").append_column("time", stretched), ids.take(cases)


def write_inputs(folder: Path, shape: str, transfers: int, days: int) -> None:
    edges, cases = (
        _random(shape, transfers, days) if shape in SHAPES else _simulated(transfers, days)
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(edges, folder / "edges.csv")
    write_csv(pa.table({"id": cases, "label": ["illicit"] * len(cases)}), folder / "cases.csv")


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


class Stages:
    """A stage lasts until another reports its progress."""

    def __init__(self) -> None:
        self.wall, self.cpu, self.peak = Counter(), Counter(), {}
        self.stage, self.since = "Starting", (time.perf_counter(), time.process_time())

    def __call__(self, stage: str, *_: int) -> None:
        now = time.perf_counter(), time.process_time()
        self.wall[self.stage] += now[0] - self.since[0]
        self.cpu[self.stage] += now[1] - self.since[1]
        self.peak[self.stage] = peak_gigabytes()
        self.stage, self.since = stage, now


def time_training(folder: Path, window: str | None, has_labels: bool) -> Stages:
    stages = Stages()
    from sinktrace.ingest.options import ReadOptions
    from sinktrace.ingest.reader import read_graph
    from sinktrace.training.settings import TrainSettings
    from sinktrace.training.train import train

    stages("Reading")
    cases = folder / "cases.csv" if has_labels else None
    reading = read_graph(
        folder / "edges.csv", None, cases, ReadOptions(unlabelled_licit=has_labels)
    )
    stages("Cutting the history")
    trained = train(reading.graph, reading.labels, TrainSettings(window=window), "cpu", stages)
    stages("Writing the report and the bundle")
    with tempfile.TemporaryDirectory() as out:
        precision = trained.save(out).metrics["validation"]["pr_auc"]
    stages("Done")
    graph = trained.sample.graph
    print(
        f"{reading.graph.edge_count:,} transfers, learned as {graph.node_count:,} nodes and "
        f"{graph.edge_count:,} edges. Validation PR-AUC {precision:.3f}."
    )
    return stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transfers", type=int, default=2_000_000)
    parser.add_argument("--shape", choices=["simulated", *SHAPES], default="simulated")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--window", default="7d", help="Or none.")
    parser.add_argument("--no-labels", action="store_true", help="Learn from planted schemes.")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER)
    options = parser.parse_args()

    folder = options.work / f"training-{options.shape}-{options.transfers}-{options.days}d"
    if not (folder / "cases.csv").exists():
        # In a process of its own, so that the peak is the training's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(
                write_inputs, folder, options.shape, options.transfers, options.days
            ).result()
    window = None if options.window == "none" else options.window
    stages = time_training(folder, window, not options.no_labels)

    print("| Stage | Seconds | CPU seconds | Peak so far, GB |\n|---|---|---|---|")
    for stage, seconds in stages.wall.items():
        print(f"| {stage} | {seconds:.1f} | {stages.cpu[stage]:.1f} | {stages.peak[stage]:.2f} |")
    found = stages.wall.total(), peak_gigabytes()
    print(f"| In all | {found[0]:.0f} | {stages.cpu.total():.0f} | {found[1]:.2f} |")
    targets = TARGETS.get(options.transfers, ())
    for figure, most, unit in zip(found, targets, ("s", "GB"), strict=False):
        if most:
            print(f"At most {most} {unit}: {'met' if figure <= most else 'MISSED'}")


if __name__ == "__main__":
    main()
