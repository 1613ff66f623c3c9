"""What the service's users do during the soak, and what they were told."""

import itertools
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.soak.uploads import HISTORY_DAYS, LAST_DAY, ONE_OFFS, Feed, OneOff, one_off
from tests.app.harness import Client, Service, eventually
from tests.app.ledgers.feed import request, scores_of

COMPARED = ["id", "score", "in_queue", "eligible", "case"]


@dataclass(frozen=True)
class Day:
    """An upload that brings the ledger up to `day`, from the end of the day `after`."""

    feed: Feed
    after: int
    day: int


@dataclass(frozen=True)
class Served:
    sent: OneOff | Day
    scores: pd.DataFrame


class Clients:
    def __init__(self, service: Service, folder: Path, may_go_on: Callable[[], bool]) -> None:
        self._service, self._may_go_on = service, may_go_on
        self._one_offs = [one_off(number, folder) for number in range(ONE_OFFS)]
        self._numbers, self._listing = itertools.count(), threading.Lock()
        self._supervisor = service.client("supervisor")
        self.feeds: list[Feed] = []
        self.batches: dict[str, Served] = {}
        self.loads: list[str] = []
        self.decisions: list[tuple[int, str]] = []

    def post_batches(self, chance: random.Random) -> None:
        client = self._service.client()
        while self._may_go_on():
            sent = chance.choice(self._one_offs)
            self._collect(client, batch := client.submit(**sent.request), sent)
            if waiting := [alert for alert in client.alerts(batch) if alert["status"] == "open"]:
                answer = client.try_deciding(waiting[0])
                assert answer.status_code in (201, 409), answer.text
                if answer.is_success:
                    self.decisions.append((waiting[0]["number"], "close"))

    def feed_ledgers(self, chance: random.Random) -> None:
        client = self._service.client()
        while self._may_go_on():
            feed, done = self._new_ledger(client), []
            while True:
                # At times a second upload is sent before the first has ended.
                sent = [self._send(client, feed, chance) for _ in range(chance.choice([1, 1, 2]))]
                for url, day in sent:
                    if day:
                        self._collect(client, url, day)
                        self._work_a_case(client, url, chance)
                        done.append(url)
                    else:
                        _wait_for(client, url)
                        self.loads.append(url.rpartition("/")[2])
                if done and chance.random() < 0.25:
                    _look_again(client, chance.choice(done))
                if feed.sent_until >= LAST_DAY - 1 or not self._may_go_on():
                    break

    def _new_ledger(self, client: Client) -> Feed:
        feed = Feed(next(self._numbers))
        client.post("/v1/ledgers", json={"name": feed.name}).raise_for_status()
        with self._listing:
            self.feeds.append(feed)
            listed = "\n".join(sorted(party for each in self.feeds for party in each.listed))
            fields = {"name": "soak", "kind": "sanctions"}
            files = {"watchlist": ("listed.txt", listed)}
            client.post("/v1/watchlists", data=fields, files=files).raise_for_status()
        return feed

    def _send(self, client: Client, feed: Feed, chance: random.Random) -> tuple[str, Day | None]:
        """The next day with up to three earlier ones, as a batch or else as history."""
        after = feed.sent_until
        feed.sent_until = day = after + 1 if after else HISTORY_DAYS
        upload = request(feed.name, feed.days(after + 1 - chance.randint(0, 3), day))
        if chance.random() < (0.2 if after else 0.7):
            load = client.post("/v1/loads", **upload).raise_for_status().json()
            return f"/v1/loads/{load['id']}", None
        return client.submit(**upload), Day(feed, after, day)

    def _collect(self, client: Client, batch: str, sent: OneOff | Day) -> None:
        _wait_for(client, batch)
        self.batches[batch.rpartition("/")[2]] = Served(sent, scores_of(client, batch)[COMPARED])

    def _work_a_case(self, client: Client, batch: str, chance: random.Random) -> None:
        query = {"batch_id": batch.rpartition("/")[2], "status": "open"}
        if cases := client.get("/v1/cases", params=query).raise_for_status().json()["items"]:
            case = f"/v1/cases/{chance.choice(cases)['number']}"
            # A confirmed account joins a list, and so every ledger is screened again.
            if chance.random() > 0.1:
                self._decide(client, case, "close", "open")
            elif self._decide(client, case, "escalate", "open"):
                self._decide(self._supervisor, case, "confirm", "escalated")

    def _decide(self, client: Client, case: str, action: str, status: str) -> bool:
        state = client.get(case).raise_for_status().json()
        alerts = [alert["number"] for alert in state["alerts"] if alert["status"] == status][:3]
        body = {"action": action, "reason": "A soak.", "revision": state["revision"]}
        answer = client.post(f"{case}/decisions", json=body | {"alerts": alerts})
        assert answer.is_success or answer.status_code == 409, answer.text
        if answer.is_success:
            self.decisions += [(number, action) for number in alerts]
        return answer.is_success


def _look_again(client: Client, batch: str) -> None:
    """Restores it if it is thinned, which fails unless it matches, and otherwise replays it."""
    is_whole = client.get(f"{batch}/restore").raise_for_status().json()["whole"]
    url = f"{batch}/{'replay' if is_whole else 'restore'}"
    client.post(url).raise_for_status()
    state = _wait_for(client, url)
    assert state["result"]["matches"] if is_whole else state["whole"], (url, state)


def _wait_for(client: Client, job: str) -> dict:
    def ended() -> dict | None:
        state = client.get(job).raise_for_status().json()
        return None if state["status"] in ("queued", "running") else state

    state = eventually(ended, seconds=300)
    assert state["status"] == "done", (job, state["error"])
    return state
