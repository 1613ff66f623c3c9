"""Faults, with real processes. A suspended scorer holds a batch in `running` for a test."""

import sys
from datetime import timedelta

import pytest
from sqlalchemy import select, text

from sinktrace.app.database import now
from sinktrace.app.jobs.tables import Heartbeat
from tests.app.harness import eventually, has_ended


def hold_a_batch(service):
    scorer = service.scorer()
    scorer.suspend()
    batch = service.admin.submit()
    service.admin.reach(batch, "running")
    return scorer, batch


def scores(service, batch):
    assert service.admin.finish(batch)["status"] == "done"
    return service.admin.get(f"{batch}/scores").text


def test_cancelling_or_deleting_kills_the_scorer_and_later_batches_go_on(service):
    client = service.admin
    scorer, cancelled = hold_a_batch(service)
    waiting = client.submit()
    client.post(f"{waiting}/cancel")
    client.post(f"{cancelled}/cancel")
    eventually(lambda: has_ended(scorer))

    scorer, deleted = hold_a_batch(service)
    client.delete(deleted)
    eventually(lambda: has_ended(scorer))

    client.score()
    assert [client.state(batch)["status"] for batch in (cancelled, waiting)] == ["cancelled"] * 2
    assert client.state(waiting)["started_at"] is None
    assert not (service.folder_of(cancelled) / "result").exists()
    assert not service.folder_of(deleted).exists()


def test_a_batch_that_keeps_killing_its_scorer_fails_after_three_tries(service):
    scorer, batch = hold_a_batch(service)
    for attempt in range(3):
        scorer = service.scorer() if attempt else scorer
        scorer.suspend()
        eventually(lambda attempt=attempt: attempts(service, batch) == attempt + 1)
        scorer.kill()
        eventually(lambda scorer=scorer: has_ended(scorer))
    assert "out of memory" in service.admin.finish(batch)["error"]
    service.admin.score()


def attempts(service, batch):
    query = text("SELECT attempts FROM batches WHERE id = :id")
    with service.context.database.read() as session:
        return session.scalar(query, {"id": batch.rpartition("/")[2]})


def test_a_batch_keeps_its_model_through_a_promotion(service):
    expected = scores(service, service.admin.submit())
    scorer, running = hold_a_batch(service)
    queued = service.admin.submit()
    service.admin.post(f"/v1/models/{service.default_version}/promote").raise_for_status()
    try:
        scorer.resume()
        assert scores(service, running) == scores(service, queued) == expected
    finally:
        service.admin.post(f"/v1/models/{service.paper_version}/promote")


def test_a_batch_survives_an_orderly_stop_and_a_kill(new_service, paper_bundle_dir):
    service = new_service
    service.make_live(paper_bundle_dir)
    expected = scores(service.start(), service.admin.submit())

    _, batch = hold_a_batch(service)
    family = service.process.children(recursive=True)
    service.process.terminate()
    assert service.process.wait(60) == 0
    eventually(lambda: all(map(has_ended, family)))
    assert attempts(service, batch) == 0
    assert "Traceback" not in service.log.read_text()
    assert scores(service.start(), batch) == expected

    scorer, batch = hold_a_batch(service)
    worker = service.worker()
    with service.begin_upload(service.admin, "application/json", 1000):
        cut = eventually(lambda: list((service.home / "scratch").glob("*/*/json")))
        service.process.kill()
    eventually(lambda: has_ended(worker))
    scorer.resume()
    eventually(lambda: has_ended(scorer))
    assert scores(service.start(), batch) == expected
    assert not cut[0].exists()


def test_the_batch_of_a_worker_that_has_gone_silent_is_taken_over(service):
    """As when another machine dies: no lock on this one tells of it."""
    scorer, running = hold_a_batch(service)
    orphan = service.admin.submit()
    with service.context.database.write() as session:
        session.add(Heartbeat(id="elsewhere", seen_at=now() - timedelta(minutes=1)))
        session.execute(
            text(
                "UPDATE workflow_status SET status = 'PENDING', executor_id = 'elsewhere' "
                "WHERE workflow_uuid = :id"
            ),
            {"id": f"batches:{orphan.rpartition('/')[2]}"},
        )
    scorer.resume()
    assert scores(service, orphan) == scores(service, running)
    with service.context.database.read() as session:
        assert "elsewhere" not in session.scalars(select(Heartbeat.id)).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
def test_only_the_scorer_loads_pytorch(service, simulated_batch):
    for route in ("queue", "scores", "report", "node?id=x", "explanation?id=x"):
        service.admin.get(f"{simulated_batch}/{route}")
    service.admin.post(f"/v1/models/{service.paper_version}/promote")
    service.admin.score()

    def has_torch(process):
        return any("libtorch" in region.path for region in process.memory_maps())

    processes = (service.process, service.worker(), service.scorer())
    assert [has_torch(process) for process in processes] == [False, False, True]
