"""Tracing from a list, offline, and from one account, on a page. Needs Linux and curl.

python -m benchmarks.tracing lists [--transfers 10000000] [--listed 100000] [--shapes seconds days]
python -m benchmarks.tracing pages [--transfers 1000000] [--listed 100] [--requests 30]

Targets: 10 million transfers from 100,000 ids in 10 s and 2 GB on top of reading, and a trace on a
page in 1 s at a million transfers.
"""

import argparse
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.ledger_speed import NAME, load_history
from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.shapes import ledger
from benchmarks.warm_service import WarmService, warm_service
from sinktrace.ingest.reader import read_graph
from sinktrace.training.tracing import GivenLists
from tests.app.access.staff import hire, signed_in
from tests.app.harness import eventually

SHAPES = ("seconds", "shuffled", "days", "assets", "untimed")


def shaped(table: pa.Table, shape: str) -> pa.Table:
    random = np.random.default_rng(1)
    if shape == "shuffled":
        return table.take(random.permutation(len(table)))
    if shape == "days":
        return table.set_column(3, "time", pc.floor_temporal(table["time"], unit="day"))
    if shape == "assets":
        assets = pa.array([f"TOKEN{each}" for each in range(100)])
        return table.append_column(
            "asset", assets.take((100 * random.random(len(table)) ** 4).astype(int))
        )
    return table.drop_columns("time") if shape == "untimed" else table


def some_ids(table: pa.Table, count: int, seed: int) -> list[str]:
    ids = table["source"].unique().to_numpy()
    return list(map(str, np.random.default_rng(seed).choice(ids, count, replace=False)))


def gigabytes(name: str, process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+)", status)[0]) * 1024 / 1e9


def trace_once(edges: Path, watchlist: Path) -> str:
    """The time takes in reading and matching the list, both ways, and the sorted table."""
    start = time.perf_counter()
    reading = read_graph(edges)
    read, held = time.perf_counter(), gigabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    exposures, _ = GivenLists.read(watchlist).trace(reading)
    return (
        f"reading {read - start:.1f} s; tracing {time.perf_counter() - read:.1f} s and "
        f"{gigabytes('VmHWM') - held:.2f} GB more; {len(exposures.overall):,} rows"
    )


def time_lists(table: pa.Table, given: argparse.Namespace, folder: Path) -> None:
    edges, watchlist = folder / "edges.parquet", folder / "listed.txt"
    watchlist.write_text("\n".join(some_ids(table, given.listed or 100_000, 2)))
    # The first compiles the kernels, which are then kept on disk.
    for shape, rows in (
        ("warm-up", table[:50_000]),
        *((s, shaped(table, s)) for s in given.shapes),
    ):
        pq.write_table(rows, edges)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(f"{shape}: {fresh.submit(trace_once, edges, watchlist).result()}", flush=True)


def time_screening(warm: WarmService, ids: list[str]) -> None:
    client, start = warm.client, time.perf_counter()
    file, fields = {"watchlist": "\n".join(ids).encode()}, {"name": "listed", "kind": "risk"}
    client.post("/v1/watchlists", files=file, data=fields).raise_for_status()
    address = f"/v1/ledgers/{NAME}/screening"
    eventually(lambda: client.get(address).json()["status"] != "waiting", 3600)
    found = client.get(address).json()
    print(
        f"From a new list of {len(ids):,} to its {found['latest']['hits']:,} hits as alerts: "
        f"{time.perf_counter() - start:.1f} s"
    )


def time_pages(table: pa.Table, given: argparse.Namespace, folder: Path) -> None:
    loads, file = Loads(given.work), folder / "batch.parquet"
    pq.write_table(table, file)
    with warm_service(given.bundle or loads.ledger_bundle(), loads.ledger(1000), folder) as warm:
        batch = warm.score({"edges": file}).batch.rpartition("/")[2]
        load_history(warm, table, 30, folder)
        time_screening(warm, some_ids(table, given.listed or 100, 2))
        eventually(warm.service.is_idle, 3600)
        analyst = signed_in(warm.service, hire(warm.service, "analyst"))

        def seconds(**query: str) -> float:
            start = time.perf_counter()
            analyst.get("/trace", params=query).raise_for_status()
            return time.perf_counter() - start

        [small] = warm.client.alerts(warm.score(loads.ledger(1000)).batch)[:1]
        eventually(warm.service.is_idle, 3600)
        first = seconds(batch_id=small["batch_id"], id=small["id"], direction="in")
        print(f"The web process's first trace, which loads the kernels: {first:.2f} s")
        hub, ids = str(pc.mode(table["source"])[0]["mode"]), some_ids(table, given.requests, 3)
        for name, where in (("batch", {"batch_id": batch}), ("ledger", {"ledger": NAME})):
            for direction in ("out", "in"):
                first, *later = (seconds(**where, id=each, direction=direction) for each in ids)
                print(
                    f"{name}, {direction}: first {first:.2f} s; then median "
                    f"{statistics.median(later):.2f} s, most {max(later):.2f} s; from the hub "
                    f"{seconds(**where, id=hub, direction=direction):.2f} s"
                )
        print(f"The web process's peak: {gigabytes('VmHWM', warm.service.process.pid):.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=["lists", "pages"])
    parser.add_argument("--transfers", type=int)
    parser.add_argument("--listed", type=int, help="The ids on the list.")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--requests", type=int, default=30)
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the bundle.")
    given = parser.parse_args()
    timed, usual = {"lists": (time_lists, 10**7), "pages": (time_pages, 10**6)}[given.case]
    given.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=given.work) as folder:
        timed(ledger(given.transfers or usual), given, Path(folder))


if __name__ == "__main__":
    main()
