"""How long the queue, alert and case pages take, on a large batch with many earlier alerts stored.

    python -m benchmarks.pages [--nodes 200000] [--alerts 100000] [--requests 100] [--only case]

The batch is random: five transfers to a node, a tenth of them at one hub. The earlier alerts are on
other nodes of it, and unless --open-share says otherwise half are still open and half are decided.
The large case has 500 accounts, each flagged by two uploads. A first look finds nothing of its case
in the service's cache: it is at a case that no page has shown yet, or at the large one with another
of its accounts left out.
A real service answers a signed-in supervisor, one request at a time.
"""

import argparse
import random
import time
from collections.abc import Callable
from itertools import chain, count, cycle
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import case, insert, literal, select, update

from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.shapes import ledger
from benchmarks.warm_service import WarmService, warm_service
from sinktrace.app.alerts.citing.citer import Citer
from sinktrace.app.alerts.opening import nominate, open_alerts
from sinktrace.app.alerts.tables import Action, Alert, AlertStatus, Decision, Origin
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.opening import new_cases
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from tests.app.access.staff import hire, signed_in

TARGET_MS = 200  # at the 95th percentile, for the queue, alert and case pages
SORTS = ("score", "id", "archetype", "status", "assignee", "age", "due")
CASE_SORTS, CASE_ACCOUNTS = ("urgency", "age", "newest", "deadline"), 500


def store_earlier_alerts(context: Context, batch_id: str, total: int, open_share: float) -> None:
    """As if from batches of a queue's length each, with the queue's reasons."""
    results = ResultFiles(context, batch_id)
    with context.database.write() as session:
        batch = session.get_one(Batch, batch_id)
        size, citer = batch.summary["queue_size"], Citer.of_done(context, batch)
        queue = results.ranked(0, size)
        for start in range(size, size + total, size):
            others = results.ranked(start, min(start + size, size + total))
            nodes = [like | {"id": other["id"]} for like, other in zip(queue, others, strict=False)]
            cited = dict(enumerate(citer.cite([each["rank"] for each in others]).values(), 1))
            nominees = nominate(context, f"earlier-{start}", nodes, Origin.QUEUE, cited=cited)
            open_alerts(context, session, nominees)
        earlier = Alert.batch_id != batch_id
        decided = earlier & (Alert.id % 100 >= open_share * 100)
        closed = {"status": AlertStatus.FALSE_POSITIVE, "open_key": None, "closed_at": now()}
        session.execute(update(Alert).where(decided).values(assignee="ada", **closed))
        session.execute(update(Alert).where(earlier, Alert.id % 10 == 0).values(due_at=now()))
        columns = ["alert_id", "author", "batch_id", "made_at", "action", "text"]
        said = (literal(Action.CLOSE.value), literal("A payroll account."))
        rows = select(Alert.id, Alert.assignee, Alert.batch_id, Alert.closed_at, *said)
        session.execute(insert(Decision).from_select(columns, rows.where(decided)))


class LargeCase:
    def __init__(self, warm: WarmService, work: Path) -> None:
        self.context, path = warm.service.context, work / "large-case.csv"
        edges = ledger(5 * CASE_ACCOUNTS).to_pandas()
        edges[["source", "target"]] += 10**12
        for upload in edges[: -CASE_ACCOUNTS // 2], edges:
            upload.to_csv(path, index=False)
            batch = warm.score({"edges": path}, queue_share="1").batch
        listed = warm.client.get(f"/v1/alerts?batch_id={batch.rpartition('/')[2]}&limit=10000")
        self.alerts = [each["number"] for each in listed.json()["items"]]
        with self.context.database.write() as session:
            self.number, self.other = new_cases(session, 2, now())
        self.left_out = cycle(self.alerts)
        scheme = warm.client.get(f"/v1{self.whole()}/scheme?limit=1").json()
        self.name = f"case of {len(self.alerts)} accounts and {scheme['total']:,} transfers"

    def whole(self, without: int = 0) -> str:
        with self.context.database.write() as session:
            its = case((Alert.id == without, self.other), else_=self.number)
            session.execute(update(Alert).where(Alert.id.in_(self.alerts)).values(case_id=its))
        return f"/cases/{self.number}"

    def pages(self) -> dict[str, Callable[[], str]]:
        return {
            f"{self.name}, first look": lambda: self.whole(without=next(self.left_out)),
            f"{self.name}, again": self.whole,
        }


def pages(client: Any, batch_id: str, requests: int) -> dict[str, Callable[[], str]]:
    """For each kind of request, a maker of URLs."""
    api, queue = f"/v1/batches/{batch_id}", f"/batches/{batch_id}/queue"
    alerts = client.get(f"/v1/alerts?batch_id={batch_id}&limit=10000").json()["items"]
    hub, cases = alerts[0], sorted({alert["case"] for alert in alerts})
    for _ in range(4):
        around = client.get(f"{api}/trail?id={hub['id']}&most=200").json()["nodes"]
        hub = max(around, key=lambda node: node["payers"] + node["payees"])
    pick = random.Random(0).choice
    # With too few in the queue, the earlier alerts' cases follow.
    unseen = chain(cases, count(cases[-1] + 1))
    offsets, states = range(0, len(alerts), 50), ("", "open", "escalated", "false_positive")
    return {
        "queue": lambda: f"{queue}?offset={pick(offsets)}",
        "queue, sorted and filtered": lambda: f"{queue}?sort={pick(SORTS)}&status={pick(states)}",
        "queue, searched": lambda: f"{queue}?q={pick(alerts)['id']}",
        "overflow": lambda: f"{queue}?part=overflow&offset={pick(offsets)}",
        "worklist": lambda: f"/alerts?offset={pick(offsets)}",
        "worklist, sorted and filtered": lambda: (
            f"/alerts?sort={pick(SORTS)}&status={pick(states)}"
        ),
        "worklist, searched": lambda: f"/alerts?status=all&q={pick(alerts)['id']}",
        "overview": lambda: f"/overview?interval={pick(('day', 'week', 'month'))}",
        # Before the lists of cases, which would fill the cache.
        "case, first look": lambda: f"/cases/{next(unseen)}",
        "case, again": lambda: f"/cases/{pick(cases[:requests])}",
        "cases": lambda: f"/cases?offset={pick(range(0, len(cases), 25))}",
        "cases, sorted and filtered": lambda: (
            f"/cases?sort={pick(CASE_SORTS)}&status={pick(('open', 'active', 'dismissed', 'all'))}"
        ),
        "cases, searched": lambda: f"/cases?status=all&q={pick(alerts)['id']}",
        "alert": lambda: f"/alerts/{pick(alerts)['number']}",
        f"hub of {hub['payers'] + hub['payees']:,}": lambda: (
            f"/batches/{batch_id}/node?id={hub['id']}"
        ),
        "money trail (after the page)": lambda: f"{api}/trail?id={pick(alerts)['id']}&pick=notable",
        "both its traces (after the page)": lambda: (
            f"/trace/summary?batch_id={api.rpartition('/')[2]}&id={pick(alerts)['id']}"
        ),
    }


def milliseconds(client: Any, url: str) -> float:
    start = time.perf_counter()
    client.get(url, follow_redirects=True).raise_for_status()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=200_000)
    parser.add_argument("--alerts", type=int, default=100_000, help="fewer than --nodes")
    parser.add_argument("--open-share", type=float, default=0.5)
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--only", default="", help="the requests whose names start so")
    parser.add_argument("--bundle", type=Path, help="otherwise one is trained on simulated data")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the inputs.")
    given = parser.parse_args()
    loads = Loads(given.work)
    with warm_service(
        given.bundle or loads.ledger_bundle(), loads.ledger(1000), given.work
    ) as warm:
        service = warm.service
        batch_id = warm.score(loads.ledger(5 * given.nodes)).batch.rpartition("/")[2]
        store_earlier_alerts(service.context, batch_id, given.alerts, given.open_share)
        large = LargeCase(warm, given.work)
        client = signed_in(service, hire(service, "supervisor"))
        stored = client.get("/v1/alerts?limit=1").json()["total"]
        print(f"{given.nodes:,} nodes, {stored:,} alerts. The target is {TARGET_MS} ms.\n")
        print("| Request | Median, ms | 95th percentile, ms |\n|---|---|---|")
        for name, url in (pages(client, batch_id, given.requests) | large.pages()).items():
            if not name.startswith(given.only):
                continue
            waits = [milliseconds(client, url()) for _ in range(given.requests)]
            print(
                f"| {name} | {np.median(waits):.0f} | {np.percentile(waits, 95):.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
