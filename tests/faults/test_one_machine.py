"""Faults of `sinktrace serve` on SQLite and files."""

import resource
import signal
import sys
from contextlib import closing

import pytest
from sqlalchemy import func, select

from sinktrace.app.alerts.tables import Alert, PendingBatch
from sinktrace.app.registry.service import add_bundle
from tests.app.harness import Service, eventually, has_ended, refusal
from tests.app.reviewing import own_chain
from tests.faults.checks import assert_nothing_lost_or_doubled, hold_a_batch, new_alerts, scores

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="limits another process's resources")


@pytest.fixture(scope="module")
def running(tmp_path_factory, paper_bundle_dir):
    with closing(Service(tmp_path_factory.mktemp("machine"), max_attempts=2)) as service:
        service.version = service.make_live(paper_bundle_dir)
        service.expected = scores(service.start(), service.admin.submit())
        yield service


@pytest.fixture
def service(running):
    yield running
    assert_nothing_lost_or_doubled(running)


def test_a_batch_keeps_its_model_and_a_damaged_one_never_goes_live(service, bundle_dir):
    client, other = service.admin, add_bundle(service.context, bundle_dir)
    arrays = service.stored(f"bundles/{other}/arrays.safetensors")
    whole = arrays.read_bytes()
    arrays.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "damaged" in refusal(client.post(f"/v1/models/{other}/promote"), 409)
    assert client.get("/v1/models").json()["live"] == service.version
    arrays.write_bytes(whole)

    running, queued = hold_a_batch(service, service.scorer()), client.submit()
    client.post(f"/v1/models/{other}/promote").raise_for_status()
    service.scorer().resume()
    assert scores(service, running) == scores(service, queued) == service.expected
    client.post(f"/v1/models/{service.version}/promote").raise_for_status()


@on_linux
def test_a_batch_that_exhausts_memory_fails_with_that_cause(service):
    eventually(service.is_idle)
    scorer, rows = service.scorer(), (f"payer-{n},payee-{n}\n" for n in range(1_500_000))
    scorer.rlimit(resource.RLIMIT_CORE, (0, 0))
    scorer.rlimit(resource.RLIMIT_DATA, (scorer.memory_info().data + 2**26, resource.RLIM_INFINITY))
    large = service.admin.submit(files={"edges": ("source,target\n" + "".join(rows)).encode()})
    small = service.admin.submit()
    # Which of the two says so depends on the allocation that is refused first.
    assert service.admin.finish(large)["error"] in (
        "The scorer ran out of memory.",
        "upload needs more memory than this machine can give.",
    )
    assert scores(service, small) == service.expected


@on_linux
def test_a_batch_that_keeps_crashing_its_scorer_fails_after_its_tries(service):
    batch, other = hold_a_batch(service, service.scorer()), service.admin.submit()
    for attempt, number in enumerate((signal.SIGSEGV, signal.SIGKILL), 1):
        scorer = service.scorer()
        scorer.suspend()
        eventually(lambda attempt=attempt: service.row_of(batch).attempts == attempt)
        scorer.rlimit(resource.RLIMIT_CORE, (0, 0))
        scorer.send_signal(number)
        if number != signal.SIGKILL:
            scorer.resume()
        eventually(lambda scorer=scorer: has_ended(scorer))
    assert "ran out of memory" in service.admin.finish(batch)["error"]
    assert "crashed with exit status -11" in service.log.read_text()
    assert scores(service, other) == service.expected


def test_a_worker_that_is_killed_is_restarted_and_finishes_its_batch(service):
    scorer = service.scorer()
    batch = hold_a_batch(service, scorer)
    service.worker().kill()
    scorer.resume()
    eventually(lambda: has_ended(scorer))
    assert scores(service, batch) == service.expected


def test_an_orderly_stop_costs_a_batch_no_try(service):
    batch = hold_a_batch(service, service.scorer())
    family = service.process.children(recursive=True)
    service.process.terminate()
    assert service.process.wait(60) == 0
    eventually(lambda: all(map(has_ended, family)))
    assert (service.row_of(batch).status, service.row_of(batch).attempts) == ("queued", 0)
    assert not [line for line in service.log_lines()[-3:] if line["level"] == "ERROR"]
    assert scores(service.start(), batch) == service.expected


def test_the_whole_service_is_killed_after_a_202_and_during_an_upload(service):
    [alert] = new_alerts(service, 1)
    running = hold_a_batch(service, service.scorer())
    family = [service.process, *service.process.children(recursive=True)]
    with service.begin_upload(service.admin, "application/json", 1000):
        [cut] = eventually(lambda: list((service.home / "scratch").glob("*/*/json")))
        service.admin.decide(alert)
        accepted = service.admin.submit()
        for process in family:
            process.kill()
    eventually(lambda: all(map(has_ended, family)))
    assert scores(service.start(), accepted) == scores(service, running) == service.expected
    assert service.admin.get(f"/v1/alerts/{alert['number']}").json()["status"] == "false_positive"
    assert not cut.exists()


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_long_queue_whose_scorer_is_killed_is_opened_once_or_not_at_all(service, cancelled):
    def count(table, *conditions):
        with service.context.database.read() as session:
            return session.scalar(select(func.count()).select_from(table).where(*conditions))

    eventually(service.is_idle)
    client, name, scorer = service.admin, f"long-{cancelled}-", service.scorer()
    own = Alert.node_id.startswith(name)
    batch = client.submit(json={"edges": own_chain(name, 19_999), "queue_share": 1})
    eventually(lambda: count(Alert, own))
    scorer.kill()
    assert client.get("/v1/alerts", params={"q": name}).json()["total"] == 0
    if cancelled:
        client.post(f"{batch}/cancel").raise_for_status()
    assert client.finish(batch)["status"] == ("cancelled" if cancelled else "done")
    eventually(lambda: not count(PendingBatch))
    assert count(Alert, own) == (0 if cancelled else 20_000)
    assert client.delete(batch).status_code == 204
    assert count(Alert, own) == 0
