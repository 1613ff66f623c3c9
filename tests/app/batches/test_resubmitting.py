from tests.app.harness import refusal

LEDGER = "Von;An;<i>Notiz\n007;7;<script>\n7;12;=1+1\n"


def test_columns_are_named_without_uploading_again(service):
    client = service.client("submitter")
    failed = client.submit(files={"edges": ("ledger.csv", LEDGER.encode())})
    assert client.finish(failed)["status"] == "failed"
    [file] = client.get(f"{failed}/columns").json()
    assert file["columns"] == ["Von", "An", "<i>Notiz"]
    assert file["first_rows"] == [["007", "7", "<script>"], ["7", "12", "=1+1"]]
    page = service.admin.get(failed.removeprefix("/v1")).text
    assert "<script>" not in page and "<i>" not in page and "&lt;i&gt;Notiz" in page

    options = {"columns": {"source": "Von", "target": "An"}}
    refusal(service.client("submitter").post(f"{failed}/resubmit", json=options), 404)
    refusal(client.post(f"{failed}/resubmit", json={"colums": {}}), 422)
    half = {"content": rb'{"sheet": "\ud800"}', "headers": {"Content-Type": "application/json"}}
    assert "not text" in refusal(client.post(f"{failed}/resubmit", **half), 422)
    again = client.post(f"{failed}/resubmit", json=options).headers["location"]
    assert service.admin.delete(failed).status_code == 204
    state = client.finish(again)
    assert (state["status"], state["summary"]["nodes"]) == ("done", 3)
    assert client.get(f"{again}/columns").json()[0]["columns"] == file["columns"]


def test_the_form_keeps_the_batchs_options_and_can_leave_a_role_unfilled(service):
    client = service.admin
    edges = [{"Von": "form-a", "An": "form-b", "amount": "n/a or so"}]
    failed = client.submit(json={"edges": edges, "columns": {"source": "Von", "target": "An"}})
    assert client.finish(failed)["status"] == "failed"
    page = failed.removeprefix("/v1")
    assert '<option value="Von" selected>' in client.get(page).text
    form = {"edges.source": "Von", "edges.target": "An", "edges.amount": "#0", "edges.time": ""}
    state = client.finish("/v1" + client.post(f"{page}/resubmit", data=form).headers["location"])
    assert state["status"] == "done"
    assert state["options"]["columns"] == {
        "edges.source": "Von",
        "edges.target": "An",
        "edges.amount": "",
    }


def test_a_file_that_cannot_be_opened_has_a_cause_and_no_columns(service):
    failed = service.admin.submit(files={"edges": ("scan.pdf", b"%PDF-1.7")})
    assert "is a PDF" in service.admin.finish(failed)["error"]
    assert service.admin.get(f"{failed}/columns").json() == []
    assert "is a PDF" in service.admin.get(failed.removeprefix("/v1")).text
