"""Each release's archive in tests/fixtures must open whole, and each migration must keep data."""

from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory
from markupsafe import escape

from sinktrace.app.access.credentials import password_matches
from sinktrace.app.access.people import person_named
from sinktrace.app.audit.verify import verify
from sinktrace.app.cases.finding import find_case
from sinktrace.app.cases.scheme.reading import scheme_of
from sinktrace.app.kit.database import Database, node_key
from sinktrace.app.migrations.upgrade import alembic_config, upgrade
from sinktrace.app.operations.restore import restore
from sinktrace.app.operations.snapshot import sqlite_file
from sinktrace.app.operations.table_copy import KEPT_TABLES
from sinktrace.app.registry.lineage import load_history
from sinktrace.app.registry.service import add_bundle, find_bundle
from tests.app.cases.filing.steps import download
from tests.app.harness import Service, Worker
from tests.app.webhooks.receiver import Receiver
from tests.fixtures.homes import ARCHIVES, READ_OTHERWISE, assert_holds, served, unpack

REVISIONS = [s.revision for s in ScriptDirectory.from_config(alembic_config(None)).walk_revisions()]
each_release = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)


def scores(text):
    return {row.split(",")[1]: float(row.split(",")[2]) for row in text.splitlines()[1:]}


def test_a_home_of_0_1_0_serves_the_same_finishes_its_work_and_replays(tmp_path):
    recorded = unpack(ARCHIVES[0], tmp_path)
    with closing(Service(tmp_path)) as service:
        client = service.start().client(None)
        client.headers["Authorization"] = recorded["key"]
        assert_holds(served(client, recorded["answers"]), recorded["answers"])
        assert client.finish(recorded["queued"])["status"] == "done"
        then = scores(recorded["answers"][f"{recorded['done']}/scores"])
        assert scores(client.get(f"{recorded['queued']}/scores").text) == pytest.approx(
            then, abs=1e-4
        )

        # The queued batch is the decided file again.
        assert client.state(recorded["queued"])["identical_to"] in recorded["done"]
        decided = {a["id"]: a["number"] for a in client.alerts(recorded["done"]) if a["closed_at"]}
        again = [a for a in client.alerts(recorded["queued"]) if a["id"] in decided]
        # The one that was confirmed is now on a list, and the other dealt with it.
        [seen], [hit] = ([a for a in again if bool(a["list_hit"]) is has] for has in (False, True))
        assert (seen["already_decided"], seen["number"]) == (True, decided[seen["id"]])
        assert (seen["status"], hit["status"]) == ("confirmed", "open")

        alert = service.admin.alerts(recorded["done"])[0]
        assert alert["summary"] is None and all(each["summary"] for each in again)
        found = service.admin.get("/v1/alerts", params={"q": alert["id"].swapcase()}).json()
        assert {each["id"] for each in found["items"]} == {alert["id"]}

        whole = {"id": alert["id"], "format": "csv"}
        file = service.admin.get(f"{recorded['done']}/transfers", params=whole).text.splitlines()
        assert file[0] == "direction,source,target,amount,asset,time" and alert["id"] in file[1]
        page = service.admin.get(f"/alerts/{alert['number']}").raise_for_status().text
        assert 'class="transfers"' in page and 'class="details"' not in page
        assert alert["role"] is None and "<dt>Role</dt>" in page and "training it held m" in page

        replay = f"{recorded['done']}/replay"
        service.admin.post(replay).raise_for_status()
        assert service.admin.finish(replay)["result"]["differences"] == []

        name, password = recorded["person"]
        with service.context.database.read() as session:
            assert verify(session, recorded["audit_head"]).intact
            assert password_matches(person_named(session, name).password_hash, password)
            history = find_bundle(session, recorded["model"]).history
        assert len(load_history(service.context, history).graph.ids) > 600


def test_a_home_of_0_2_0_serves_the_same_and_its_ledger_and_webhook_go_on(tmp_path):
    recorded = unpack(ARCHIVES[1], tmp_path)
    with closing(Service(tmp_path, **recorded["settings"])) as service, Receiver() as receiver:
        client = service.start("--no-worker").client(None)
        client.headers["Authorization"] = recorded["key"]
        assert_holds(served(client, recorded["answers"]), recorded["answers"])
        assert (
            download(client, recorded["filed"].rpartition("/")[2]).text.strip()
            == recorded["narrative"]
        )

        keys = {each["id"]: each for each in client.get("/v1/keys").json()["items"]}
        assert_holds(keys[recorded["expiring_key"]["id"]], recorded["expiring_key"])

        webhook = recorded["webhook"]
        client.put(webhook["path"], json={"url": receiver.url}).raise_for_status()
        waiting = client.post(f"{webhook['path']}/resume").json()["waiting"]
        told = recorded["answers"]["/v1/events?limit=10000"]["items"][-waiting:]
        calls = {call.id: call.verified(webhook["secret"]) for call in receiver.wait_for(waiting)}
        assert calls == {each.pop("id"): each for each in told}

        with closing(Worker(service)):
            thinned, *_, whole = recorded["days"]
            assert client.state(thinned)["thinned_at"] and not client.state(whole)["thinned_at"]
            for batch in (recorded["queued"], recorded["queued_day"]):
                assert client.finish(batch)["status"] == "done"
            for batch in (recorded["done"], thinned, whole):
                client.post(f"{batch}/replay").raise_for_status()
                assert client.finish(f"{batch}/replay")["result"]["differences"] == []
        name, password = recorded["person"]
        with service.context.database.read() as session:
            assert verify(session, recorded["audit_head"]).intact
            assert password_matches(person_named(session, name).password_hash, password)


def test_a_backup_of_0_2_0_serves_the_same_from_postgresql_and_s3(on_servers, tmp_path):
    recorded = unpack(ARCHIVES[1], tmp_path)
    with closing(Service(tmp_path / "new", **on_servers(), **recorded["settings"])) as service:
        restore(service.context, tmp_path / "backup")
        client = service.start("--no-worker").client(None)
        client.headers["Authorization"] = recorded["key"]
        assert_holds(served(client, recorded["answers"]), recorded["answers"])


def test_each_alert_of_the_first_release_is_a_case_of_one_that_can_be_filed(tmp_path):
    recorded = unpack(ARCHIVES[0], tmp_path)
    with closing(Service(tmp_path)) as service:
        # The queued batch would bring the cases further alerts.
        client = service.start("--no-worker").admin
        alerts = client.alerts(recorded["done"])
        for alert in alerts:
            url = f"/cases/{alert['number']}"
            case = client.get(f"/v1{url}").json()
            assert alert["case"] == alert["number"]
            assert case["status"] == ("closed" if alert["closed_at"] else alert["status"])
            assert case["assignee"] == alert["assignee"]
            own = client.get(f"/v1/alerts/{alert['number']}").json()["history"]
            assert [each["text"] for each in case["history"]] == [each["text"] for each in own]
            assert alert["id"] in client.get(url).raise_for_status().text
            assert "No transfer is cited" in client.get(f"{url}/narrative").text

            file = download(client, alert["number"])
            assert f"This case concerns 1 account: '{alert['id']}'." in file.text
            assert "An earlier release of the system raised 1 alert" in file.text
            assert (file.rows, file.json["alerts"][0]["history"]) == ([], own)
            assert all(escape(each["text"]) in file.page for each in own)

        [url] = (f"/v1/cases/{each['case']}" for each in alerts if each["status"] == "confirmed")
        assert "Forwards 100% of what it receives" in client.get(f"{url}/narrative").json()["draft"]
        report = {"reference": "SAR 1", "reported_on": alerts[0]["opened_at"][:10]}
        report["revision"] = client.get(url).json()["revision"]
        filing = client.post(f"{url}/report", json=report).raise_for_status().json()["filing"]
        assert (filing["report_reference"], filing["disposition"]) == ("SAR 1", None)


@each_release
def test_an_earlier_bundle_and_backup_are_taken(archive, tmp_path):
    recorded = unpack(archive, tmp_path)
    with closing(Service(tmp_path / "new")) as service:
        assert restore(service.context, tmp_path / "backup").audit_head == recorded["audit_head"]
        assert add_bundle(service.context, tmp_path / "bundle") == recorded["model"]
        with service.context.database.read() as session:
            assert scheme_of(session, find_case(session, 1)).parties[0].alert == 1


def test_a_restore_turns_no_null_into_json():
    columns = (column for table in KEPT_TABLES for column in table.columns if column.nullable)
    assert [
        str(c) for c in columns if isinstance(c.type, sa.JSON) and not c.type.none_as_null
    ] == []


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("revision", REVISIONS)
def test_rows_of_each_revision_survive_the_later_ones(request, tmp_path, kind, revision):
    # The rows of 0.2.0 need its own revision, as earlier ones have stricter columns.
    unpack(ARCHIVES[revision >= "0025"], tmp_path)
    database = empty_database(request, tmp_path, kind)
    with database.writer.begin() as old, sqlite_file(tmp_path / "home/sinktrace.db") as full:
        command.upgrade(alembic_config(old), revision)
        queries = fill(old, full)
        before = [old.execute(query).all() for query in queries]
    assert sum(map(len, before)) > 5

    upgrade(database)
    with database.engine.begin() as new:
        assert [new.execute(query).all() for query in queries] == before
        command.check(alembic_config(new))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_alerts_left_on_a_deleted_batch_fall_back(request, tmp_path, kind):
    unpack(ARCHIVES[0], tmp_path)
    database = empty_database(request, tmp_path, kind)
    columns = "id, batch_id, rank, score, archetype, origin"
    with database.writer.begin() as old, sqlite_file(tmp_path / "home/sinktrace.db") as full:
        command.upgrade(alembic_config(old), "0005")
        fill(old, full)
        before = old.exec_driver_sql(f"SELECT {columns} FROM alerts ORDER BY id").all()
        # As 0.1.0 left them: led by a batch that is gone. The last has no other evidence.
        for statement in (
            "INSERT INTO flags SELECT 'gone', rank + 9, 0, 'other', 'queue', alert_id, "
            "'2099-01-01', node FROM flags",
            "UPDATE alerts SET batch_id = 'gone', rank = rank + 9, score = 0, archetype = 'other'",
            f"DELETE FROM flags WHERE alert_id = {before[-1].id} AND batch_id <> 'gone'",
        ):
            old.exec_driver_sql(statement)
    upgrade(database)
    with database.engine.begin() as new:
        *mended, bare = new.exec_driver_sql(f"SELECT {columns} FROM alerts ORDER BY id")
        own = "SELECT a.id, a.assignee, a.closed_at, c.id, c.assignee, c.closed_at FROM alerts a"
        cases = new.exec_driver_sql(f"{own} JOIN cases c ON c.id = a.case_id").all()
        added = "INSERT INTO cases (opened_at) VALUES ('2099-01-01') RETURNING id"
        assert new.scalar(sa.text(added)) > bare.id
    assert len(cases) == len(before) and all(row[:3] == row[3:] for row in cases)
    assert len(mended) > 3 and mended == before[:-1] and bare.batch_id == "gone"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_flags_of_an_earlier_sample_are_marked(request, tmp_path, kind):
    unpack(ARCHIVES[0], tmp_path)
    database = empty_database(request, tmp_path, kind)
    with database.writer.begin() as old, sqlite_file(tmp_path / "home/sinktrace.db") as full:
        command.upgrade(alembic_config(old), "0005")
        fill(old, full)
        old.exec_driver_sql(
            "INSERT INTO samples SELECT batch_id, 1, '[4, 2]', 'ada', flagged_at FROM flags LIMIT 1"
        )
    upgrade(database)
    with database.engine.begin() as new:
        assert sorted(new.scalars(sa.text("SELECT rank FROM flags WHERE sampled"))) == [2, 4]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_two_spellings_of_an_id_keep_their_alerts_and_share_a_clearance(request, tmp_path, kind):
    unpack(READ_OTHERWISE, tmp_path)
    database = empty_database(request, tmp_path, kind)
    with database.writer.begin() as old, sqlite_file(tmp_path / "home/sinktrace.db") as full:
        command.upgrade(alembic_config(old), "0005")
        fill(old, full)
        spaced = old.scalar(sa.text("SELECT node_id FROM clearances"))
        plain = spaced.replace("\u00a0", " ")
        # Opening the file has upgraded it, so the keys are put back as 0.1.0 had them.
        for statement in (
            "UPDATE clearances SET node_key = 'old'",
            "UPDATE alerts SET node_key = 'old', open_key = 'old' WHERE node_id = :spaced",
            "UPDATE alerts SET node_id = :plain, node_key = :key, open_key = :key WHERE id = 1",
        ):
            old.execute(
                sa.text(statement), {"spaced": spaced, "plain": plain, "key": node_key(plain)}
            )
    upgrade(database)
    with database.engine.begin() as new:
        cleared = "SELECT node_key, open_key FROM alerts WHERE cleared_until IS NOT NULL"
        keys, open_keys = zip(*new.execute(sa.text(cleared)), strict=True)
    assert keys == (node_key(plain),) * 2 and all(open_keys)


def test_a_deleted_alerts_number_is_not_given_out_after_an_upgrade(request, tmp_path):
    unpack(ARCHIVES[0], tmp_path)
    database = empty_database(request, tmp_path, "sqlite")
    with database.writer.begin() as old, sqlite_file(tmp_path / "home/sinktrace.db") as full:
        command.upgrade(alembic_config(old), "0005")
        fill(old, full)
        old.exec_driver_sql("UPDATE sqlite_sequence SET seq = 900 WHERE name = 'alerts'")
    upgrade(database)
    columns = "node_id, node_key, status, version, opened_at, due_at, origin"
    with database.engine.begin() as new:
        added = f"INSERT INTO alerts ({columns}) SELECT {columns} FROM alerts LIMIT 1 RETURNING id"
        assert new.scalar(sa.text(added)) == 901


def empty_database(request, folder, kind):
    database = Database(
        f"sqlite:///{folder}/old.db"
        if kind == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )
    request.addfinalizer(database.engine.dispose)
    return database


def fill(old, full):
    """Copy what the old schema has columns for, and return the queries that read it back."""
    inspector, queries = sa.inspect(old), []
    with full.read() as source:
        for table in (table for table in KEPT_TABLES if inspector.has_table(table.name)):
            names = {column["name"] for column in inspector.get_columns(table.name)}
            columns = [column for column in table.columns if column.name in names]
            queries.append(sa.select(*columns).order_by(*table.primary_key))
            then = sa.table(table.name, *(sa.column(c.name, c.type) for c in columns))
            for row in source.execute(queries[-1]).mappings():
                old.execute(then.insert().values(**row))
    return queries
