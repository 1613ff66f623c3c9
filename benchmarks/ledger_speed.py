"""A day on a ledger, against scoring the same look-back from Parquet. Needs Linux and curl.

python -m benchmarks.ledger_speed [--transfers 9000000] [--day 100000] [--runs 3]

The ledger holds the model's whole look-back. Each run adds a day, and then scores that day's
look-back as one Parquet file with no ledger, on the same warm service. Target: the day takes no
longer. No old upload can be parsed, as the history's files are removed once they are loaded.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.shapes import ledger
from benchmarks.warm_service import WarmService, median_stages, warm_service
from tests.app.harness import eventually, run

NAME = "benchmark"


def feed(history: int, later: int, span: float, references: bool) -> pa.Table:
    """In order of time, and evenly spread, so that every look-back holds `history` transfers."""
    table = ledger(history + later)
    seconds = 1_769_904_000 + np.arange(len(table)) * span / history
    table = table.set_column(3, "time", pa.array(seconds.astype(np.int64), pa.timestamp("s")))
    if references:
        numbers = 10**17 + np.random.default_rng(1).permutation(len(table))
        table = table.append_column("reference", pa.array(numbers).cast(pa.string()))
    return table


def load_history(warm: WarmService, history: pa.Table, uploads: int, folder: Path) -> None:
    run(warm.service.home, "ledgers", "create", NAME).check_returncode()
    size, file = -(-len(history) // uploads), folder / "history.parquet"
    for start in range(0, len(history), size):
        pq.write_table(history.slice(start, size), file)
        with file.open("rb") as content:
            sent = warm.client.post("/v1/loads", files={"edges": content}, data={"ledger": NAME})
        address = f"/v1/loads/{sent.raise_for_status().json()['id']}"
        eventually(warm.service.is_idle, 3600)
        if error := warm.client.state(address)["error"]:
            raise SystemExit(error)
    file.unlink()
    eventually(lambda: not warm.service.context.storage.list_keys("loads"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--transfers", type=int, default=9_000_000, help="In the ledger.")
    parser.add_argument("--day", type=int, default=100_000, help="New transfers in each run.")
    parser.add_argument("--uploads", type=int, default=90, help="That the history comes in.")
    parser.add_argument("--overlap", type=int, default=1, help="Earlier days that a day repeats.")
    parser.add_argument("--references", action="store_true", help="Give each transfer one.")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the bundle.")
    given = parser.parse_args()
    loads = Loads(given.work)
    bundle, warm_up = given.bundle or loads.ledger_bundle(), loads.ledger(1000)
    span = json.loads((bundle / "manifest.json").read_text())["inputs"]["span"]
    table = feed(given.transfers, given.day * given.runs, span, given.references)
    seconds, daily, whole = table["time"].cast(pa.int64()).to_numpy(), [], []
    with (
        warm_service(bundle, warm_up, given.work) as warm,
        tempfile.TemporaryDirectory(dir=given.work) as name,
    ):
        day, look_back = Path(name, "day.csv"), Path(name, "look-back.parquet")
        load_history(warm, table[: given.transfers], given.uploads, Path(name))
        for number in range(1, given.runs + 1):
            end = given.transfers + number * given.day
            pyarrow.csv.write_csv(table[max(0, end - (given.overlap + 1) * given.day) : end], day)
            start = int(np.searchsorted(seconds, seconds[end - 1] - span, side="right"))
            pq.write_table(table[start:end], look_back)
            daily.append(warm.score({"edges": day}, ledger=NAME))
            eventually(warm.service.is_idle, 3600)
            if number == 1:
                print(f"peak memory after the first day: {warm.scorer_gigabytes():.2f} GB")
            whole.append(warm.score({"edges": look_back}))
            sizes = {
                warm.client.state(each[-1].batch)["summary"]["nodes"] for each in (daily, whole)
            }
            if len(sizes) > 1:
                raise SystemExit(f"The two look-backs differ in their accounts: {sizes}")
            warm.settle(whole[-1])
            eventually(warm.service.is_idle, 3600)
        print(f"peak memory after all: {warm.scorer_gigabytes():.2f} GB")
    medians = [median(each.to_done for each in timings) for timings in (daily, whole)]
    for label, timings, took in zip(("ledger", "Parquet"), (daily, whole), medians, strict=True):
        stages = median_stages([each.stages for each in timings])
        print(f"{label}: {took:.2f} s from 202 to done; by stage: {stages}")
    print(f"A day takes {medians[0] / medians[1]:.2f} times as long; the target is at most 1.")


if __name__ == "__main__":
    main()
