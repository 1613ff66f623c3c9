from datetime import timedelta

import psutil
import pytest

from sinktrace.app.audit.verify import verify
from sinktrace.app.kit.audit import view_log
from sinktrace.app.kit.audit.view_log import WINDOW, ViewLog
from sinktrace.app.kit.audit.views import Viewing
from sinktrace.app.kit.database import now, take_turns
from tests.app.audit.test_search import found
from tests.app.harness import eventually

START = now()
MINUTE = timedelta(minutes=1)


def view(actor, subject="a", after=timedelta(0)):
    return Viewing(actor, "account.view", subject, {"path": f"/{after}"}, at=START + after)


def write(log, *views):
    log.add(views)
    eventually(lambda: log.catch_up() == 0)


def logged(service, actor):
    return [(entry.subject, entry.at - START) for entry in found(service, actor=actor)]


def test_an_entry_stands_for_its_window_in_every_process(idle_service):
    one, other = (ViewLog(idle_service.context.database) for _ in range(2))
    odd, nearly = "\0\x1b\n" + "".join(map(str, range(3000))), WINDOW - MINUTE
    write(one, view("una"), view("una", after=MINUTE), view("una", odd), view("uwe"))
    write(other, view("una", after=nearly), view("una", odd, nearly))
    # The window runs from the entry, and not from when this process first saw the view.
    write(other, view("una", after=WINDOW))
    write(one, view("una", after=WINDOW + MINUTE))
    assert logged(idle_service, "una") == [("a", 0 * MINUTE), (odd, 0 * MINUTE), ("a", WINDOW)]
    assert logged(idle_service, "uwe") == [("a", 0 * MINUTE)]
    assert len(found(idle_service, account=odd)) == 1


def test_memory_is_bounded_and_forgetting_doubles_nothing(idle_service, monkeypatch):
    monkeypatch.setattr(view_log, "MOST_REMEMBERED", 5)
    log = ViewLog(idle_service.context.database)
    write(log, *(view("vera", str(number % 90)) for number in range(450)))
    assert len(log._recent) == 5
    assert [subject for subject, _ in logged(idle_service, "vera")] == list(map(str, range(90)))


def rename_table(service, old, new):
    with service.context.database.write() as session:
        session.connection().exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")


def test_views_past_the_bound_are_counted_by_reader(new_service, monkeypatch, caplog):
    monkeypatch.setattr(view_log, "MOST_WAITING_BYTES", 2500)
    log = ViewLog(new_service.context.database)
    rename_table(new_service, "audit_terms", "away")
    caplog.clear()
    log.add(view("wim", f"private-{number}", number * MINUTE) for number in range(5))
    assert (log.catch_up(), log.lost) == (2, 3)
    log.close()
    said = [(record.getMessage(), getattr(record, "views", None)) for record in caplog.records]
    assert said == [
        ("Too many views wait for the audit log, so new ones are only counted", None),
        ("Views wait to be written to the audit log", None),
        ("Stopping with views that are not in the audit log", 5),
    ]
    rename_table(new_service, "away", "audit_terms")
    write(log)
    log.close()
    entries = [("private-0", 0 * MINUTE), ("private-1", MINUTE), ("log", 2 * MINUTE)]
    assert logged(new_service, "wim") == entries
    [gap] = found(new_service, action="audit.gap")
    assert gap.details == {"views": 3, "until": (START + 4 * MINUTE).isoformat()}
    with new_service.context.database.read() as session:
        assert verify(session).intact


def test_an_orderly_stop_writes_what_waits(new_service):
    client = new_service.start("--no-worker").client("analyst")
    client.get("/v1/ledgers")
    with new_service.context.database.write() as session:
        take_turns(session.connection(), "audit")
        for name in ("alerts", "cases"):
            client.get(f"/v1/{name}").raise_for_status()
        new_service.process.terminate()
        with pytest.raises(psutil.TimeoutExpired):
            new_service.process.wait(1.5)
    assert new_service.process.wait(60) == 0
    assert [entry.subject for entry in found(new_service, views="only")] == ["alerts", "cases"]
