import threading

import pytest
from sqlalchemy.exc import OperationalError

from sinktrace.app.kit.jobs import reporting
from sinktrace.app.kit.jobs.job import update_running
from sinktrace.app.kit.jobs.reporting import reporting_progress
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.screening.tables import ScreeningJob
from sinktrace.models.progress import begin_stage, reach
from tests.app.harness import eventually


@pytest.fixture
def job(new_service):
    names = dict.fromkeys(("owner", "requested_by", "signature", "worker"), "one")
    with new_service.context.database.write() as session:
        session.add(row := ScreeningJob(status=Status.RUNNING, **names))
    return row


def shown(context, job):
    with context.database.read() as session:
        row = session.get_one(ScreeningJob, job.id)
        return row.stage, row.progress


def test_a_stage_that_lasts_is_written_with_its_share_and_a_brief_one_is_not(
    new_service, job, monkeypatch
):
    context, written = new_service.context, []

    def noted(*arguments, **columns):
        written.append(columns["stage"])
        update_running(*arguments, **columns)

    monkeypatch.setattr(reporting, "update_running", noted)
    with reporting_progress(context, job):
        begin_stage("reading")
        begin_stage("scoring")
        eventually(lambda: shown(context, job) == ("scoring", None))
        reach(0.257)
        eventually(lambda: shown(context, job) == ("scoring", 0.25))
        begin_stage("storing")
    assert written == ["scoring", "scoring"]


def test_a_write_that_fails_is_made_again_and_fails_no_job(new_service, job, monkeypatch):
    context, failed = new_service.context, threading.Event()

    def failing_once(*arguments, **columns):
        if not failed.is_set():
            failed.set()
            raise OperationalError("UPDATE", None, Exception("the server has gone"))
        update_running(*arguments, **columns)

    monkeypatch.setattr(reporting, "update_running", failing_once)
    with reporting_progress(context, job):
        begin_stage("scoring")
        eventually(lambda: shown(context, job) == ("scoring", None))
    assert failed.is_set()


@pytest.mark.parametrize(
    "change", [{"status": Status.CANCELLED}, {"status": Status.QUEUED}, {"worker": "another"}]
)
def test_a_job_that_has_ended_or_moved_on_takes_no_late_report(new_service, job, change):
    update_running(new_service.context, job, **change)
    update_running(new_service.context, job, stage="scoring", progress=0.5)
    assert shown(new_service.context, job) == (None, None)
