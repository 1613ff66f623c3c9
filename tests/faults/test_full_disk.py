import os
import subprocess
from contextlib import closing, suppress

import pytest

from tests.app.harness import CHAIN, Service, refusal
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
        # Otherwise SQLite would go on in the space that its log already has.
        with closing(service.context.database.engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        fill(small_disk)
        scorer.resume()
        service.wait_for_log("job .* disk is full")
        assert "disk is full" in refusal(client.post("/v1/batches", json={"edges": CHAIN}), 507)
        assert "disk is full" in refusal(client.try_deciding(alert, "close", "x" * 10_000), 507)
        assert client.get(f"{done}/queue").status_code == 200

        (small_disk / "filler").unlink()
        assert scores(service, running) == scores(service, queued) == expected
        assert client.decide(alert)["status"] == "false_positive"
        assert_nothing_lost_or_doubled(service)
        with service.context.database.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
