"""A batch that is large enough to keep its workings: two banks, so it has two shards."""

from contextlib import closing

import pandas as pd
import pytest
from sqlalchemy import select, update

from sinktrace.app.batches.files.workings import KEPT_FOR, SMALLEST_BATCH, find_workings
from sinktrace.app.kit.database import now
from sinktrace.app.kit.files.tables import LooseFolder
from sinktrace.app.kit.jobs.tables import Heartbeat
from sinktrace.app.operations.backup import back_up
from sinktrace.models.bundle import load_bundle
from sinktrace.training.data.simulate import simulate
from sinktrace.training.pipeline import explain_files
from tests.app.explanations.test_endpoints import explained
from tests.app.harness import Service, Worker, eventually
from tests.app.ledgers.feed import new_ledger, request, scores_of


@pytest.fixture(scope="module")
def edges():
    banks = [simulate(accounts=2000, seed=seed).edges.to_pandas() for seed in range(2)]
    for name, bank in zip("ab", banks, strict=True):
        bank[["source", "target"]] = name + bank[["source", "target"]]
    both = pd.concat(banks, ignore_index=True)[["source", "target", "amount", "time"]]
    assert len(both) > SMALLEST_BATCH
    return both


@pytest.fixture(scope="module")
def own(backend, tmp_path_factory, bundle_dir, edges):
    folder, settings = tmp_path_factory.mktemp("workings"), {"whole_batches": 1}
    with closing(Service(folder, shard_size=len(edges) * 2 // 3, **settings)) as service:
        service.make_live(bundle_dir)
        yield service.start()


def post(service, edges):
    return service.admin.score(files={"edges": edges.to_csv(index=False)})


def kept(service, batch):
    return service.context.storage.list_keys(f"{batch.removeprefix('/v1/')}/workings")


def check_each_bank(service, batch, bundle_dir, edges, place):
    scores = scores_of(service.admin, batch)
    ids = [scores["id"][scores["id"].str.startswith(bank)].iloc[place] for bank in "ab"]
    bundle = load_bundle(bundle_dir)
    for expected in explain_files(bundle, edges, ids=ids).to_pylist():
        answer = explained(service.admin, batch, expected["id"])
        for reason in expected["reasons"]:
            reason["weight"] = pytest.approx(reason["weight"], rel=1e-5)
        for column in ("patterns", "reasons", "neighbours"):
            assert answer[column] == expected[column]


def forget_input(service, batch):
    service.context.storage.remove_folder(f"{batch.removeprefix('/v1/')}/input")


def test_they_explain_a_node_without_the_upload_and_go_with_the_batch(own, bundle_dir, edges):
    batch = post(own, edges)
    assert own.admin.state(batch)["summary"]["shards"] == 2
    forget_input(own, batch)
    check_each_bank(own, batch, bundle_dir, edges, 300)

    first, batch_id = scores_of(own.admin, batch).iloc[0], batch.rpartition("/")[2]
    assert find_workings(own.context, batch_id, 2, first["id"], first["score"])
    assert not find_workings(own.context, batch_id, 2, first["id"], first["score"] / 2)
    own.admin.delete(batch).raise_for_status()
    assert not kept(own, batch)


def test_they_are_in_no_backup_and_expire_and_are_not_needed(own, bundle_dir, edges, tmp_path):
    batch = post(own, edges)
    assert not [name for name in back_up(own.context, tmp_path).files if "workings" in name]

    for key in kept(own, batch)[1:3]:
        (tmp_path / "cut").write_bytes(own.stored(key).read_bytes()[:1000])
        own.context.storage.move_in(tmp_path / "cut", key)
    check_each_bank(own, batch, bundle_dir, edges, 400)

    noted = LooseFolder.key.contains(batch.rpartition("/")[2])
    with own.context.database.write() as session:
        left = session.scalar(select(LooseFolder.retry_at).where(noted)) - now()
        assert 0.99 < left / KEPT_FOR < 1
        session.execute(update(LooseFolder).where(noted).values(retry_at=now()))
    eventually(lambda: not kept(own, batch))
    check_each_bank(own, batch, bundle_dir, edges, 500)


def test_a_ledgers_batch_has_them_until_it_is_thinned(own, edges):
    ledger, last = new_ledger(own), edges["time"] == edges["time"].max()
    batch = own.admin.score(**request(ledger, edges[~last]))
    assert len(kept(own, batch)) == 4
    later = own.admin.score(**request(ledger, edges[last]))
    eventually(lambda: own.row_of(batch).thinned_at and own.is_idle())
    assert (len(kept(own, batch)), len(kept(own, later))) == (0, 4)


def test_workers_that_share_a_batch_each_keep_their_shards(own, bundle_dir, edges):
    def workers():
        with own.context.database.read() as session:
            return session.scalars(select(Heartbeat.id)).all()

    with closing(Worker(own)):
        eventually(lambda: len(workers()) == 2)
        batch = post(own, edges)
        forget_input(own, batch)
        check_each_bank(own, batch, bundle_dir, edges, 300)
