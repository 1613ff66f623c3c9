import shutil
from contextlib import closing

import pytest
from sqlalchemy import delete, func, insert, inspect, select, text

from sinktrace.app.alerts.tables import Alert
from sinktrace.app.batches.deletion import delete_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.finding import find_case, find_successor
from sinktrace.app.cases.review.history import history_of
from sinktrace.app.cases.review.regrouping import merge, split
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.audit.index import index_agrees
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.tables import LooseFolder
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.roles import Caller, Role
from sinktrace.app.migrations.schema import METADATA
from sinktrace.app.operations import snapshot, table_copy
from sinktrace.app.operations.backup import DATABASE, MANIFEST, STORAGE, back_up
from sinktrace.app.operations.restore import restore
from sinktrace.app.operations.snapshot import sqlite_file
from sinktrace.app.operations.table_copy import KEPT_TABLES, is_empty
from sinktrace.models.errors import InputError
from tests.app.harness import Service, run
from tests.fixtures.homes import assert_holds, served


def contents(service):
    with service.context.database.read() as session:
        rows = {
            t.name: session.execute(select(t).order_by(*t.primary_key)).all() for t in KEPT_TABLES
        }
    keys = service.context.storage.list_keys()
    return rows, {key: service.stored(key).read_bytes() for key in keys}


@pytest.mark.slow
def test_a_restored_backup_serves_the_same_and_carries_on(used_service, backend, tmp_path):
    recorded, backup = used_service.recorded, tmp_path / "new" / "backup"
    made = run(used_service.home, "backup", backup)
    assert (made.returncode, made.stderr) == (0, "")
    assert backup.stat().st_mode & 0o077 == 0
    with closing(Service(tmp_path / "new")) as service:
        restored = run(service.home, "restore", backup)
        assert restored.stdout.split()[-1] == made.stdout.split()[-1], restored.stderr
        assert contents(service) == contents(used_service)

        admin = service.start().admin
        assert_holds(served(admin, recorded["answers"]), recorded["answers"])
        assert admin.finish(recorded["queued"])["status"] == "done"
        waiting = next(a for a in admin.alerts(recorded["done"]) if a["status"] == "open")
        assert admin.decide(waiting)["status"] == "false_positive"
        verified = run(service.home, "audit", "verify", "--head", recorded["audit_head"])
        assert verified.returncode == 0, verified.stderr


def test_a_backup_moves_to_postgresql_and_back_unchanged(used_service, on_servers, tmp_path):
    back_up(used_service.context, tmp_path / "first")
    with (
        closing(Service(tmp_path / "there", **on_servers())) as there,
        closing(Service(tmp_path / "back", database_url="")) as back,
    ):
        restore(there.context, tmp_path / "first")
        assert contents(there) == contents(used_service)
        back_up(there.context, tmp_path / "second")
        restore(back.context, tmp_path / "second")
        assert contents(back) == contents(there)


def test_a_restored_case_has_its_alerts_history_and_revision(used_service, backend, tmp_path):
    def read(service):
        with service.context.database.read() as session:
            found = find_case(session, number)
            return found.revision, history_of(session, found)

    sam = Caller("sam", "sam", Role.SUPERVISOR)
    with used_service.context.database.write() as session:
        number, other = session.scalars(select(Alert.case_id).filter_by(status="open").limit(2))
        merge(session, sam, number, other, find_case(session, number).revision, "One scheme.")
    back_up(used_service.context, tmp_path / "copy")
    with closing(Service(tmp_path / "new")) as new:
        restore(new.context, tmp_path / "copy")
        assert read(new) == read(used_service)
        assert (read(new)[1][-1].kind, read(new)[1][-1].text) == ("merge", "One scheme.")
        with new.context.database.write() as session:
            found, last = find_successor(session, other), session.scalar(select(func.max(Case.id)))
            assert (found.row.id, len(found.alerts)) == (number, 2)
            assert split(session, sam, number, [other], found.revision) == last + 1


def test_a_deleted_alerts_number_is_not_given_out_after_a_restore(
    used_service, on_servers, tmp_path
):
    def next_number(service):
        with service.context.database.write() as session:
            values = session.execute(select(Alert.__table__).limit(1)).one()._asdict()
            del values["id"]
            made = insert(Alert).values(values | {"open_key": None}).returning(Alert.id)
            number = session.scalar(made)
            session.execute(delete(Alert).filter_by(id=number))
        return number

    service, first = used_service, next_number(used_service)
    with (
        closing(Service(tmp_path / "there", **on_servers())) as there,
        closing(Service(tmp_path / "back", database_url="")) as back,
    ):
        for number, restored in enumerate((there, back), first + 1):
            back_up(service.context, tmp_path / str(number))
            restore((service := restored).context, tmp_path / str(number))
            assert next_number(restored) == number


def test_a_backup_holds_nothing_of_running_processes(used_service, tmp_path):
    JobQueue(used_service.context.database)
    with used_service.context.database.write() as session:
        session.add(LooseFolder(key="batches/half-stored", process="a-running-process"))
    back_up(used_service.context, tmp_path / "saved")
    assert {each.name for each in (tmp_path / "saved").iterdir()} == {MANIFEST, DATABASE, STORAGE}
    assert b"a-running-process" not in (tmp_path / "saved" / DATABASE).read_bytes()
    with sqlite_file(tmp_path / "saved" / DATABASE) as saved, saved.read() as session:
        assert set(inspect(saved.engine).get_table_names()) == {*METADATA.tables, "alembic_version"}
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"


def test_a_backup_is_of_one_moment_while_others_write(
    used_service, on_servers, tmp_path, monkeypatch
):
    def write(_):
        with there.context.database.write() as session:
            record(session, COMMAND_LINE, "service.backup", "meanwhile")

    back_up(used_service.context, tmp_path / "first")
    monkeypatch.setattr(snapshot, "_STEPS_BETWEEN_LOOKS", 100)
    with closing(Service(tmp_path / "there", **on_servers())) as on_postgresql:
        restore(on_postgresql.context, tmp_path / "first")
        for there, module in ((used_service, snapshot), (on_postgresql, table_copy)):
            folder = tmp_path / module.__name__
            monkeypatch.setattr(module, "reach", write)
            head = back_up(there.context, folder).audit_head
            with sqlite_file(folder / DATABASE) as saved, saved.read() as session:
                last = session.scalars(select(AuditEntry).order_by(AuditEntry.number)).all()[-1]
                assert f"{last.number}:{last.hash}" == head
                assert index_agrees(session.connection())
            with there.context.database.read() as session:
                assert session.scalar(select(func.max(AuditEntry.number))) > last.number


def test_a_restore_keeps_every_index_and_trigger(used_service, tmp_path):
    def schema(service):
        with service.context.database.read() as session:
            rows = session.execute(text("SELECT tbl_name, sql FROM sqlite_master"))
            assert len(session.execute(text("PRAGMA database_list")).all()) == 1
            return {tuple(row) for row in rows if row.tbl_name in METADATA.tables}

    back_up(used_service.context, tmp_path / "saved")
    with closing(Service(tmp_path / "new", database_url="")) as new:
        before = schema(new)
        restore(new.context, tmp_path / "saved")
        assert schema(new) == before


def test_a_batch_deleted_meanwhile_is_left_out_whole(used_service, tmp_path, monkeypatch):
    context, gone = used_service.context, used_service.recorded["queued"].rpartition("/")[2]
    list_keys = context.storage.list_keys

    def delete_first():
        monkeypatch.undo()
        delete_batch(context, COMMAND_LINE, gone)
        return list_keys()

    monkeypatch.setattr(context.storage, "list_keys", delete_first)
    manifest = back_up(context, tmp_path / "saved")
    assert manifest.batches == 2
    assert not [name for name in manifest.files if gone in name]


def test_a_backup_that_would_be_worthless_is_refused(used_service, tmp_path):
    with pytest.raises(ConflictError, match="not an empty folder"):
        back_up(used_service.context, tmp_path / "bundle")
    shutil.rmtree(used_service.folder_of(used_service.recorded["done"]) / "result")
    with pytest.raises(ConflictError, match="storage lacks batches/"):
        back_up(used_service.context, tmp_path / "saved")
    with (
        closing(Service(tmp_path / "mistyped", database_url="")) as empty,
        pytest.raises(ConflictError, match="holds nothing"),
    ):
        back_up(empty.context, tmp_path / "saved")
    assert not list(tmp_path.glob("saved*"))


def test_a_restore_overwrites_nothing(used_service, tmp_path):
    with pytest.raises(ConflictError, match="already holds data"):
        restore(used_service.context, tmp_path / "backup")
    with used_service.context.database.read() as session:
        assert session.scalar(select(func.count(Batch.id))) == 3


@pytest.mark.parametrize(
    ("pattern", "damage", "cause"),
    [
        ("**/scores.parquet", lambda file: file.write_bytes(b"x"), "scores.parquet has changed"),
        ("**/edges", lambda file: file.unlink(), "edges is missing"),
        ("database.sqlite", lambda file: file.write_bytes(b""), "database.sqlite has changed"),
        ("backup.json", lambda file: file.write_text("{"), "not a backup"),
    ],
)
def test_a_damaged_backup_restores_nothing(used_service, tmp_path, pattern, damage, cause):
    damage(next((tmp_path / "backup").glob(pattern)))
    with closing(Service(tmp_path / "new", database_url="")) as service:
        with pytest.raises(InputError, match=cause):
            restore(service.context, tmp_path / "backup")
        with service.context.database.read() as session:
            assert is_empty(session.connection())
        assert not service.context.storage.list_keys()
