"""Timing batches on a real service, as its client sees them. Needs Linux, for peak memory."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from benchmarks.loads import WORK_FOLDER, Loads
from tests.app.harness import Service, eventually

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    batch: str
    to_done: float
    to_queue: float
    stages: dict[str, float]


class WarmService:
    def __init__(self, service: Service) -> None:
        self.service, self.client = service, service.admin

    def score(self, files: dict[str, Path], poll: float = POLL_SECONDS, **fields: str) -> Timing:
        """`to_done` counts from the 202, and `to_queue` from the start of the upload."""
        start = time.perf_counter()
        batch = self._upload(files, fields)
        accepted = time.perf_counter()
        while (state := self.client.state(batch))["status"] in ("queued", "running"):
            time.sleep(poll)
        done = time.perf_counter()
        self.client.get(f"{batch}/queue").raise_for_status()
        return Timing(
            batch, done - accepted, time.perf_counter() - start, state["summary"]["seconds"]
        )

    def settle(self, timing: Timing) -> None:
        """Let the drift check end, and free the disk, before anything else is timed."""
        time.sleep(1)
        self.client.delete(timing.batch).raise_for_status()

    def scorer_gigabytes(self) -> float:
        status = Path(f"/proc/{self.service.scorer().pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9

    def answers_during(self, files: dict[str, Path], earlier: str) -> list[float]:
        """How long an earlier batch's status and queue take while this one uploads and scores."""
        watcher, ended, waits = self.service.client(), Event(), []

        def watch() -> None:
            while not ended.wait(0.05):
                for url in (earlier, f"{earlier}/queue"):
                    start = time.perf_counter()
                    watcher.get(url).raise_for_status()
                    waits.append(time.perf_counter() - start)

        with ThreadPoolExecutor(1) as pool:
            watching = pool.submit(watch)
            try:
                self.score(files)
            finally:
                ended.set()
            watching.result()
        return waits

    def _upload(self, files: dict[str, Path], fields: dict[str, str]) -> str:
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-H", "@-"]
        command += [f"-F{kind}=@{path}" for kind, path in files.items()]
        command += [f"-F{name}={value}" for name, value in fields.items()]
        answer = subprocess.run(
            [*command, f"{self.service.address}/v1/batches"],
            input=f"Authorization: {self.client.headers['Authorization']}",
            capture_output=True,
            text=True,
            check=True,
        )
        return "/v1/batches/" + re.findall(r'"id":\s*"(\w+)"', answer.stdout)[0]


@contextmanager
def warm_service(
    bundle: Path, warm_up: dict[str, Path], work: Path, kind: Callable[[Path], Service] = Service
) -> Iterator[WarmService]:
    with tempfile.TemporaryDirectory(dir=work) as folder, closing(kind(Path(folder))) as service:
        service.make_live(bundle)
        service.start()
        eventually(lambda: "is ready" in service.log.read_text())
        warm = WarmService(service)
        warm.settle(warm.score(warm_up))
        yield warm


@contextmanager
def long_queue_service(about: str) -> Iterator[tuple[Service, Path, Path]]:
    """Gives the service, a ledger with a node for each alert asked for, and a small ledger."""
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("--alerts", type=int, default=200_000)
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the inputs.")
    given = parser.parse_args()
    loads = Loads(given.work)
    large, small = loads.ledger(5 * given.alerts), loads.ledger(1000)
    with warm_service(given.bundle or loads.ledger_bundle(), small, given.work) as warm:
        yield warm.service, large["edges"], small["edges"]


def median_stages(runs: list[dict[str, float]]) -> str:
    return ", ".join(
        f"{stage} {statistics.median(run[stage] for run in runs):.2f}" for stage in runs[0]
    )
