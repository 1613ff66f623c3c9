"""Batches and ledgers on PostgreSQL and S3, while workers are killed in the middle of their jobs.

    python -m benchmarks.soak [--kills 100] [--seed 0]

It starts its own servers on loopback, so PostgreSQL and SeaweedFS must be installed. All the data
is simulated. It exits with 1 if a check fails.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.soak import checks
from benchmarks.soak.clients import Clients
from benchmarks.soak.events import Reader, Receiver
from benchmarks.soak.killing import Killer
from benchmarks.soak.memory import MemoryWatch
from sinktrace.app.kit.settings import Settings
from sinktrace.ingest.reader import read_graph
from sinktrace.models.bundle import load_bundle
from sinktrace.training.data.simulate import simulate
from sinktrace.training.train import train
from tests.app.harness import Service, Worker
from tests.servers import S3, Postgres

_SETTINGS = {"worker_timeout_seconds": 5, "shard_size": 4000, "webhook_hosts": "127.0.0.1"}
_VICTIMS, _FEEDS, _ONE_OFF_CLIENTS = 2, 3, 2


def start_service(stack: ExitStack, folder: Path) -> Service:
    postgres, s3 = (stack.enter_context(closing(kind())).start() for kind in (Postgres, S3))
    os.environ.update(s3.variables)
    history = simulate(1000, seed=0)
    reading = read_graph(history.edges, labels=history.labels)
    train(reading.graph, reading.labels, device="cpu").save(folder / "bundle")
    changed = (f"SINKTRACE_{name.upper()}={value}" for name, value in _SETTINGS.items())
    print("Settings that are not the defaults:", *changed)
    service = Service(
        folder,
        database_url=postgres.new_database(),
        storage_url=s3.new_folder(),
        # The tests' own default would thin nothing.
        whole_batches=Settings.model_fields["whole_batches"].default,
        **_SETTINGS,
    )
    stack.enter_context(closing(service)).make_live(folder / "bundle")
    return service.start("--no-worker")


def run_together(killer: Killer, tasks: list[Callable[[], None]]) -> None:
    """Each goes on until the kills are over. One that raises ends the others."""
    with ThreadPoolExecutor(len(tasks)) as pool:
        running = list(map(pool.submit, tasks))
        try:
            wait(running, return_when=FIRST_COMPLETED)
        finally:
            killer.over.set()
    for each in running:
        each.result()


def passes(all_checks: Iterable[Callable[[], str]]) -> bool:
    passed = True
    for check in all_checks:
        try:
            print("ok     ", check())
        except AssertionError:
            passed = False
            print("FAILED ", traceback.format_exc(limit=-3))
    return passed


def soak(stack: ExitStack, folder: Path, kills: int, seed: int) -> bool:
    service, seeds = start_service(stack, folder), random.Random(seed)

    def chance() -> random.Random:
        return random.Random(seeds.random())

    spared = stack.enter_context(closing(Worker(service, folder / "spared")))
    killer = stack.enter_context(closing(Killer(service, kills, _VICTIMS)))
    clients = Clients(service, folder, killer.wait_for_a_victim)
    memory, reader = MemoryWatch(service, spared), Reader(service)
    receiver = stack.enter_context(closing(Receiver(service, chance())))
    tasks = [partial(killer.keep_killing, place, chance()) for place in range(_VICTIMS)]
    tasks += [partial(clients.feed_ledgers, chance()) for _ in range(_FEEDS)]
    tasks += [partial(clients.post_batches, chance()) for _ in range(_ONE_OFF_CLIENTS)]
    tasks += [partial(each, killer.over) for each in (memory.watch, reader.follow)]
    started = time.monotonic()
    run_together(killer, [*tasks, killer.time_recoveries])
    checks.wait_until_settled(service)
    killer.report(time.monotonic() - started)

    bundle = load_bundle(folder / "bundle", "cpu")
    return passes(
        [
            partial(checks.jobs_ended_once, service, clients),
            partial(checks.scores_are_as_offline, service, clients, bundle),
            partial(checks.ledgers_hold_what_was_fed, service, clients),
            partial(checks.alerts_are_whole, service, clients),
            partial(checks.hits_alerted_once, service, clients),
            partial(checks.no_stray_files, service, [folder / "spared", *killer.homes]),
            killer.check_recoveries,
            memory.check,
            reader.check,
            receiver.check,
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100, help="that must land on a held job")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="sinktrace-soak-"))
    print(f"The logs are in {folder}, which stays if the run fails.")
    with ExitStack() as stack:
        if not soak(stack, folder, options.kills, options.seed):
            sys.exit("A check failed.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
