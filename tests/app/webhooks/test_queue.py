"""The test is the sender, so that it can let days pass and die at any point."""

import asyncio
import ssl
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from email.utils import format_datetime
from functools import partial

import httpx2
import pytest
from sqlalchemy import delete, select, update

from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.settings import Settings
from sinktrace.app.webhooks import calling, queue
from sinktrace.app.webhooks.calling import Call, Reply, make_call
from sinktrace.app.webhooks.reading import describe_webhook
from sinktrace.app.webhooks.schemas import NewWebhook
from sinktrace.app.webhooks.sender import sending_webhooks
from sinktrace.app.webhooks.service import create_webhook
from sinktrace.app.webhooks.tables import Delivery, Webhook
from tests.app.access.staff import at_once
from tests.app.harness import Service
from tests.app.webhooks.receiver import Receiver


@pytest.fixture(scope="module")
def context(backend, tmp_path_factory):
    with closing(Service(tmp_path_factory.mktemp("queue"), webhook_hosts="localhost")) as service:
        yield service.context


class Hook:
    def __init__(self, context):
        self.context, new = context, NewWebhook(url="http://localhost/", events=["case.opened"])
        with context.database.write() as session:
            session.execute(delete(Webhook))
            self.id = create_webhook(context.settings, session, "test", new, "").id

    def cause(self, count, kind=EventType.CASE_OPENED):
        with self.context.database.write() as session:
            append(session, Events(kind, {}, {"case": list(range(count))}))

    def exchange(self, replies=(), busy=0):
        return queue.exchange(self.context, self.id, replies, busy)

    def deliveries(self):
        with self.context.database.read() as session:
            return session.scalars(select(Delivery).order_by(Delivery.number)).all()

    def state(self):
        with self.context.database.read() as session:
            return describe_webhook(self.context.settings, session, session.get(Webhook, self.id))

    def make_due(self, days_ago=0):
        with self.context.database.write() as session:
            session.execute(update(Delivery).values(due_at=now() - timedelta(days_ago)))


@pytest.fixture
def hook(context):
    return Hook(context)


def answered(call, status, rest=0):
    return Reply(call, f"HTTP {status}", status, rest)


def test_retries_back_off_over_days_and_then_give_up(hook):
    hook.cause(1)
    calls, waits = [], []
    while claimed := hook.exchange():
        calls += claimed
        assert hook.exchange([answered(*claimed, 500)]) == []
        waits.append((hook.deliveries()[0].due_at - now()).total_seconds())
        hook.make_due()
    *waits, _ = waits
    assert waits == sorted(waits) and waits[0] < 5 and 3 < sum(waits) / 86_400 < 4
    assert len(calls) == 12 and len({(call.event_id, call.body) for call in calls}) == 1
    assert (hook.state().waiting, hook.state().failed) == (0, 1)


def test_a_call_whose_sender_died_is_made_again_and_its_late_failure_is_ignored(hook):
    hook.cause(1)
    [lost] = hook.exchange()
    assert hook.exchange() == [] and queue.webhooks_with_work(hook.context) == []
    hook.make_due()
    assert queue.webhooks_with_work(hook.context) == [hook.id]
    [again] = hook.exchange()
    hook.exchange([answered(again, 200), answered(lost, 500)])
    [delivery] = hook.deliveries()
    assert again.event_id == lost.event_id
    assert (delivery.status, delivery.attempts, delivery.result) == ("delivered", 2, "HTTP 200")


def test_senders_share_the_events_and_pass_over_other_types(hook):
    for kind in (EventType.CASE_OPENED, EventType.CASE_REMOVED) * 2:
        hook.cause(30, kind)
    assert hook.state().waiting == 60

    def send():
        made, replies = [], []
        while calls := hook.exchange(replies):
            made, replies = made + calls, [answered(call, 204) for call in calls]
        return made

    calls = [call for made in at_once([send] * 3) for call in made]
    assert len(calls) == len({call.event_id for call in calls}) == 60
    assert all(b'"case.opened"' in call.body for call in calls)
    assert hook.state().waiting == 0 and queue.webhooks_with_work(hook.context) == []


def test_a_retry_does_not_wait_behind_a_backlog_or_calls_that_hang(hook):
    hook.cause(100)
    first, *hanging = hook.exchange()
    assert len(hook.exchange([answered(first, 500)], len(hanging))) == 1
    with hook.context.database.write() as session:
        session.get(Delivery, (hook.id, first.number)).due_at = now()
    assert [call.event_id for call in hook.exchange(busy=8)] == [first.event_id]


def test_later_retries_leave_room_for_a_first_one(hook):
    hook.cause(24)
    first, *later = [call for _ in range(3) for call in hook.exchange()]
    with hook.context.database.write() as session:
        session.execute(update(Delivery).values(failures=3, due_at=now()))
        session.get(Delivery, (hook.id, first.number)).due_at = now() + timedelta(days=1)
    assert len(later) == 23 and len(hook.exchange()) == 8
    with hook.context.database.write() as session:
        delivery = session.get(Delivery, (hook.id, first.number))
        delivery.failures, delivery.due_at = 1, now()
    assert [call.event_id for call in hook.exchange(busy=8)] == [first.event_id]


def test_an_overloaded_receiver_is_left_alone_and_an_unlisted_host_is_not_called(hook):
    hook.cause(20)
    unlisted = replace(hook.context, settings=Settings(webhook_hosts="other.test"))
    assert queue.webhooks_with_work(unlisted) == queue.exchange(unlisted, hook.id, [], 0) == []
    assert hook.exchange([answered(call, 429, 60) for call in hook.exchange()]) == []
    assert queue.webhooks_with_work(hook.context) == [] and hook.state().waiting == 20


def test_only_deliveries_that_ended_long_ago_are_pruned(hook):
    hook.cause(2)
    done, pending = hook.exchange()
    hook.exchange([answered(done, 200)])
    hook.make_due(29)
    assert not queue.prune(hook.context)
    hook.make_due(31)
    assert queue.prune(hook.context)
    assert [each.number for each in hook.deliveries()] == [pending.number]


def call(url):
    async def once():
        async with httpx2.AsyncHTTPTransport() as transport:
            return await make_call(transport, Call(1, 1, url, ["whsec_c2VjcmV0"], "evt_1", b"{}"))

    return asyncio.run(once())


@pytest.mark.parametrize(
    ("status", "asked", "seconds"),
    [
        (500, "", 0),
        (502, "", 1),
        (429, "90", 90),
        (503, lambda: format_datetime(now() + timedelta(minutes=10), usegmt=True), 600),
        (503, "9" * 400, 3600),
        (503, "soon", 1),
    ],
)
def test_retry_after_is_heeded_up_to_an_hour(status, asked, seconds):
    header = {"retry-after": asked() if callable(asked) else asked}
    with Receiver(lambda _: (status, header)) as receiver:
        assert call(receiver.url).rest_seconds == pytest.approx(seconds, rel=0.05)


def test_no_redirect_is_followed_and_no_proxy_is_used(monkeypatch):
    with Receiver() as other, Receiver(lambda _: (307, {"location": other.url})) as receiver:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url.removesuffix("/hook"))
        monkeypatch.setenv("no_proxy", "")
        reply = call(receiver.url)
    assert not reply.accepted and reply.result == "HTTP 307, a redirect, which is not followed"
    assert (len(receiver.calls), other.calls) == (1, [])


def test_a_receiver_that_is_silent_or_down_fails_the_attempt(monkeypatch):
    monkeypatch.setattr(calling, "TIMEOUT_SECONDS", 0.3)
    with Receiver(lambda _: receiver.closing.wait() and 200) as receiver:
        assert call(receiver.url).result == "No answer within 0.3 s"
    assert call(receiver.url).result == "No connection could be made"


def test_certificates_that_cannot_be_read_stop_the_start(context, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mistyped.pem"))
    with pytest.raises(SetupError, match="SSL_CERT_FILE"), sending_webhooks(context):
        pass


def test_https_needs_a_trusted_certificate(need, tmp_path, monkeypatch):
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "certificate.pem"]
    name = ["-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1"]
    run = partial(subprocess.run, cwd=tmp_path, check=True, capture_output=True)
    run([need("openssl"), "req", "-x509", *key, *name])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with Receiver(tls=tls) as receiver:
        assert call(receiver.url).result.startswith("Its certificate is not trusted")
        assert receiver.calls == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        assert call(receiver.url).accepted
