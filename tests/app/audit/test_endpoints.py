import codecs
import csv
import hashlib
import html
import io
import json
import re
import secrets

from sinktrace.app.kit.audit.log import record
from tests.app.harness import refusal
from tests.app.reviewing import CLOSE, own_chain, queue_alerts, review


def entries(service, batch):
    query = {"subject": batch.rpartition("/")[2], "views": "without"}
    found = service.admin.get("/v1/audit", params=query).json()
    return [(entry["actor"], entry["action"], entry["details"]) for entry in found["items"][::-1]]


def test_a_batchs_life_is_on_record(service):
    content, name = b"source,target\nlife-a,life-b\n", "<b>=1+1.csv"
    batch = service.client("analyst").score(files={"edges": (name, content)})
    auditor = service.client("auditor")
    for path in ("queue", "queue?format=csv", "scores?format=parquet"):
        assert auditor.get(f"{batch}/{path}").status_code == 200
    assert service.client("supervisor").delete(batch).status_code == 204
    digest = hashlib.sha256(content).hexdigest()
    inputs = [{"kind": "edges", "name": name, "bytes": len(content), "sha256": digest}]
    assert entries(service, batch) == [
        ("analyst", "batch.upload", {"inputs": inputs, "options": {}}),
        ("auditor", "batch.export", {"file": "queue", "format": "csv"}),
        ("auditor", "batch.export", {"file": "scores", "format": "parquet"}),
        ("supervisor", "batch.delete", {"inputs": inputs, "had_decisions": False}),
    ]
    page = auditor.get("/audit", params={"action": "batch.delete"}).text
    assert "&lt;b&gt;=1+1.csv" in page and name not in page
    assert auditor.get("/v1/audit", params={"actor": "' OR 1=1 --\0"}).json()["total"] == 0
    head = auditor.get("/v1/audit/verify").json()["head"]
    assert "holds the head" in auditor.get("/audit/verify", params={"head": head}).text


def test_cancelling_twice_is_one_entry(idle_service):
    client = idle_service.client("analyst")
    batch = client.submit()
    assert "No worker" in client.state(batch)["waiting_for"]
    for _ in range(2):
        client.post(f"{batch}/cancel")
    assert [entry[1] for entry in entries(idle_service, batch)] == ["batch.upload", "batch.cancel"]


def test_only_an_admin_who_says_so_deletes_a_batch_that_decisions_rest_on(service):
    batch = service.admin.score(json={"edges": own_chain("rests")})
    [alert] = queue_alerts(service, batch).values()
    review(service, alert, CLOSE)
    despite = {"despite_decisions": True}
    assert "Decisions rest on" in refusal(service.admin.delete(batch), 409)
    assert service.admin.post(f"{batch.removeprefix('/v1')}/delete").status_code == 409
    refusal(service.client("supervisor").delete(batch, params=despite), 403)
    assert service.admin.get(f"{batch}/queue").status_code == 200
    assert service.admin.delete(batch, params=despite).status_code == 204
    assert not service.folder_of(batch).exists()
    assert service.admin.get(f"/v1/alerts/{alert}").json()["status"] == "false_positive"
    assert entries(service, batch)[-1][2]["had_decisions"] is True


def test_a_failed_batch_is_on_record_without_its_data(service):
    batch = service.client("analyst").submit(files={"edges": b"private,words\n1,2\n"})
    assert service.admin.finish(batch)["status"] == "failed"
    assert entries(service, batch)[1:] == [("analyst", "batch.fail", {})]


def test_the_export_is_whole_safe_in_a_spreadsheet_and_on_record(idle_service):
    name, auditor = f"=é{secrets.token_hex(3)}", idle_service.client("auditor")
    with idle_service.context.database.write() as session:
        for number in range(5001):
            record(session, name, "clearance.end", str(number), {"id": 'a,"b"\n'})
    link = re.search(
        r'href="([^"]+)">Export CSV', auditor.get("/audit", params={"actor": name}).text
    )
    file = auditor.get(html.unescape(link[1])).content
    assert file.startswith(codecs.BOM_UTF8)
    rows = list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"))))
    assert [row["subject"] for row in rows] == [str(number) for number in range(5001)]
    assert (rows[0]["actor"], rows[0]["kind"]) == (f"'{name}", "clearance")
    first, second = rows[:2]
    hashed = [first["hash"], int(second["number"]), second["at"], name, "clearance.end", "1"]
    assert (
        hashlib.sha256(json.dumps([*hashed, second["details"]]).encode()).hexdigest()
        == second["hash"]
    )
    [noted] = auditor.get("/v1/audit?action=audit.export&limit=1").json()["items"]
    assert noted["details"] == {"format": "csv", "rows": 5001, "filter": {"actor": name}}
    empty = auditor.get("/v1/audit?format=csv&until=2001-01-01").text
    assert empty == "number,at,actor,action,kind,subject,details,hash\n"


def test_an_alert_and_its_entries_lead_to_each_other(service):
    batch = service.admin.score(json={"edges": own_chain("linked")})
    [(node_id, alert)] = queue_alerts(service, batch).items()
    review(service, alert, CLOSE)
    assert "Audit entries" not in service.client("analyst").get(f"/alerts/{alert}").text
    page = service.admin.get(f"/alerts/{alert}").text
    log = service.admin.get(
        re.search(r'href="([^"]+)">Audit entries', page)[1] + "&views=without"
    ).text
    for link in (f"/alerts/{alert}", batch.removeprefix("/v1"), f"/audit?account={node_id}"):
        assert log.count(f'href="{link}"') == 1
