"""Which routes put a view on the record, and how it is found."""

import secrets
from datetime import datetime
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from sinktrace.app.api import create_app
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.registry.service import promote
from tests.app.access.staff import hire, signed_in, with_key
from tests.app.harness import eventually
from tests.app.reviewing import own_chain

ALERT, CASE, ACCOUNT = "alert.view {alert}", "case.view {case}", "account.view {id}"
BATCH, LIST = "batch.view {batch_id}", "watchlist.view {watchlist}"
EXAMPLES = "ledger.view {name}"
# With the query that it needs, and the action and subject of its entry.
RECORDED = {
    "/alerts": "list.view alerts",
    "/v1/alerts": "list.view alerts",
    "/cases": "list.view cases",
    "/v1/cases": "list.view cases",
    "/clearances": "list.view clearances",
    "/v1/clearances": "list.view clearances",
    "/alerts/{number}": ALERT,
    "/v1/alerts/{number}": ALERT,
    "/v1/alerts/{number}/hits": ALERT,
    "/cases/{number}": CASE,
    "/cases/{number}/narrative": CASE,
    "/cases/{number}/print": CASE,
    "/v1/cases/{number}": CASE,
    "/v1/cases/{number}/narrative": CASE,
    "/v1/cases/{number}/scheme": CASE,
    "/batches/{batch_id}/node?id={other}": "account.view {other}",
    "/batches/{batch_id}/node/reasons?id={id}": ACCOUNT,
    "/batches/{batch_id}/node/transfers?id={id}&direction=in": ACCOUNT,
    "/v1/batches/{batch_id}/node?id={id}": ACCOUNT,
    "/v1/batches/{batch_id}/explanation?id={id}": ACCOUNT,
    "/v1/batches/{batch_id}/transfers?id={id}&direction=in": ACCOUNT,
    "/v1/batches/{batch_id}/trail?id={id}": ACCOUNT,
    "/v1/batches/{batch_id}/sink-paths?id={id}": ACCOUNT,
    "/v1/batches/{batch_id}/related-alerts?id={id}": ACCOUNT,
    "/ledgers/{name}/account?id={id}": ACCOUNT,
    "/v1/ledgers/{name}/account?id={id}": ACCOUNT,
    "/trace?ledger={name}&id={id}": ACCOUNT,
    "/trace/summary?batch_id={batch_id}&id={id}": ACCOUNT,
    "/v1/trace?ledger={name}&source={first}&target={second}": "trace.view {name}",
    "/v1/screenings/{screening_id}/exposure?id={id}": ACCOUNT,
    "/batches/{batch_id}": BATCH,
    "/batches/{batch_id}/queue": BATCH,
    "/v1/batches/{batch_id}/queue": BATCH,
    "/v1/batches/{batch_id}/overflow": BATCH,
    "/v1/batches/{batch_id}/report": BATCH,
    "/v1/batches/{batch_id}/columns": "batch.view {failed}",
    "/v1/health/{batch_id}/sample": BATCH,
    "/loads/{load_id}": "load.view {load_id}",
    "/trainings/{training_id}": "training.view {training_id}",
    "/watchlists/{watchlist}": LIST,
    "/v1/watchlists/{watchlist}/parties": LIST,
    "/ledgers/{name}": EXAMPLES,
    "/v1/ledgers/{name}/uploads": EXAMPLES,
    "/v1/loads?ledger={name}": EXAMPLES,
    "/v1/loads/{load_id}": EXAMPLES,
    "/v1/batches?ledger={name}": EXAMPLES,
    "/v1/batches/{batch_id}": EXAMPLES,
    "/audit?account={id}": "audit.view log",
    "/v1/audit?subject=case:{case}": "audit.view log",
}
# Each download is an entry of its own.
EXPORTS = """
/v1/batches/{batch_id}/scores /v1/batches/{batch_id}/set-aside /v1/cases/{number}/file
/v1/ledgers/{name}/uploads/{number}/repeats /v1/rates/{table}/file
"""
NO_CUSTOMER_DATA = """
/ /sign-in /account /people /v1/people /v1/keys /healthz /readyz /metrics /docs /openapi.json
/sign-in/link /sign-on /sign-on/callback /v1/identities
/audit/verify /v1/audit/verify /overview /v1/overview /rates /v1/rates /v1/rates/{table}
/batches /v1/batches/{batch_id}/replay
/batches/{batch_id}/restore /v1/batches/{batch_id}/restore
/batches/{batch_id}/screening /v1/batches/{batch_id}/screening
/ledgers /v1/ledgers /v1/ledgers/{name} /ledgers/{name}/screening /v1/ledgers/{name}/screening
/screenings /v1/screenings/{screening_id} /watchlists /v1/watchlists /v1/watchlists/{watchlist}
/health /health/{batch_id} /v1/health /v1/health/{batch_id}
/models /models/{version} /v1/models /v1/models/{version} /v1/models/{version}/report
/trainings /v1/trainings /v1/trainings/{training_id}
/v1/retrainings /v1/retrainings/{retraining_id} /v1/events /webhooks /webhooks/{webhook_id}
/v1/webhooks /v1/webhooks/{webhook_id} /v1/webhooks/{webhook_id}/deliveries
"""


@pytest.mark.sqlite_only
def test_every_route_that_reads_is_recorded_or_declared_not_to_need_it(idle_service):
    found = iter_route_contexts(create_app(idle_service.context).routes)
    routes = {r.path for r in found if "GET" in (r.methods or ()) and r.name != "back_to_page"}
    recorded = [address.partition("?")[0] for address in RECORDED]
    declared = f"{EXPORTS} {NO_CUSTOMER_DATA}".split()
    assert sorted(routes) == sorted(recorded + declared)


def views(service, **wanted):
    query = {"views": "only", **wanted}
    return service.admin.get("/v1/audit", params=query).raise_for_status().json()["items"][::-1]


def viewed(service, reader, **wanted):
    return [f"{e['action']} {e['subject']}" for e in views(service, actor=reader.name, **wanted)]


@pytest.fixture(scope="module")
def made(service):
    """One of each thing that can be viewed."""
    client, name = service.admin, f"v{secrets.token_hex(4)}"
    edges = [e | {"time": f"2026-03-01 10:{n:02}"} for n, e in enumerate(own_chain(name))]
    listed = {"data": {"name": name, "kind": "sanctions"}, "files": {"watchlist": b"nobody-here"}}
    client.post("/v1/watchlists", **listed).raise_for_status()
    batch = client.score(json={"edges": edges, "queue_share": 0.1})
    client.delete(f"/v1/watchlists/{name}").raise_for_status()
    alerts, batch_id = client.alerts(batch), batch.rpartition("/")[2]
    client.post(f"/v1/health/{batch_id}/sample", json={"size": 1}).raise_for_status()
    flagged = {each["id"] for each in client.alerts(batch)}
    client.post("/v1/ledgers", json={"name": name}).raise_for_status()
    rows = "\n".join(
        ["source,target,time,amount", *(",".join([*e.values(), "900"]) for e in edges)]
    )
    upload = {"files": {"edges": rows.encode()}, "data": {"ledger": name}}
    client.post("/v1/loads", **upload).raise_for_status()
    # The reports of these two give examples of what the ledger held already.
    load = client.post("/v1/loads", **upload)
    upload["data"] |= {"allow_span_mismatch": "true", "allow_amount_mismatch": "true"}
    promote(service.context, service.default_version, "test")
    try:
        repeated = client.score(**upload)
    finally:
        promote(service.context, service.paper_version, "test")
    unreadable = {"files": {"edges": b"Von,Wer\n1,2\n"}}
    training, failed = client.post("/v1/trainings", **unreadable), client.submit(**unreadable)
    eventually(service.is_idle)
    return SimpleNamespace(
        **dict.fromkeys(("batch_id", "screening_id"), batch_id),
        **dict.fromkeys(("name", "watchlist"), name),
        load_id=load.json()["id"],
        training_id=training.json()["id"],
        repeated=repeated.rpartition("/")[2],
        failed=failed.rpartition("/")[2],
        alert=alerts[0]["number"],
        case=alerts[0]["case"],
        id=alerts[0]["id"],
        other=next(edge["source"] for edge in edges if edge["source"] not in flagged),
        first=edges[0]["source"],
        second=edges[0]["target"],
    )


def test_each_recorded_route_makes_one_entry_for_each_reader(service, made):
    expected, found = {}, {}
    for route, entry in RECORDED.items():
        values = vars(made) | {"number": made.case if "/cases/" in route else made.alert}
        values |= {"batch_id": made.failed} if route.endswith("/columns") else {}
        values |= {"batch_id": made.repeated} if entry == EXAMPLES else {}
        fresh = with_key(service, "admin")
        for _ in range(2):
            assert fresh.get(route.format(**values)).status_code == 200, route
        expected[route], found[route] = [entry.format(**values)], viewed(service, fresh)
    assert found == expected


def test_a_status_or_what_is_refused_missing_or_exported_is_no_view(service, made):
    reader, batch = with_key(service, "analyst"), f"/v1/batches/{made.batch_id}"
    for address, status in {
        batch: 200,
        "/alerts/999999999": 404,
        "/v1/cases/999999999": 404,
        "/v1/cases?batch_id=none": 404,
        f"{batch}/trail?id=none": 404,
        f"{batch}/trail?id={made.id}&most=0": 422,
        f"{batch}/transfers?id={made.id}": 422,
        f"/trace?ledger={made.name}&id=none": 404,
        f"{batch}/transfers?id={made.id}&format=csv": 200,
        f"/batches/{made.batch_id}/node?id={made.id}": 303,
    }.items():
        assert reader.get(address).status_code == status, address
    assert reader.try_deciding({"number": made.alert, "version": 99}).status_code == 409
    outsider = with_key(service, "submitter")
    assert outsider.get(f"/v1/alerts/{made.alert}").status_code == 403
    assert outsider.get(f"{batch}/queue").status_code == 404
    assert viewed(service, reader) == viewed(service, outsider) == []


def test_a_change_or_a_refused_form_that_shows_it_is_a_view(service, made):
    reader, stale = with_key(service, "analyst"), {"revision": "0" * 16, "action": "close"}
    assert reader.post(f"/cases/{made.case}/decisions", data=stale).status_code in (409, 422)
    reader.put(f"/v1/alerts/{made.alert}/assignee", json={"assignee": None}).raise_for_status()
    assert viewed(service, reader) == [f"case.view {made.case}", f"alert.view {made.alert}"]


def test_an_alerts_page_covers_its_parts_and_changes_nothing(service, made):
    alert, case = f"/v1/alerts/{made.alert}", f"/v1/cases/{made.case}"
    before = [service.admin.get(each).json() for each in (alert, case)]
    reader, node = signed_in(service, hire(service, "analyst")), {"id": made.id}
    reader.get(alert.removeprefix("/v1"))
    reader.get(f"/v1/batches/{made.batch_id}/trail", params=node).raise_for_status()
    part = {"params": node, "headers": {"HX-Request": "true"}}
    reader.get(f"/batches/{made.batch_id}/node/reasons", **part).raise_for_status()
    assert viewed(service, reader) == [f"alert.view {made.alert}"]
    for page in (f"/ledgers/{made.name}/account?id={made.id}", f"/cases/{made.case}"):
        reader.get(page)
    reader.get(f"/cases/{made.case}/print")
    reader.get("/alerts", params={"q": f" {made.id} "})
    found = views(service, actor=reader.name, account=made.id)
    assert [(entry["kind"], entry["details"].get("part")) for entry in found] == [
        *(("alert", None), ("account", None), ("case", None), ("case", "print"), ("list", None))
    ]
    for subject in (made.id, f"account:{made.id}"):
        assert f"account.view {made.id}" in viewed(service, reader, subject=subject)
    changes = views(service, actor=reader.name, views="without")
    assert [entry["action"] for entry in changes] == ["person.sign_in"]
    assert [service.admin.get(each).json() for each in (alert, case)] == before


def test_a_keys_header_hides_no_view(service, made):
    reader, part = with_key(service, "analyst"), {"HX-Request": "true"}
    reader.get(f"/v1/alerts/{made.alert}")
    reader.get(f"/v1/batches/{made.batch_id}/trail", params={"id": made.id}, headers=part)
    assert viewed(service, reader) == [f"alert.view {made.alert}", f"account.view {made.id}"]


def test_a_search_of_the_log_is_found_under_the_account_that_it_sought(service, made):
    reader = with_key(service, "auditor")
    for query in ({}, {"actor": "ada"}, {"account": made.id}, {"subject": f"account:{made.id}"}):
        reader.get("/v1/audit", params=query).raise_for_status()
    [entry] = views(service, actor=reader.name)
    assert entry["details"] == {"search": made.id, "path": "/v1/audit"}
    assert views(service, actor=reader.name, account=made.id) == [entry]


def test_a_downloaded_trace_is_found_under_the_ids_that_it_starts_from(service, made):
    reader, ends = with_key(service, "analyst"), {"source": made.first, "target": made.second}
    reader.get("/v1/trace", params=ends | {"ledger": made.name.upper(), "format": "csv"})
    [entry] = views(service, actor=reader.name, account=made.second, views="without")
    assert (entry["action"], entry["subject"]) == ("trace.export", made.name)


def test_a_read_does_not_wait_for_a_writer_and_keeps_its_time(service, made):
    reader = with_key(service, "analyst")
    reader.get("/v1/ledgers")
    with service.context.database.write() as session:
        take_turns(session.connection(), "audit")
        began = now()
        assert reader.get(f"/alerts/{made.alert}", timeout=20).status_code == 200
        ended = now()
    [entry] = views(service, actor=reader.name)
    assert began < datetime.fromisoformat(entry["at"]) < ended
    assert entry["details"] == {"id": made.id, "case": made.case, "path": f"/alerts/{made.alert}"}
