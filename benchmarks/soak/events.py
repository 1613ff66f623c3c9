"""Another system, which follows the events from a cursor and takes them by webhook."""

import json
import random
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sqlalchemy import select
from standardwebhooks import Webhook, WebhookVerificationError

from benchmarks.soak.checks import all_of
from sinktrace.app.alerts.tables import Alert, Decision
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.tables import Case
from tests.app.harness import Service, eventually
from tests.faults.checks import assert_same

_REFUSED, _HUNG_UP_ON = 0.15, 0.01


class Reader:
    def __init__(self, service: Service) -> None:
        self._service, self._client, self._cursor = service, service.client(), "start"
        self.events: list[dict] = []

    def follow(self, over: threading.Event) -> None:
        while not over.wait(0.2):
            self.catch_up()

    def catch_up(self) -> list[dict]:
        while True:
            answer = self._client.get("/v1/events", params={"after": self._cursor})
            page = answer.raise_for_status().json()
            self.events += page["items"]
            self._cursor = page["cursor"]
            if not page["next"]:
                return self.events

    def check(self) -> str:
        followed, events = self.catch_up(), Reader(self._service).catch_up()
        assert_same(*((event["id"] for event in each) for each in (followed, events)))
        assert followed == events, "They changed, or came in another order"
        for kind, name, column in (
            ("batch.done", "batch_id", Batch.id),
            ("alert.opened", "alert", Alert.id),
            ("case.opened", "case", Case.id),
            ("alert.decided", "alert", Decision.alert_id),
        ):
            told = (event["data"][name] for event in events if event["type"] == kind)
            assert_same(told, all_of(self._service, select(column)))
        return (
            f"{len(events):,} events, with one for each done batch, alert, case and decision. "
            "The reader that followed the cursor missed none"
        )


class Receiver(ThreadingHTTPServer):
    """It fails only first calls, as the wait after a second failure would outlast the run."""

    request_queue_size = 128

    def __init__(self, service: Service, chance: random.Random) -> None:
        super().__init__(("127.0.0.1", 0), _Call)
        self._service, self._chance = service, chance
        self.calls: dict[str, list[dict]] = defaultdict(list)
        self.accepted: set[str] = set()
        self.badly_signed: list[str] = []
        url = f"http://127.0.0.1:{self.server_port}/"
        made = service.admin.post("/v1/webhooks", json={"url": url}).raise_for_status().json()
        self._webhook, self._verifier = f"/v1/webhooks/{made['id']}", Webhook(made["secret"])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, headers: dict[str, str], body: bytes) -> int | None:
        """A status, or None to hang up."""
        event_id = headers["webhook-id"]
        try:
            self._verifier.verify(body, headers)
        except WebhookVerificationError:
            self.badly_signed.append(event_id)
        self.calls[event_id].append(json.loads(body))
        if len(self.calls[event_id]) == 1 and (draw := self._chance.random()) < _REFUSED:
            return None if draw < _HUNG_UP_ON else 500
        self.accepted.add(event_id)
        return 204

    def check(self) -> str:
        eventually(lambda: not self._service.admin.state(self._webhook)["waiting"])
        events = {event.pop("id"): event for event in Reader(self._service).catch_up()}
        # The model was promoted before there was a webhook.
        due = {key: event for key, event in events.items() if event["type"] != "model.promoted"}
        assert not self.badly_signed, self.badly_signed
        assert_same(self.accepted, due.keys())
        assert not (
            unlike := [key for key, sent in self.calls.items() if sent != [due[key]] * len(sent)]
        ), unlike
        again = sum(len(sent) > 1 for sent in self.calls.values())
        return f"{len(due):,} events delivered and rightly signed, {again} of them sent again"

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Call(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if status := self.server.answer(dict(self.headers), body):
            self.send_response_only(status)
            self.end_headers()
