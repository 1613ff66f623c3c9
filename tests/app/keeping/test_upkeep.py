"""A ledger through `prune`, `backup` and `restore`."""

from contextlib import closing

import pandas as pd
import pytest
from sqlalchemy import select

from sinktrace.app.batches.deletion import delete_batch
from sinktrace.app.keeping import thinning
from sinktrace.app.keeping.history import BusyLedger, PrunedUpload, prune_history
from sinktrace.app.keeping.tables import Thinning
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.ledgers.coverage import covered_days
from sinktrace.app.ledgers.service import find_ledger, withdraw_upload
from sinktrace.app.ledgers.tables import LedgerUpload
from sinktrace.app.operations import backup
from sinktrace.app.operations.restore import restore
from sinktrace.app.registry.tables import StoredBundle
from tests.app.harness import Service
from tests.app.keeping.conftest import detailed, ended, post
from tests.app.ledgers.books import Books
from tests.app.ledgers.feed import days, new_ledger, request, scores_of
from tests.app.operations.test_endpoints import metrics
from tests.app.reviewing import command


def held(service, name):
    with service.context.database.read() as session:
        return {day.day: day.transfers for day in covered_days(session, find_ledger(session, name))}


def test_prune_drops_only_history_that_nothing_needs(feed):
    service, client = feed.service, feed.service.admin
    context, own = service.context, type(feed)(service=service, ledger=new_ledger(service))
    early, wrong, bulk = post(own, 1, 31), post(own, 32, 32), post(own, 31, 37)
    withdraw_upload(context, "test", own.ledger, 2, "A mistake.")
    decided = post(own, 38, 38)
    client.decide(client.alerts(decided)[0])
    before = held(service, own.ledger)
    start = f"{pd.Timestamp(service.row_of(decided).look_back['after'], unit='s'):%F}"
    too_old = len(days(1, int(start[-2:]) - 1))

    def pruned(days=0, **how):
        return [each for each in prune_history(context, days, **how) if each.ledger == own.ledger]

    assert pruned() == []
    gone = [service.row_of(each).id for each in (early, wrong, bulk)]
    foreseen = pruned(dry_run=True, deleted=gone)
    for each in gone:
        delete_batch(context, "test", each, despite_decisions=True)
    assert pruned(days=38) == []
    dry = command(service, "prune", "--older-than", 1, "--history-older-than", 0, "--dry-run")
    assert f"ledger:{own.ledger}/1  drop {too_old} transfers, from before" in dry.stdout
    files = set(context.storage.list_keys("ledgers"))
    assert pruned() == foreseen
    assert foreseen == [
        PrunedUpload(own.ledger, 1, too_old, start),
        PrunedUpload(own.ledger, 2, len(days(32, 32)), None),
    ]
    assert pruned() == []
    assert len(files - set(context.storage.list_keys("ledgers"))) >= 2
    assert held(service, own.ledger) == {day: n for day, n in before.items() if day >= start}
    assert client.get(f"/v1/ledgers/{own.ledger}").json()["pruned_before"] == start
    uploads = client.get(f"/v1/ledgers/{own.ledger}/uploads").json()["items"]
    assert [each["pruned"] for each in uploads] == [None, None, "wholly", "partly"]
    assert ended(client, f"{decided}/replay")["result"]["matches"]

    old = client.finish(client.submit(**request(own.ledger, detailed(days(2, 3)))))
    assert "pruned" in old["error"]
    again = client.score(**request(own.ledger, detailed(days(1, 39))))
    with context.database.read() as session:
        report = session.get_one(LedgerUpload, service.row_of(again).id).report
    assert (report["added"], report["before_pruned"]) == (len(days(39, 39)), too_old)
    scores = scores_of(client, again)
    assert scores["id"][scores["eligible"]].str.fullmatch(r"o\d+").all() and scores["eligible"][0]
    last = pd.to_datetime(days(39, 39)["time"], utc=True).max().timestamp()
    assert metrics(service)["ledger_last_transfer_timestamp_seconds", own.ledger] == last


@pytest.mark.sqlite_only
def test_prune_leaves_no_example_of_what_it_drops(tmp_path):
    with closing(Service(tmp_path)) as service:
        books = Books(service.context)
        for first, last in ((1, 3), (2, 4), (8, 9), (9, 10)):
            books.add(pd.DataFrame({"source": "a", "target": "b", "time": range(first, last + 1)}))

        def examples():
            with service.context.database.read() as session:
                reports = session.scalars(select(LedgerUpload.report).order_by(LedgerUpload.number))
                return [len(each["held_by_details_examples"]) for each in reports]

        assert examples() == [0, 2, 0, 1]
        list(prune_history(service.context, 4))
        assert examples() == [0, 0, 0, 1]


def test_prune_keeps_the_look_back_of_a_model_in_steps_for_bare_numbers(tmp_path, bundle_dir):
    with closing(Service(tmp_path)) as service:
        version = service.make_live(bundle_dir)
        with service.context.database.write() as session:
            model = session.get_one(StoredBundle, version)
            inputs = model.manifest["inputs"] | {"time_unit": "steps", "span": 5, "time_step": 1}
            model.manifest = model.manifest | {"inputs": inputs}
        books = Books(service.context)
        books.add(pd.DataFrame({"source": "a", "target": "b", "time": range(1, 10)}))
        assert list(prune_history(service.context, 0)) == [PrunedUpload(books.name, 1, 3, "4")]


@pytest.mark.slow
def test_a_backup_during_thinning_and_adding_restores_to_a_ledger_that_goes_on(
    feed, tmp_path, monkeypatch
):
    service, client = feed.service, feed.service.admin
    own = type(feed)(service=service, ledger=new_ledger(service))
    first = post(own, 1, 31)
    copy_files = backup._copy_files
    with service.paused():
        waiting = [client.submit(**request(own.ledger, detailed(days(n, n)))) for n in (32, 33)]
        assert BusyLedger(own.ledger) in prune_history(service.context, 0, dry_run=True)

        def thin_then_copy(*given):
            thinning.THIN_BATCH.work(service.context, Thinning(batch_id=service.row_of(first).id))
            return copy_files(*given)

        monkeypatch.setattr(backup, "_copy_files", thin_then_copy)
        backup.back_up(service.context, tmp_path / "backup")

    # On SQLite and files, whichever backend it came from.
    with closing(Service(tmp_path, database_url="")) as there:
        restore(there.context, tmp_path / "backup")
        admin = there.start().admin
        assert admin.state(first)["thinned_at"]
        assert ended(admin, f"{first}/replay")["result"]["matches"]
        for batch in waiting:
            assert admin.finish(batch)["error"] is client.finish(batch)["error"] is None
            pd.testing.assert_frame_equal(scores_of(admin, batch), scores_of(client, batch))
        assert held(there, own.ledger) == held(service, own.ledger)

        with there.context.database.read() as session:
            upload = session.scalar(select(LedgerUpload).filter_by(id=there.row_of(first).id))
        part = there.stored(f"ledgers/{upload.ledger_id}/{upload.part}")
        monkeypatch.undo()
        part.write_bytes(b"other")
        with pytest.raises(ConflictError, match=f"{upload.part} has changed"):
            backup.back_up(there.context, tmp_path / "second")
        part.unlink()
        with pytest.raises(ConflictError, match=f"lacks ledgers/.*{upload.part}"):
            backup.back_up(there.context, tmp_path / "second")
