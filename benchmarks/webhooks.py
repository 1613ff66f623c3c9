"""How soon an event is delivered, how fast a backlog drains, and what that costs the pages.

    python -m benchmarks.webhooks [--events 10000] [--requests 50]

A real web process on SQLite calls receivers on loopback, which share this machine. The events are
made up. The floor is the same calls, 8 at a time, with nothing read from or written to a database.
"""

import argparse
import asyncio
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path

import httpx2
import numpy as np

from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.webhooks.calling import Call, make_call
from tests.app.event_log.following import Follower
from tests.app.harness import Service, eventually
from tests.app.webhooks.receiver import Receiver


def receive(pipe: Connection) -> None:
    """In a process of its own. Answers a message with its count of calls, and the last's time."""
    with Receiver() as quick, Receiver(lambda _: silent.closing.wait() and 200) as silent:
        pipe.send((quick.url, silent.url))
        while pipe.recv():
            pipe.send((len(quick.calls), quick.calls[-1].at if quick.calls else 0))


def cause(service: Service, count: int) -> float:
    with service.context.database.write() as session:
        append(session, Events(EventType.CASE_OPENED, {}, {"case": list(range(count))}))
    return time.monotonic()


def spread(measure: Callable[[], float], requests: int) -> str:
    median, high = np.percentile([measure() for _ in range(requests)], (50, 95)) * 1000
    return f"{median:.0f} ms, and {high:.0f} ms at the 95th percentile"


async def bare_calls(url: str, count: int) -> None:
    async def some(transport: httpx2.AsyncHTTPTransport) -> None:
        for _ in range(count // 8):
            await make_call(transport, Call(1, 1, url, ["whsec_c2VjcmV0"], "evt_1", b" " * 250))

    async with httpx2.AsyncHTTPTransport() as transport:
        await asyncio.gather(*(some(transport) for _ in range(8)))


def measure(service: Service, pipe: Connection, events: int, requests: int) -> None:
    client, urls = service.admin, pipe.recv()
    for url in urls:
        client.post("/v1/webhooks", json={"url": url}).raise_for_status()

    def received() -> tuple[int, float]:
        pipe.send(True)
        return pipe.recv()

    def arrival(count: int) -> float:
        return eventually(lambda: (so_far := received())[0] >= count and so_far[1], 3600)

    def one_event() -> float:
        before, caused = received()[0], cause(service, 1)
        return arrival(before + 1) - caused

    def page() -> float:
        start = time.monotonic()
        client.get("/cases").raise_for_status()
        return time.monotonic() - start

    print("From a commit to its call, beside a receiver that hangs:", spread(one_event, requests))
    print("An empty worklist's page, when idle:", spread(page, requests))
    before, caused = received()[0], cause(service, events)
    print("The same during a backlog:", spread(page, requests))
    print(f"A backlog of {events:,}: {events / (arrival(before + events) - caused):,.0f} a second")
    start = time.monotonic()
    asyncio.run(bare_calls(urls[0], events))
    print(f"The floor: {events / (time.monotonic() - start):,.0f} a second")
    start, read = time.monotonic(), len(Follower(client, "start", limit=10_000).news())
    print(f"Read from a cursor: {read / (time.monotonic() - start):,.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=50)
    given = parser.parse_args()
    pipe, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=receive, args=(theirs,), daemon=True).start()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Service(Path(folder), webhook_hosts="127.0.0.1")) as service,
    ):
        measure(service.start("--no-worker"), pipe, given.events, given.requests)


if __name__ == "__main__":
    main()
