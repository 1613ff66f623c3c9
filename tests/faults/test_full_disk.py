import os
import subprocess
from contextlib import closing, suppress
from datetime import datetime

import pytest

from sinktrace.app.kit.database import now
from tests.app.access.staff import with_key
from tests.app.harness import CHAIN, Service, eventually, refusal
from tests.faults.checks import assert_nothing_lost_or_doubled, hold_a_batch, new_alerts, scores


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "home"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small tmpfs takes root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        for _ in range(48 * 256):
            file.write(bytes(4096))


def test_a_full_disk_is_a_clear_refusal_and_damages_nothing(small_disk, paper_bundle_dir):
    with closing(Service(small_disk.parent)) as service:
        service.make_live(paper_bundle_dir)
        client = service.start().admin
        done, [alert] = client.score(), new_alerts(service, 1)
        expected = scores(service, done)
        too_large = client.post("/v1/batches", files={"edges": bytes(50 * 2**20)})
        assert "disk is full" in refusal(too_large, 507)

        scorer = service.scorer()
        running, queued = hold_a_batch(service, scorer), client.submit()
        reader = with_key(service, "analyst")
        assert client.get("/v1/audit").json()["views_waiting"] == 0
        # Otherwise SQLite would go on in the space that its log already has.
        with closing(service.context.database.engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        fill(small_disk)
        scorer.resume()
        service.wait_for_log("job .* disk is full")
        assert "disk is full" in refusal(client.post("/v1/batches", json={"edges": CHAIN}), 507)
        assert "disk is full" in refusal(client.try_deciding(alert, "close", "x" * 10_000), 507)
        assert client.get(f"{done}/queue").status_code == 200
        assert client.get(f"{done}/scores").status_code == 507
        before = now()
        assert reader.get(f"/alerts/{alert['number']}").status_code == 200
        after, views = now(), f"/v1/audit?actor={reader.name}"
        unwritten = client.get(views).json()
        assert unwritten["total"] == 0 and unwritten["views_waiting"] >= 1
        assert "has not taken them yet" in client.get("/audit").text
        assert "sinktrace_views_waiting 0.0" not in client.get("/metrics").text
        service.wait_for_log("Views wait .* disk is full")

        (small_disk / "filler").unlink()
        eventually(lambda: "sinktrace_views_waiting 0.0" in client.get("/metrics").text)
        [entry] = client.get(views).json()["items"]
        assert before < datetime.fromisoformat(entry["at"]) < after
        assert scores(service, running) == scores(service, queued) == expected
        assert client.decide(alert)["status"] == "false_positive"
        assert_nothing_lost_or_doubled(service)
        with service.context.database.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
