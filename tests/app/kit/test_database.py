import pytest
from sqlalchemy import select

from sinktrace.app.audit.entries import list_entries
from sinktrace.app.audit.search import EntryFilter
from sinktrace.app.audit.verify import verify
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.database import Database, now
from sinktrace.app.kit.jobs.tables import Heartbeat

TEXTS = ["a\0b", "a\x1b0b", "a\x1b1b", "a\x1b\0b", r"a\0b", "ab"]


@pytest.fixture
def database(new_service):
    return new_service.context.database


def test_any_text_is_stored_and_found_as_it_is(database):
    with database.write() as session:
        session.add_all(Heartbeat(id=text, seen_at=now()) for text in TEXTS)
    with database.read() as session:
        for text in TEXTS:
            assert session.scalars(select(Heartbeat.id).filter_by(id=text)).all() == [text]
        assert session.get(Heartbeat, "a\ud800") is None


def test_the_audit_log_keeps_any_text_and_its_chain(database):
    with database.write() as session:
        for text in TEXTS:
            record(session, text, "test.text", text, {"text": text})
    with database.read() as session:
        assert verify(session, "").intact
        for text in TEXTS:
            _, [entry] = list_entries(session, EntryFilter(subject=text), 0, 10)
            assert (entry.actor, entry.subject, entry.details) == (text, text, {"text": text})


def test_a_bulk_write_gives_its_memory_back_even_if_it_fails(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/any.db")

    def settings(session):
        pragmas = ("PRAGMA cache_size", "PRAGMA temp_store")
        return [session.connection().exec_driver_sql(each).scalar() for each in pragmas]

    with database.read() as session:
        usual = settings(session)
    with pytest.raises(KeyError), database.write(in_bulk=True) as session:
        lent = settings(session)
        raise KeyError
    with database.read() as session:
        assert settings(session) == usual != lent
    assert database.engine.pool.checkedin() == 1
    database.engine.dispose()
