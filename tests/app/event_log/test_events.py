import json
import secrets
from contextlib import closing
from functools import partial
from threading import Event, Thread

import pytest
from sqlalchemy import event

from sinktrace.app.alerts.tables import lock_alerts
from sinktrace.app.cases.by_source import Source, place_hits
from sinktrace.app.event_log import reading
from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.sight import show
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.operations.backup import back_up
from sinktrace.app.operations.restore import restore
from sinktrace.app.registry.service import promote, roll_back
from tests.app.access.staff import at_once, hire, signed_in, with_key
from tests.app.event_log.following import Follower
from tests.app.harness import Service, eventually, refusal
from tests.app.reviewing import own_chain


def opened(*cases):
    return Events(EventType.CASE_OPENED, {}, {"case": cases})


def store(service, *events):
    with service.context.database.write() as session:
        for each in events:
            append(session, each)


@pytest.fixture
def follower(service):
    eventually(service.is_idle)
    # Other tests make cases straight in the database, which no event has told of yet.
    store(service, show)
    return Follower(service.admin)


def test_a_batch_is_followed_from_its_end_to_a_closed_case(service, follower):
    client, prefix = service.admin, secrets.token_hex(6)
    whole = Follower(client)
    edges = [edge | {"amount": 98765.43} for edge in own_chain(prefix, 23)]
    batch = client.score(json={"edges": edges, "queue_share": 0.25})
    batch_id, alerts = batch.rpartition("/")[2], client.alerts(batch)
    cases = {each["number"]: each["case"] for each in sorted(alerts, key=lambda a: a["number"])}
    assert len(cases) == 6
    assert follower.said() == [
        ("batch.done", {"batch_id": batch_id, "ledger": None}),
        *(("case.opened", {"case": case}) for case in sorted(set(cases.values()))),
        *(
            ("alert.opened", {"alert": n, "case": c, "batch_id": batch_id})
            for n, c in cases.items()
        ),
    ]

    def post(case, route, by=client, /, **body):
        revision = client.get(f"/v1/cases/{case}").json()["revision"]
        answer = by.post(f"/v1/cases/{case}/{route}", json=body | {"revision": revision})
        return answer.raise_for_status().json()

    outside = client.get(f"{batch}/scores").text.splitlines()[-1].split(",")[1]
    picked = client.post("/v1/alerts", json={"batch_id": batch_id, "id": outside}).json()
    alert, joined = picked["number"], picked["case"]
    assert follower.said() == [
        ("alert.opened", {"alert": alert, "case": joined, "batch_id": batch_id})
    ]
    for merging in (True, False):
        post(joined, "split", alerts=[alert])
        case = client.get(f"/v1/alerts/{alert}").json()["case"]
        assert follower.said() == [
            ("case.opened", {"case": case}),
            ("alert.moved", {"alert": alert, "case": case, "from": joined}),
            ("case.split", {"case": joined, "into": case}),
        ]
        if merging:
            post(joined, "merge", case=case)
            assert follower.said() == [
                ("alert.moved", {"alert": alert, "case": joined, "from": case}),
                ("case.merged", {"case": case, "into": joined}),
            ]

    second = with_key(service, "supervisor")
    for action, status, by in (("escalate", "escalated", client), ("confirm", "confirmed", second)):
        post(case, "decisions", by, action=action, reason=f"It paid {outside}.")
        assert follower.said() == [
            ("alert.decided", {"alert": alert, "case": case, "action": action, "status": status}),
            ("case.decided", {"case": case, "action": action}),
        ]
    refusal(client.try_deciding(picked), 409)
    post(case, "close", disposition="fraud", no_report_reason="Filed by the group.")
    post(case, "reopen", reason="New facts.")
    assert follower.said() == [("case.closed", {"case": case}), ("case.reopened", {"case": case})]

    told, person = whole.news(), signed_in(service, hire(service, "analyst"))
    assert prefix not in json.dumps(told) and "98765" not in json.dumps(told)
    links = {each["type"]: each["data"] for each in told}
    for data in links.values():
        assert client.get(data["url"]).status_code == person.get(data["page"]).status_code == 200


def test_alerts_that_a_screening_moves_in_a_later_step_are_told_of(service, follower):
    client, prefix, began = service.admin, secrets.token_hex(6), now()
    batch = client.score(json={"edges": own_chain(prefix, 2), "queue_share": 1})
    first, second, third = sorted(each["number"] for each in client.alerts(batch))
    [fresh] = {each["case"] for each in client.alerts(batch)}
    follower.news()

    def place(*alerts):
        with service.context.database.write() as session:
            lock_alerts(session)
            place_hits(session, {a: Source(f"{prefix}{s}", False) for a, s in alerts}, began)
        return follower.said()

    said = place((first, "thief"), (second, "robber"))
    robbery = client.get(f"/v1/alerts/{second}").json()["case"]
    assert said == [
        ("case.opened", {"case": robbery}),
        ("alert.moved", {"alert": second, "case": robbery, "from": fresh}),
    ]
    assert place((first, "robber"), (third, "robber")) == [
        *(("alert.moved", {"alert": n, "case": robbery, "from": fresh}) for n in (first, third)),
        ("case.removed", {"case": fresh}),
    ]


def test_a_case_with_a_history_is_removed_with_its_last_alert(service, follower):
    client = service.admin
    batch = client.score(json={"edges": own_chain(secrets.token_hex(6), 3), "queue_share": 0.25})
    [alert] = client.alerts(batch)
    case, assignment = alert["case"], {"assignee": hire(service, "analyst")}
    client.put(f"/v1/cases/{case}/assignee", json=assignment).raise_for_status()
    follower.news()
    client.delete(batch).raise_for_status()
    refusal(client.get(f"/v1/cases/{case}"), 404)
    assert follower.said()[1:] == [
        ("alert.removed", {"alert": alert["number"], "case": case}),
        ("case.removed", {"case": case}),
    ]


def test_a_failure_a_deletion_and_a_promotion_are_told_of(service, follower):
    client, live, other = service.admin, service.paper_version, service.default_version
    failed = client.submit(files={"edges": b"Von,An\n1,2\n"})
    batch_id = client.finish(failed)["id"]
    client.delete(failed)
    for version in (live, other):
        promote(service.context, version, "test")
    roll_back(service.context, other, "test")
    assert follower.said() == [
        ("batch.failed", {"batch_id": batch_id, "ledger": None}),
        ("batch.deleted", {"batch_id": batch_id}),
        ("model.promoted", {"model": other, "replaces": live, "rollback": False}),
        ("model.promoted", {"model": live, "replaces": other, "rollback": True}),
    ]


def test_an_event_is_stored_with_its_transaction_or_not_at_all(idle_service):
    follower = Follower(idle_service.admin)

    def fail(session):
        raise ConflictError

    with pytest.raises(ConflictError), idle_service.context.database.write() as session:
        append(session, opened(1))
        event.listen(session, "before_commit", fail)
    store(idle_service, opened(2))
    assert follower.said() == [("case.opened", {"case": 2})]


def test_pages_and_filters_miss_nothing_of_a_long_transaction(idle_service):
    client = idle_service.admin
    whole, filtered = Follower(client, limit=249), Follower(client, limit=1, type="case.closed")
    closed = Events(EventType.CASE_CLOSED, {"case": 7})
    store(idle_service, closed, opened(*range(600)), closed, opened(600))
    found = whole.news()
    assert [each["data"]["case"] for each in found] == [7, *range(600), 7, 600]
    assert len({each["id"] for each in found}) == 603
    assert filtered.news() == [found[0], found[601]]
    assert filtered.cursor == whole.cursor == found[-1]["id"]
    assert Follower(client, after=found[300]["id"]).news() == found[301:]
    assert "`after` must be" in refusal(client.get("/v1/events?after=12"), 422)
    assert refusal(client.get("/v1/events?type=done"), 422).startswith("type: Input should be")


def test_a_reader_misses_no_event_of_writers_that_commit_in_any_order(idle_service):
    follower, found, over = Follower(idle_service.admin), [], Event()

    def read():
        while not over.is_set():
            found.extend(follower.news())

    def write(writer):
        for step in range(15):
            with idle_service.context.database.write() as session:
                acts = [
                    partial(append, session, opened(100 * writer + step)),
                    partial(record, session, "test", "test.write", "events"),
                ]
                for act in acts[:: 1 if writer % 2 else -1]:
                    act()

    (reader := Thread(target=read)).start()
    try:
        at_once([partial(write, writer) for writer in range(6)])
    finally:
        over.set()
        reader.join()
    cases = [each["data"]["case"] for each in found + follower.news()]
    assert sorted(cases) == [100 * writer + step for writer in range(6) for step in range(15)]


def test_a_restored_service_knows_the_cursors_of_its_backup_and_no_later_one(new_service, tmp_path):
    def read(service, after):
        with service.context.database.read() as session:
            return reading.read_page(session, after, (), 10, "")[0]

    assert read(new_service, "latest").cursor == "start"
    store(new_service, opened(1))
    back_up(new_service.context, tmp_path / "backup")
    store(new_service, opened(2))
    kept, lost = read(new_service, "start").items
    with closing(Service(tmp_path / "restored")) as restored:
        restore(restored.context, tmp_path / "backup")
        store(restored, opened(3))
        [new] = read(restored, kept.id).items
        assert new.data["case"] == 3 and new.id != lost.id
        with pytest.raises(ConflictError, match="restored from a backup"):
            read(restored, lost.id)
