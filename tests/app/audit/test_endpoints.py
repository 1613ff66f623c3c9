import hashlib

from tests.app.harness import refusal
from tests.app.reviewing import CLOSE, own_chain, queue_alerts, review


def entries(service, batch):
    found = service.admin.get("/v1/audit", params={"subject": batch.rpartition("/")[2]}).json()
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
