"""A long queue is stored and removed in steps. Here a step is four rows, and the test is the
worker, so that it can act between any two."""

import secrets
from contextlib import closing

import pytest
from sqlalchemy import func, select

from sinktrace.app.alerts import pending, staging
from sinktrace.app.alerts.lists.listing import AlertFilter, list_alerts
from sinktrace.app.alerts.tables import Alert, Flag, PendingBatch
from sinktrace.app.batches.deletion import delete_batch
from sinktrace.app.batches.events import TimeToCatchUp
from sinktrace.app.batches.scoring.job import SCORE_BATCH
from sinktrace.app.batches.tables import Batch
from sinktrace.app.event_log.tables import Unseen
from sinktrace.app.kit import steps
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.operations.backup import back_up
from sinktrace.app.operations.restore import restore
from tests.app.event_log.following import Follower
from tests.app.harness import Service, refusal
from tests.app.reviewing import own_chain

SIZE = 14


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture(scope="module")
def service(backend, tmp_path_factory, paper_bundle_dir):
    with closing(Service(tmp_path_factory.mktemp("steps"))) as service:
        service.make_live(paper_bundle_dir)
        yield service.start("--no-worker")


class Ids:
    """A chain of ids that no other test has, and the batches made of it."""

    def __init__(self, service, monkeypatch):
        self.client, self.context, self.patch = service.admin, service.context, monkeypatch
        self.name, self.row_of = secrets.token_hex(4), service.row_of
        self.events = Follower(self.client)

    def start(self, amount=1, share=1):
        edges = [edge | {"amount": amount} for edge in own_chain(self.name, SIZE - 1)]
        url = self.client.submit(json={"edges": edges, "queue_share": share})
        return self.take(url)

    def take(self, url):
        with self.context.database.write() as session:
            row = session.get(Batch, url.rpartition("/")[2])
            row.status, row.worker = Status.RUNNING, "test"
        return url

    def stage(self, url, halfway=lambda: None):
        """`halfway` is called once eight nodes are stored, and the next four have been checked."""
        nominate, calls = staging.nominate, []

        def watched(*arguments):
            nominees = nominate(*arguments)
            calls.append(1)
            if len(calls) == 3:
                halfway()
            return nominees

        with self.patch.context() as patch:
            patch.setattr(staging, "nominate", watched)
            return SCORE_BATCH.work(self.context, self.row_of(url))

    def finish(self, url, values):
        with self.context.database.write() as session:
            row = session.get(Batch, url.rpartition("/")[2])
            row.summary, row.read_report = values["summary"], values["read_report"]
            row.end(Status.DONE)
            SCORE_BATCH.finish(self.context, session, None, row)

    def score(self, *options):
        url = self.start(*options)
        self.finish(url, self.stage(url))
        self.catch_up()
        return url

    def catch_up(self):
        self.context.database.announce(TimeToCatchUp(self.context))

    def listed(self, **query):
        answer = self.client.get("/v1/alerts", params={"q": self.name} | query).json()
        assert answer["total"] == len(answer["items"])
        return answer["items"]

    def told(self):
        """The events since the last call, but for those of cases, as (type, alert)."""
        found = self.events.news()
        return [(e["type"], e["data"].get("alert")) for e in found if "case." not in e["type"]]

    def stored(self):
        """How many alerts, flags and pending batches the database holds."""
        own = Alert.node_id.startswith(self.name)
        queries = (
            select(func.count(Alert.id)).where(own),
            select(func.count(Flag.rank)).join(Alert).where(own),
            select(func.count(PendingBatch.batch_id)),
        )
        with self.context.database.read() as session:
            return tuple(map(session.scalar, queries))


@pytest.fixture
def ids(service, monkeypatch):
    for module in (steps, staging, pending):
        monkeypatch.setattr(module, "FIRST_ROWS", 4)
    monkeypatch.setattr(steps, "MOST_ROWS", 4)
    monkeypatch.setattr(steps, "_GAP_SECONDS", 0)
    return Ids(service, monkeypatch)


def test_nothing_of_a_queue_is_served_until_all_of_it_is(ids):
    client = ids.client
    ids.score(1, 0.25)
    earlier = ids.listed()
    url = ids.start()

    def seen():
        pages = ("/v1/alerts", "/v1/alerts?format=csv", f"/v1/alerts/{earlier[0]['number']}")
        around = f"/v1/batches/{earlier[0]['batch_id']}/related-alerts?id={earlier[-1]['id']}"
        return [client.get(page).text for page in (*pages, around)]

    before = seen()

    def check():
        assert ids.stored()[0] > len(earlier)
        assert seen() == before and client.alerts(url) == []
        refusal(client.get(f"/v1/alerts/{earlier[-1]['number'] + 1}"), 404)
        refusal(client.post("/v1/alerts/next", params={"batch_id": url.rpartition("/")[2]}), 404)

    values = ids.stage(url, check)
    ids.catch_up()
    check()
    ids.finish(url, values)
    assert len(ids.listed()) == len(client.alerts(url)) == SIZE
    ids.catch_up()
    assert ids.stored() == (SIZE, SIZE + len(earlier), 0)


def test_events_tell_of_each_alert_once_and_only_when_it_is_in_sight(ids):
    stopped, first, second = ids.start(), ids.start(), ids.start()
    with pytest.raises(ConflictError):
        ids.stage(stopped, lambda: ids.client.post(f"{stopped}/cancel"))
    ids.catch_up()
    with pytest.raises(Killed):
        ids.stage(first, kill)
    values = {url: ids.stage(url) for url in (first, second)}
    assert [each["type"] for each in ids.events.news()] == ["batch.cancelled"]

    ids.finish(second, values[second])
    numbers = [alert["number"] for alert in ids.listed(sort="number")]
    assert len(numbers) == SIZE
    assert ids.told() == [("batch.done", None), *(("alert.opened", n) for n in numbers)]
    ids.finish(first, values[first])
    ids.client.delete(second)
    assert ids.told() == [("batch.done", None), ("batch.deleted", None)]
    ids.client.delete(first)
    assert sorted(ids.told()[1:]) == [("alert.removed", number) for number in numbers]
    with ids.context.database.read() as session:
        assert session.scalars(select(Unseen)).all() == []


def test_an_attempt_that_was_killed_leaves_nothing_doubled(ids):
    url = ids.start()
    with pytest.raises(Killed):
        ids.stage(url, kill)
    assert ids.listed() == []
    ids.finish(url, ids.stage(url))
    ids.catch_up()
    assert [alert["rank"] for alert in ids.listed(sort="number")] == list(range(1, SIZE + 1))
    assert ids.stored() == (SIZE, SIZE, 0)


@pytest.mark.parametrize("method, path", [("POST", "/cancel"), ("DELETE", "")])
def test_a_batch_that_is_stopped_halfway_leaves_nothing(ids, method, path):
    ids.score(1, 0.25)
    earlier, url = ids.listed(), ids.start()
    with pytest.raises(ConflictError):
        ids.stage(url, lambda: ids.client.request(method, url + path).raise_for_status())
    assert ids.listed() == earlier
    ids.catch_up()
    assert ids.listed() == earlier and ids.stored() == (len(earlier), len(earlier), 0)


@pytest.mark.parametrize("amount, status", [(1, "false_positive"), (2, "open")])
def test_a_decision_made_meanwhile_counts_as_made_before(ids, amount, status):
    ids.score()
    earlier, url = ids.listed(sort="rank"), ids.start(amount)
    # One that is staged, one that has been checked and one that has not; then one at the end.
    chosen = [earlier[place] for place in (0, 9, 13, 1)]
    values = ids.stage(url, lambda: [ids.client.decide(alert) for alert in chosen[:3]])
    ids.client.decide(chosen[3])
    ids.finish(url, values)
    queue = {alert["id"]: alert for alert in ids.client.alerts(url)}
    assert len(queue) == SIZE
    for alert in chosen:
        now = queue[alert["id"]]
        assert (now["status"], now["number"] == alert["number"]) == (status, amount == 1)
    assert "flagged again" in refusal(ids.client.try_deciding(earlier[12]), 409)
    ids.catch_up()
    assert {alert["batch_id"] for alert in ids.listed(status="open")} == {url.rpartition("/")[2]}
    assert ids.client.get(f"/v1/alerts/{earlier[12]['number']}").json()["version"] == 2


def test_a_person_can_open_and_reopen_alerts_on_staged_ids(ids):
    first = ids.score(1, 0.01)
    closed = ids.client.decide(ids.listed()[0])
    url = ids.start(2)
    values = ids.stage(url)
    ids.client.decide(closed, "reopen")
    last = ids.client.get(f"{first}/scores").text.splitlines()[-1].split(",")[1]
    body = {"batch_id": first.rpartition("/")[2], "id": last}
    made = ids.client.post("/v1/alerts", json=body).json()
    assert {alert["number"] for alert in ids.listed()} == {closed["number"], made["number"]}
    ids.finish(url, values)
    ids.catch_up()
    assert ids.stored() == (SIZE, SIZE + 2, 0)


@pytest.mark.parametrize("cancelled", [False, True])
def test_two_batches_can_stage_the_same_ids(ids, cancelled):
    first, second = ids.start(), ids.start()
    staged = {url: ids.stage(url) for url in (first, second)}
    ids.finish(second, staged[second])
    assert len(ids.listed()) == SIZE
    if cancelled:
        ids.client.post(f"{first}/cancel").raise_for_status()
    else:
        ids.finish(first, staged[first])
    ids.catch_up()
    assert {alert["batch_id"] for alert in ids.listed()} == {second.rpartition("/")[2]}
    assert ids.stored() == (SIZE, SIZE if cancelled else 2 * SIZE, 0)


def test_a_deletion_that_is_cut_off_shows_at_once_and_is_finished_later(ids, monkeypatch):
    kept = ids.score(1, 0.5)
    url = ids.score()
    *shared, commented, untouched = ids.listed(sort="rank")[:7] + ids.listed(sort="rank")[-2:]
    ids.client.post(f"/v1/alerts/{commented['number']}/comments", json={"text": "Looking."})
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(pending, "finish", lambda *_: kill())
        delete_batch(ids.context, "test", url.rpartition("/")[2])
    assert ids.stored()[0] == SIZE
    assert {a["number"] for a in ids.listed()} == {a["number"] for a in (*shared, commented)}
    refusal(ids.client.try_deciding(untouched), 404)
    refusal(ids.client.try_deciding(shared[-1]), 409)
    ids.catch_up()
    assert ids.stored() == (8, 8, 0)
    assert sum(alert["batch_id"] in kept for alert in ids.listed()) == 7


def test_a_queue_is_whole_though_the_alerts_that_it_joined_are_deleted(ids):
    first, url = ids.score(), ids.start()
    ids.finish(url, ids.stage(url, lambda: ids.client.delete(first).raise_for_status()))
    ids.catch_up()
    assert len(ids.listed()) == SIZE and ids.stored() == (SIZE, SIZE, 0)


def test_a_backup_carries_on_a_queue_half_opened_and_one_half_deleted(ids, monkeypatch, tmp_path):
    ids.score(1, 0.25)
    earlier, doomed, url = ids.listed(), ids.score(2), ids.start(3)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(pending, "finish", lambda *_: kill())
        delete_batch(ids.context, "test", doomed.rpartition("/")[2])
    with pytest.raises(Killed):
        ids.stage(url, kill)
    back_up(ids.context, tmp_path / "saved")
    ids.client.delete(url).raise_for_status()

    with closing(Service(tmp_path)) as restored:
        restore(restored.context, tmp_path / "saved")
        restored.admin = ids.client
        there = Ids(restored, monkeypatch)
        there.name = ids.name

        def in_sight():
            with restored.context.database.read() as session:
                listed = list_alerts(session, AlertFilter(q=ids.name))
                return [(alert.number, alert.batch_id) for alert in listed]

        assert there.stored()[2] == 2
        assert in_sight() == [(alert["number"], alert["batch_id"]) for alert in earlier]
        there.take(url)
        there.finish(url, there.stage(url))
        there.catch_up()
        assert [batch for _, batch in in_sight()] == [url.rpartition("/")[2]] * SIZE
        assert there.stored() == (SIZE, SIZE + len(earlier), 0)


def test_an_alert_is_not_left_on_a_wrong_file_when_its_own_is_gone_too(ids):
    first = ids.score(1, 0.01)
    alert = ids.client.decide(ids.listed()[0], "escalate")
    delete_batch(ids.context, "test", first.rpartition("/")[2], despite_decisions=True)
    ids.client.delete(ids.score(2)).raise_for_status()
    [left] = ids.listed()
    assert (left["number"], left["batch_id"]) == (alert["number"], alert["batch_id"])
    assert ids.stored() == (1, 1, 0)
