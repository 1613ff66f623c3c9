"""How long a node outside the queue takes to be explained, from the request to the answer.

    python -m benchmarks.explaining [--transfers 1000000] [--shape ledger] [--bundle DIR]

A real service scores the graph as a plain batch, and as a ledger's. Each is then asked about its
highest node outside the queue, its busiest one there, and random ones. The first request is sent as
soon as the batch is done. The API is asked again every 20 ms, and the page as often as it says.
"""

import argparse
import io
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.shapes import SHAPES
from benchmarks.warm_service import warm_service
from tests.app.access.staff import hire, signed_in
from tests.app.ledgers.feed import new_ledger

TARGET_SECONDS, POLL_SECONDS = 1, 0.02


def by_api(client: Any, batch: str, node: str) -> None:
    url, query = f"{batch}/explanation", {"id": node}
    answer = client.post(url, params=query).raise_for_status().json()
    while answer["status"] in ("queued", "running"):
        time.sleep(POLL_SECONDS)
        answer = client.get(url, params=query).json()
    assert answer["status"] == "done", answer["error"]


def by_page(client: Any, batch: str, node: str) -> None:
    url, query = f"{batch.removeprefix('/v1')}/node/reasons", {"id": node}
    part = client.post(url, params=query).raise_for_status().text
    while delay := re.search(r"load delay:(\d+)ms", part):
        time.sleep(int(delay[1]) / 1000)
        part = client.get(url, params=query).text
    assert "could not be worked out" not in part, part


def nodes_to_ask(client: Any, batch: str, edges: Path, count: int) -> list[str]:
    file = client.get(f"{batch}/scores", params={"format": "parquet"}).content
    scores = pq.read_table(io.BytesIO(file), columns=["id", "in_queue", "overflow"]).to_pandas()
    outside = scores["id"][~(scores["in_queue"] | scores["overflow"])]
    transfers = pyarrow.csv.read_csv(edges).to_pandas()[["source", "target"]]
    busy = transfers.stack().value_counts().index.astype(str)
    others = np.random.default_rng(0).choice(outside, count, replace=False)
    return list(dict.fromkeys([outside.iloc[0], busy[busy.isin(outside)][0], *others]))[:count]


def timed(ask: Callable[[Any, str, str], None], client: Any, batch: str, node: str) -> float:
    start = time.perf_counter()
    ask(client, batch, node)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--transfers", type=int, default=1_000_000)
    parser.add_argument("--shape", choices=SHAPES, default="ledger")
    parser.add_argument("--requests", type=int, default=7, help="For each line.")
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the inputs.")
    given = parser.parse_args()
    loads = Loads(given.work)
    files = loads.ledger(given.transfers, given.shape)
    print(f"With a million transfers, the target is {TARGET_SECONDS} s.\n")
    print("| Batch | Asked by | First, s | Median, s | Slowest, s |\n|---|---|---|---|---|")
    bundle = given.bundle or loads.ledger_bundle()
    with warm_service(bundle, loads.ledger(1000), given.work) as warm:
        service, nodes = warm.service, []
        ways = {
            "API": (by_api, warm.client),
            "page": (by_page, signed_in(service, hire(service, "analyst"))),
        }
        for kind in ("plain", "a ledger's"):
            for way, (ask, client) in ways.items():
                if not nodes:
                    first = warm.score(files)
                    nodes = nodes_to_ask(warm.client, first.batch, files["edges"], given.requests)
                    warm.settle(first)
                fields = {} if kind == "plain" else {"ledger": new_ledger(service)}
                batch = warm.score(files, **fields).batch
                seconds = [timed(ask, client, batch, node) for node in nodes]
                figures = seconds[0], statistics.median(seconds), max(seconds)
                print(f"| {kind} | {way} |", *(f"{each:.2f} |" for each in figures), flush=True)


if __name__ == "__main__":
    main()
