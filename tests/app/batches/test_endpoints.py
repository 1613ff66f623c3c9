import hashlib
from concurrent.futures import ThreadPoolExecutor

from tests.app.harness import CHAIN, refusal

CSV = b"source,target\na,b\nb,c\n"


def test_a_batch_records_its_model_and_input_hashes(service):
    nodes = b"id\na\nlonely\n"
    response = service.admin.post(
        "/v1/batches", files={"edges": ("../März.csv", CSV), "nodes": ("n.csv", nodes)}
    )
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    state = service.admin.finish(response.headers["location"])
    assert (state["status"], state["error"]) == ("done", None)
    assert state["bundle_version"] == service.paper_version
    assert state["summary"]["nodes"] == 4
    assert [(f["kind"], f["name"], f["bytes"], f["sha256"]) for f in state["inputs"]] == [
        ("edges", "März.csv", len(CSV), hashlib.sha256(CSV).hexdigest()),
        ("nodes", "n.csv", len(nodes), hashlib.sha256(nodes).hexdigest()),
    ]


def test_bad_data_fails_its_batch_by_the_users_file_name(service):
    broken = b"source,target,amount\na,b,1\nb,c,abc\n"
    batch = service.admin.submit(files={"edges": ("ledger.csv", broken)})
    state = service.admin.finish(batch)
    assert state["status"] == "failed"
    for part in ("ledger.csv", "line 3", "amount"):
        assert part in state["error"]
    assert str(service.home) not in state["error"]
    assert state["error"] in refusal(service.admin.get(f"{batch}/queue"), 409)
    assert not (service.folder_of(batch) / "result").exists()


def test_no_live_model_is_a_refusal_that_stores_nothing(new_service):
    client = new_service.start("--no-worker").admin
    assert "models promote" in refusal(client.post("/v1/batches", files={"edges": CSV}), 409)
    assert client.get("/v1/batches").json()["total"] == 0
    assert not new_service.batch_files()


def test_batches_are_listed_newest_first_in_pages(idle_service):
    client = idle_service.client("submitter")
    ids = [client.submit().rpartition("/")[2] for _ in range(3)]
    idle_service.admin.post(f"/v1/batches/{ids[1]}/cancel")
    first = client.get("/v1/batches", params={"limit": 2}).json()
    second = client.get(first["next"]).json()
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert (first["total"], second["next"]) == (3, None)
    cancelled = client.get("/v1/batches", params={"status": "cancelled"}).json()
    assert [item["id"] for item in cancelled["items"]] == [ids[1]]


def test_a_queued_batch_has_no_results_and_can_be_cancelled(idle_service):
    client = idle_service.client()
    batch = client.submit()
    assert "queued" in refusal(client.get(f"{batch}/scores"), 409)
    for _ in range(2):
        assert client.post(f"{batch}/cancel").json()["status"] == "cancelled"
    assert "cancelled" in refusal(client.get(f"{batch}/queue"), 409)


def test_a_done_batch_cannot_be_cancelled_but_is_deleted_with_its_files(service):
    batch = service.admin.score()
    assert "already done" in refusal(service.admin.post(f"{batch}/cancel"), 409)
    assert service.folder_of(batch).exists()
    assert service.admin.delete(batch).status_code == 204
    assert not service.folder_of(batch).exists()
    refusal(service.admin.get(batch), 404)


def test_concurrent_retries_make_one_batch(idle_service):
    client, before = idle_service.client("submitter"), idle_service.batch_files()

    def submit(_):
        return client.submit(files={"edges": CSV}, headers={"Idempotency-Key": "monday"})

    with ThreadPoolExecutor(8) as pool:
        [batch] = set(pool.map(submit, range(8)))
    assert client.get("/v1/batches").json()["total"] == 1
    folder = idle_service.folder_of(batch)
    assert idle_service.batch_files() - before == {folder, folder / "input", folder / "input/edges"}


def test_an_idempotency_key_holds_one_request_for_one_api_key(idle_service):
    client, header = idle_service.client(), {"Idempotency-Key": "tuesday"}
    batch = client.submit(files={"edges": CSV}, headers=header)
    for changed in (
        {"files": {"edges": CSV + b"c,d\n"}},
        {"files": {"edges": CSV}, "data": {"queue_share": "0.5"}},
    ):
        assert "other data" in refusal(client.post("/v1/batches", headers=header, **changed), 422)
    assert idle_service.client().submit(files={"edges": CSV}, headers=header) != batch


def test_waiting_batches_are_limited_for_each_key_but_a_retry_is_answered(idle_service):
    client, request = idle_service.client(), {"json": {"edges": CHAIN}}
    first = client.submit(**request, headers={"Idempotency-Key": "first"})
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.post("/v1/batches", **request), range(6)))
    answers.sort(key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [202, 202, 429, 429, 429, 429]
    assert "SINKTRACE_MAX_WAITING_BATCHES" in refusal(answers[-1], 429)
    assert answers[-1].headers["retry-after"] == "5"
    with idle_service.begin_upload(client, "application/json", 1000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 429"
    assert client.submit(**request, headers={"Idempotency-Key": "first"}) == first
    idle_service.client().submit()
    client.post(f"{first}/cancel")
    client.submit()
