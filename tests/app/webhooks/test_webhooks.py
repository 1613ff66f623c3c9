"""A running service that may call 127.0.0.1. It has no worker: sending needs none."""

import json
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect
from standardwebhooks import WebhookVerificationError

from tests.app.access.staff import audited, form_of, hire, signed_in
from tests.app.event_log.following import Follower
from tests.app.harness import Service, eventually, refusal
from tests.app.webhooks.receiver import Receiver


@pytest.fixture(scope="module")
def service(backend, tmp_path_factory, paper_bundle_dir):
    folder = tmp_path_factory.mktemp("webhooks")
    with closing(Service(folder, webhook_hosts="127.0.0.1")) as service:
        service.make_live(paper_bundle_dir)
        yield service.start("--no-worker")


@pytest.fixture
def listen(service):
    """Gives a receiver, with the `path` and `secret` of its webhook."""
    with ExitStack() as stack:

        def listen(*answer, events=("batch.cancelled",)):
            receiver = stack.enter_context(Receiver(*answer))
            body = {"url": f"{receiver.url}?token=hush", "events": events}
            made = service.admin.post("/v1/webhooks", json=body).raise_for_status().json()
            receiver.path, receiver.secret = f"/v1/webhooks/{made['id']}", made["secret"]
            return receiver

        yield listen
        for each in service.admin.get("/v1/webhooks").json()["items"]:
            assert service.admin.delete(f"/v1/webhooks/{each['id']}").status_code == 204


def cancel(service):
    """Causes an event, and gives its batch's id."""
    return service.admin.post(f"{service.admin.submit()}/cancel").raise_for_status().json()["id"]


def latest(service, receiver, status):
    def found():
        items = service.admin.get(f"{receiver.path}/deliveries").json()["items"]
        return items and items[0]["result"] and items[0]["status"] == status and items[0]

    return eventually(found, 60)


def test_an_event_is_signed_retried_under_its_id_and_can_be_resent(service, listen):
    client = service.admin
    cancel(service)
    receiver = listen(lambda _: 500 if len(receiver.calls) == 1 else 200)
    unconcerned, follower = listen(events=["batch.done"]), Follower(client)
    batch_id = cancel(service)
    first, second = receiver.wait_for(2)
    [listed] = follower.news()
    assert first.id == second.id == listed.pop("id") and second.at - first.at < 10
    assert first.verified(receiver.secret) == second.verified(receiver.secret) == listed
    assert (listed["type"], first.path) == ("batch.cancelled", "/hook?token=hush")
    assert client.get(listed["data"]["url"]).json()["id"] == batch_id
    with pytest.raises(WebhookVerificationError):
        first.verified(unconcerned.secret)

    assert latest(service, receiver, "delivered")["attempts"] == 2
    assert client.post(f"{receiver.path}/deliveries/{first.id}/resend").status_code == 202
    assert receiver.wait_for(3)[2].id == first.id
    refusal(client.post(f"{unconcerned.path}/deliveries/{first.id}/resend"), 404)
    assert client.post(f"{unconcerned.path}/test").status_code == 204
    assert unconcerned.wait_for(1)[0].verified(unconcerned.secret)["type"] == "webhook.test"
    assert latest(service, receiver, "delivered")["attempts"] == len(receiver.calls) == 3

    shown = [client.get(url).text for url in ("/v1/audit", "/metrics")] + [service.log.read_text()]
    assert not any("hush" in text or receiver.secret in text for text in shown)
    assert receiver.secret not in client.get("/v1/webhooks").text + client.get(receiver.path).text
    actions = [action for _, action in audited(service, receiver.path.rpartition("/")[2])]
    assert actions == ["webhook.create", "webhook.resend"]


def test_a_slow_receiver_holds_up_no_other_and_none_of_its_own_events(service, listen):
    slow, quick = listen(lambda _: slow.closing.wait() and 200), listen()
    for count in (1, 2):
        cancel(service)
        assert slow.wait_for(count)[-1].id == quick.wait_for(count)[-1].id
    latest(service, quick, "delivered")
    pending = service.admin.get(f"{slow.path}/deliveries?status=pending").json()["items"]
    assert [(each["attempts"], each["result"]) for each in pending] == [(1, None)] * 2
    line = f'sinktrace_webhook_waiting{{webhook="{slow.path.rpartition("/")[2]}"}} 2.0'
    assert line in service.admin.get("/metrics").text


def test_a_rotated_secret_signs_beside_the_new_one_until_its_time_is_up(service, listen):
    receiver = listen()
    second = service.admin.post(f"{receiver.path}/rotate").json()
    cancel(service)
    [both] = receiver.wait_for(1)
    assert both.verified(receiver.secret) == both.verified(second["secret"])
    third = service.admin.post(f"{receiver.path}/rotate", json={"overlap_hours": 0}).json()
    cancel(service)
    alone = receiver.wait_for(2)[1]
    assert alone.verified(third["secret"]) and " " not in alone.headers["webhook-signature"]
    assert second["old_secret_until"] and not third["old_secret_until"]


def test_410_pauses_a_webhook_and_what_waited_goes_to_its_new_url(service, listen):
    client, gone = service.admin, listen(lambda _: 410)
    caused = {cancel(service)}
    eventually(lambda: client.get(gone.path).json()["paused"])
    caused.add(cancel(service))
    assert "410 Gone" in refusal(client.post(f"{gone.path}/test"), 409)
    assert client.get(gone.path).json()["waiting"] == 2
    with Receiver() as moved:
        client.put(gone.path, json={"url": moved.url}).raise_for_status()
        client.post(f"{gone.path}/resume").raise_for_status()
        calls = moved.wait_for(2)
    assert {call.verified(gone.secret)["data"]["batch_id"] for call in calls} == caused
    assert len(gone.calls) == 1


def test_an_event_outlasts_a_killed_service(service, listen):
    receiver = listen(lambda _: 500 if len(receiver.calls) == 1 else 200)
    cancel(service)
    latest(service, receiver, "pending")
    service.process.kill()
    service.process.wait()
    service.start("--no-worker")
    first, second = receiver.wait_for(2)
    assert (first.id, first.body) == (second.id, second.body)


def test_a_host_that_is_not_listed_is_refused_and_by_default_every_host(service, idle_service):
    with Receiver(host="127.0.0.2") as unlisted, Receiver() as receiver:
        for client, url in ((service.admin, unlisted.url), (idle_service.admin, receiver.url)):
            answer = client.post("/v1/webhooks", json={"url": url, "events": ["batch.done"]})
            assert "not in SINKTRACE_WEBHOOK_HOSTS" in refusal(answer, 422)
        mistyped = {"url": receiver.url, "events": ["batch.finished"]}
        assert "batch.done" in refusal(service.admin.post("/v1/webhooks", json=mistyped), 422)
    assert unlisted.calls == receiver.calls == []


def test_a_form_that_is_stale_or_sent_twice_changes_nothing(service, listen):
    admin, receiver = signed_in(service, hire(service, "admin")), listen()
    new = form_of(admin.get("/webhooks"), "/webhooks") | {"url": receiver.url}
    untyped = admin.post("/webhooks", data=new)
    assert "Tick at least one" in untyped.text and f'value="{receiver.url}"' in untyped.text
    new["events"] = ["batch.done", "case.closed"]
    assert [admin.post("/webhooks", data=new).status_code for _ in range(2)] == [200, 409]
    assert len(admin.get("/v1/webhooks").json()["items"]) == 2

    page = receiver.path.removeprefix("/v1")
    change = form_of(admin.get(page), page) | {"url": receiver.url, "events": ["batch.done"]}
    rotation = form_of(admin.get(page), f"{page}/rotate") | {"overlap_hours": 24}
    answers = [admin.post(f"{page}/rotate", data=rotation) for _ in range(2)]
    answers.append(admin.post(page, data=change))
    assert [each.status_code for each in answers] == [200, 409, 409]
    assert ["whsec_" in each.text for each in answers] == [True, False, False]
    cancel(service)
    assert receiver.wait_for(1)[0].verified(receiver.secret)["type"] == "batch.cancelled"


def test_an_admin_adds_a_webhook_sees_a_failure_and_resends_it(service, listen, sign_in):
    page = sign_in("admin")
    with Receiver(lambda _: 404) as receiver:
        for link in ("Access", "Webhooks"):
            page.get_by_role("link", name=link).click()
        page.get_by_label("URL").fill(f"{receiver.url}/<b>{'long' * 40}")
        page.get_by_label("batch.done").check()
        page.get_by_role("button", name="Add webhook").click()
        secret = page.locator("#secret").inner_text().strip()
        page.get_by_role("button", name="Send a test").click()
        row = page.locator("#deliveries tbody tr")
        expect(row).to_contain_text("HTTP 404", timeout=30_000)
        receiver.answer = lambda _: 204
        row.get_by_role("button", name="Resend").click()
        expect(row).to_contain_text("Delivered", timeout=30_000)
    assert json.loads(receiver.calls[0].body) == receiver.calls[-1].verified(secret)
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
