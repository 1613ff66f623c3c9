import csv
import io

import httpx2
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sinktrace.app.batches.files.results import SCORES, SET_ASIDE, ResultFiles
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.kit.files.row_files import ROWS_PER_GROUP
from sinktrace.app.web.downloads import csv_blocks
from sinktrace.ingest.export import csv_chunks
from sinktrace.ingest.options import Limits, ReadOptions
from sinktrace.models.bundle import load_bundle
from sinktrace.models.scoring.ranking import ScoreOptions
from sinktrace.training.pipeline import score_files
from tests.app.harness import CHAIN, refusal

AWKWARD_IDS = ["a/b", "..", "a?b=c#d", "100%", "%2F", "a+b c", "007", "7", "NA", "é中", "=1+1"]


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def as_csv(tables):
    return b"".join(csv_blocks(tables, bom=False))


def scores_of(client, batch):
    return pq.read_table(io.BytesIO(client.get(f"{batch}/scores?format=parquet").content))


def all_items(client, url):
    items = []
    while url:
        page = client.get(url).json()
        items, url = items + page["items"], page["next"]
    assert len(items) == page["total"]
    return items


def test_the_service_scores_as_the_library_does(service, simulated_batch, bundle_dir, batch_dir):
    reading, scores = score_files(
        load_bundle(bundle_dir),
        batch_dir / "edges.csv",
        None,
        ReadOptions(),
        ScoreOptions(),
        Limits(),
    )
    client = service.admin
    assert scores_of(client, simulated_batch).to_pylist() == scores.table.to_pylist()
    assert client.get(f"{simulated_batch}/scores").content == b"".join(csv_chunks(scores.table))
    queue = all_items(client, f"{simulated_batch}/queue?limit=7")
    assert all(item.pop("top_transfers") for item in queue) and queue == scores.queue.to_pylist()
    whole = client.get(f"{simulated_batch}/queue?format=csv&limit=1")
    assert whole.content == b"".join(csv_chunks(scores.queue))
    report = client.get(f"{simulated_batch}/report").json()
    assert (report["nodes"], report["edges"]) == (reading.report.nodes, reading.report.edges)
    assert all(item["reasons"] for item in client.get(f"{simulated_batch}/queue").json()["items"])


def test_the_overflow_is_counted_with_the_queue_and_listed(service, default_model, batch_dir):
    client, edges = service.admin, (batch_dir / "edges.csv").read_bytes()
    batch = client.score(files={"edges": edges}, data={"queue_share": "0.00001"})
    flagged = [row for row in scores_of(client, batch).to_pylist() if row["overflow"]]
    queue = client.get(f"{batch}/queue").json()
    assert queue["total"] == 1
    assert queue["overflow"] == len(flagged) > 0
    assert all_items(client, f"{batch}/overflow?limit=9") == flagged
    listed = client.get(f"{batch}/overflow?format=csv")
    assert [row["id"] for row in rows_of(listed)] == [row["id"] for row in flagged]
    assert listed.headers["sinktrace-overflow"] == str(len(flagged))


@pytest.mark.parametrize(("options", "size"), [({}, 1), ({"queue_share": 0.5}, 16)])
def test_the_queue_is_one_percent_unless_the_batch_asks(service, options, size):
    batch = service.admin.score(json={"edges": CHAIN, **options})
    queue = service.admin.get(f"{batch}/queue").json()
    assert (queue["total"], queue["nodes"], queue["next"]) == (size, 31, None)
    assert [item["rank"] for item in queue["items"]] == list(range(1, size + 1))
    assert service.admin.get(f"{batch}/queue?offset=50").json()["items"] == []


def test_a_short_span_is_refused_unless_allowed_and_then_shown(service, default_model):
    edges = [
        edge | {"amount": 5, "time": f"2026-03-01T10:{i:02}:00Z"} for i, edge in enumerate(CHAIN)
    ]
    client = service.admin
    assert "`window`" in client.finish(client.submit(json={"edges": edges}))["error"]
    batch = client.score(json={"edges": edges, "allow_span_mismatch": True})
    state, queue = client.state(batch), client.get(f"{batch}/queue").json()
    assert state["options"]["allow_span_mismatch"] and state["summary"]["span_overridden"]
    assert queue["span_overridden"] and any("span" in note for note in queue["notes"])
    assert client.get(f"{batch}/queue?format=csv").headers["sinktrace-span-overridden"] == "true"


def test_any_id_stays_exact_and_can_be_looked_up(service):
    long_number, address = 123456789012345678901, "0x" + "aB" * 20
    sources = [*AWKWARD_IDS, long_number, long_number + 1, address]
    client = service.admin
    batch = client.score(json={"edges": [{"source": each, "target": 12} for each in sources]})
    rows = {row["id"]: row for row in scores_of(client, batch).to_pylist()}
    assert set(rows) == {*map(str, sources[:-1]), address.lower(), "12"}
    for node_id, row in [*rows.items(), (address, rows[address.lower()])]:
        found = client.get(f"{batch}/node", params={"id": node_id}).json()
        said = found["summary"]
        assert said.startswith("Received " if node_id == "12" else "Made 1 transfer to '12' ")
        assert found == row | {"top_transfers": None, "summary": said}
    assert "no node 'na'" in refusal(client.get(f"{batch}/node", params={"id": "na"}), 404)
    assert "'=1+1" in [row["id"] for row in rows_of(client.get(f"{batch}/scores"))]


def test_set_aside_rows_are_counted_and_can_be_downloaded(service):
    edges = b"source,target,status\na,b,ok\nb,c,failed\nc,d,ok\n"
    batch = service.admin.score(files={"edges": ("ledger.csv", edges)})
    assert service.admin.get(f"{batch}/report").json()["set_aside"] == 1
    [row] = rows_of(service.admin.get(f"{batch}/set-aside"))
    assert (row["file"], row["line"]) == ("ledger.csv", "3")
    assert any("set aside" in note for note in service.admin.get(f"{batch}/queue").json()["notes"])


@pytest.mark.sqlite_only
def test_a_download_that_fails_late_does_not_end_as_if_whole(service):
    batch = service.admin.score(json={"edges": CHAIN})
    path = service.folder_of(batch) / "result" / "scores.parquet"
    pq.write_table(pq.read_table(path), path, row_group_size=20, use_dictionary=False)
    with path.open("r+b") as file:
        file.seek(pq.read_metadata(path).row_group(1).column(0).data_page_offset)
        file.write(b"\xff" * 16)
    with pytest.raises(httpx2.RemoteProtocolError, match="incomplete"):
        service.client().get(f"{batch}/scores")


def test_ranges_and_ids_are_found_across_row_groups(new_service):
    count, edge = 2 * ROWS_PER_GROUP + 5, ROWS_PER_GROUP
    table = pa.table({"rank": range(1, count + 1), "id": [str(count - i) for i in range(count)]})
    results = ResultFiles(new_service.context, "batch")
    results.store_index(table["id"].combine_chunks())
    results.rows(SCORES).write(table)
    results.rows(SET_ASIDE).write(pa.table({"line": pa.array([], pa.int64())}))
    for start, stop in [(0, 1), (edge - 2, edge + 2), (edge, edge), (3, count), (count - 1, count)]:
        wanted = table.slice(start, stop - start)
        assert results.ranked(start, stop) == wanted.to_pylist()
        assert as_csv(results.pieces(SCORES, start, stop)) == b"".join(csv_chunks(wanted))
    assert as_csv(results.pieces(SET_ASIDE)) == b"line\n"
    for number in (1, 9999, edge, count):
        assert results.node(str(number)) == {"rank": count - number + 1, "id": str(number)}
    with pytest.raises(NotFoundError):
        results.node("0")


def test_amounts_in_another_unit_are_refused_unless_allowed_and_then_shown(service, default_model):
    edges = [
        {"source": f"wei-{n}", "target": "wei-hub", "amount": 1e18, "time": f"2026-03-{n:02}"}
        for n in range(1, 31)
    ]
    client = service.admin
    assert "another unit" in client.finish(client.submit(json={"edges": edges}))["error"]
    batch = client.score(json={"edges": edges, "allow_amount_mismatch": True})
    page, batch_id = batch.removeprefix("/v1"), batch.rpartition("/")[2]
    assert client.state(batch)["summary"]["amount_overridden"]
    queue = client.get(f"{batch}/queue").json()
    assert (queue["amount_overridden"], queue["span_overridden"]) == (True, False)
    assert client.get(f"{batch}/scores").headers["sinktrace-amount-overridden"] == "true"
    for url in (page, f"{page}/queue"):
        assert "amount check was overridden" in client.get(url).text
    alert = client.alerts(batch)[0]
    case = client.get(f"/alerts/{alert['number']}").text
    assert "orders of magnitude off" in case and "Amounts: unit not declared" in case
    query = {"subject": batch_id, "action": "batch.upload"}
    [entry] = client.get("/v1/audit", params=query).json()["items"]
    assert entry["details"]["options"] == {"allow_amount_mismatch": True}

    # 0.1.0 knew no such check, and stored no such option.
    with service.context.database.write() as session:
        session.get(Batch, batch_id).options = {}
    client.post(f"{batch}/replay").raise_for_status()
    assert client.finish(f"{batch}/replay")["result"]["matches"]
    explanation = f"{batch}/explanation?id=wei-30"
    client.post(explanation).raise_for_status()
    assert client.finish(explanation)["status"] == "done"
