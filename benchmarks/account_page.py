"""How long an account's page takes, on a ledger that was posted a day at a time.

    python -m benchmarks.account_page [--transfers 9000000] [--days 365] [--requests 20]

The ledger is random, with a tenth of its transfers at one hub. Its first 30 days are loaded as
history, and each later one is a batch. A real service answers a signed-in analyst, one request at
a time. With --storage-url it keeps its files there, and leaves them.
"""

import argparse
import random
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.pages import milliseconds
from benchmarks.shapes import THIRTY_DAYS, ledger
from sinktrace.app.batches.upload.local_files import LocalFiles
from sinktrace.app.feeds.local_load import create_with_history
from sinktrace.ingest.options import ReadOptions
from tests.app.access.staff import hire, signed_in
from tests.app.harness import Service, eventually

LOADED_DAYS = 30


def feed(transfers: int, days: int) -> list[pa.Table]:
    """The history, and then each day."""
    edges = ledger(transfers)
    seconds = edges["time"].cast(pa.int64()).to_numpy()
    start = seconds[0] - seconds[0] % 86400
    elapsed = (seconds - start) * (days * 86400) // THIRTY_DAYS
    edges = edges.drop_columns("time")
    edges = edges.append_column("time", pa.array(start + elapsed, pa.timestamp("s")))
    stops = np.searchsorted(elapsed, np.arange(LOADED_DAYS, days + 1) * 86400)
    return [edges[first:stop] for first, stop in zip([0, *stops], stops, strict=False)]


def web_megabytes(service: Service) -> float:
    return service.process.memory_info().rss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--transfers", type=int, default=9_000_000)
    parser.add_argument("--days", type=int, default=365, help=f"more than {LOADED_DAYS}")
    parser.add_argument("--requests", type=int, default=20)
    parser.add_argument("--storage-url", help="otherwise a folder")
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the bundle.")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    history, *daily = feed(given.transfers, given.days)
    storage = {"storage_url": given.storage_url} if given.storage_url else {}
    with (
        tempfile.TemporaryDirectory(dir=given.work) as folder,
        closing(Service(Path(folder), whole_batches=2, **storage)) as service,
    ):
        service.make_live(given.bundle or Loads(given.work).ledger_bundle())
        pq.write_table(history, file := Path(folder, "edges.parquet"))
        create_with_history(service.context, "feed", True, LocalFiles([file]), ReadOptions())
        service.start()
        for day in daily:
            pq.write_table(day, file)
            service.admin.score(
                files={"edges": (file.name, file.read_bytes())}, data={"ledger": "feed"}
            )
        eventually(service.is_idle)
        client, page = signed_in(service, hire(service, "analyst")), "/ledgers/feed/account?id="
        active, pick = daily[-1]["source"].to_pylist(), random.Random(0).choice
        hub, whole = pc.mode(daily[-1]["target"])[0]["mode"], "&since=2000-01-01"
        urls = {
            "an account, the last 90 days": lambda: f"{page}{pick(active)}",
            "an account, the whole ledger": lambda: f"{page}{pick(active)}{whole}",
            "the hub, the whole ledger": lambda: f"{page}{hub}{whole}",
        }
        before = web_megabytes(service)
        print(f"{given.transfers:,} transfers over {given.days} days, {len(daily)} batches.\n")
        print("| Page | Median, ms | 95th percentile, ms |\n|---|---|---|")
        for name, url in urls.items():
            waits = [milliseconds(client, url()) for _ in range(given.requests)]
            print(f"| {name} | {np.median(waits):.0f} | {np.percentile(waits, 95):.0f} |")
        print(f"\nThe web process held {before:.0f} MB before, {web_megabytes(service):.0f} after.")


if __name__ == "__main__":
    main()
