"""Batches that release 0.1.0 scored, and whose uploads are now read otherwise."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from sinktrace.app.batches.files.results import SCORES, ResultFiles
from sinktrace.app.batches.scoring.reading import read_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.registry.lineage import load_history
from sinktrace.app.registry.service import find_bundle, loaded_bundle
from sinktrace.app.replay.job import replay_here
from sinktrace.app.retraining.evidence import gather
from sinktrace.ingest.report import READER_VERSION
from sinktrace.models.scoring.scores import explain
from sinktrace.training.fit.inputs import input_schema
from sinktrace.training.retraining.plan import DecidedNode
from sinktrace.training.retraining.sample import retraining_sample
from tests.app.harness import Service
from tests.app.reviewing import command
from tests.fixtures.homes import READ_OTHERWISE, unpack

pytestmark = pytest.mark.sqlite_only

TOKEN = "MintAbcDef111"


@pytest.fixture
def old(tmp_path):
    """The home, upgraded and not started."""
    recorded = unpack(READ_OTHERWISE, tmp_path)
    with closing(Service(tmp_path)) as service:
        vars(service).update(recorded)
        service.batch = lambda name: service.row_of(recorded["batches"][name])
        yield service


def test_the_stored_transfers_are_scored_and_the_result_says_why(old):
    results = {name: replay_here(old.context, "t", old.batch(name).id) for name in old.batches}

    assert {name: each.differences for name, each in results.items() if not each.matches} == {}
    assert results.pop("same").note is None
    assert {
        name: each.note.split("would now be ")[1].split(".")[0] for name, each in results.items()
    } == {
        "zone": "read with other times",
        "null": "read with other ids",
        "statement": "read with other transfers",
        "bank": "read with other ids",
        "clock": "refused",
        "spaces": "read with other ids",
        "token": "read with other assets",
        "features": "refused",
    }
    said = command(old, "replay", old.batch("zone").id).stdout
    assert results["zone"].note in said and "The replay matches" in said


def test_damage_is_still_a_difference(old):
    def differences(name):
        return " ".join(replay_here(old.context, "t", old.batch(name).id).differences)

    folders = {name: old.folder_of(url) for name, url in old.batches.items()}
    (folders["zone"] / "input/edges").write_text("source,target\na,b\n")
    assert "not the file that was uploaded" in differences("zone")
    (folders["bank"] / "result/places.parquet").unlink()
    shutil.copytree(folders["same"] / "result", folders["null"] / "result", dirs_exist_ok=True)
    assert (
        differences("bank") == differences("null") == "The stored transfers are missing or damaged."
    )
    with old.context.database.write() as session:
        batch = session.get(Batch, old.batch("statement").id)
        batch.read_report = batch.read_report | {"reader_version": READER_VERSION}
    assert "The score differs" in differences("statement")


def test_explanations_and_retraining_take_the_graph_that_was_scored(old):
    context, batch = old.context, old.batch("features")
    results, bundle = ResultFiles(context, batch.id), loaded_bundle(context, old.models["token"])
    live = bundle.manifest
    stored = [results.node(each) for each in ("NULL", "alone")]
    explained = explain(bundle, read_batch(context, batch, live).graph, ["NULL", "alone"])
    assert explained["score"].to_pylist() == pytest.approx([n["score"] for n in stored], abs=1e-6)

    risks = {"NULL": 15, "alone": 14, "A\u00a0B": 0, "A B": 13}
    decisions = [DecidedNode(each, True, batch.id) for each in risks]
    evidence = gather(context, live, decisions)
    graph = evidence.batches[batch.id][0]
    assert (
        risks.items() <= dict(zip(graph.ids.to_pylist(), graph.features[:, 0], strict=True)).items()
    )

    with context.database.read() as session:
        history = load_history(context, find_bundle(session, live.version).history)
    assert history.graph.assets == (live.inputs.asset,) == (TOKEN.upper(),)
    # The history spells this id with a no-break space.
    licit = history.graph.ids[int(np.argmin(history.label))].as_py()
    decisions.append(DecidedNode(licit.replace("\u00a0", " "), True, "deleted"))
    sample = retraining_sample(live.inputs, history, {batch.id: graph}, decisions, [])
    assert len(sample.labelled) == len(history.labelled) - 1 + len(risks)
    learned = input_schema(sample, "auto")
    assert (learned.asset, learned.asset_keeps_case) == (TOKEN.upper(), False)

    decided = DecidedNode("AC0010001", True, old.batch("token").id)
    for asset, used in ((TOKEN, [decided.batch]), (TOKEN.swapcase(), [])):
        inputs = live.inputs.model_copy(update={"asset": asset, "asset_keeps_case": True})
        newer = live.model_copy(update={"inputs": inputs})
        assert list(gather(context, newer, [decided]).batches) == used


@pytest.mark.slow
def test_ids_with_a_no_break_space_and_tokens_in_capitals_are_still_known(old):
    client, url = old.start().admin, old.batches["spaces"]
    for batch, ids in ((old.batches["features"], ["A\u00a0B", "A B"]), (url, old.ids.values())):
        for stored in ids:
            assert client.get(f"{batch}/node", params={"id": stored}).json()["id"] == stored
    for stored in old.ids.values():
        # A browser copies it as a plain space.
        for typed in (stored, stored.replace("\u00a0", " ")):
            page = client.get(
                f"{url.removeprefix('/v1')}/node", params={"id": typed}, follow_redirects=True
            )
            assert stored in page.text
            found = client.get("/v1/alerts", params={"q": typed.lower()}).json()["items"]
            assert [alert["id"] for alert in found] == [stored]
    changes = {"account": old.ids["cleared"], "views": "without"}
    assert client.get("/v1/audit", params=changes).json()["total"] == 1

    [earlier] = client.get("/v1/clearances").json()["items"]
    assert earlier["warning"] is None
    last = ResultFiles(old.context, old.batch("spaces").id).table(SCORES)["id"][-1].as_py()
    terms = {"reason": "Known.", "until": earlier["until"]}
    answers = [
        client.post("/v1/clearances", json={"id": each} | terms)
        for each in (last, old.ids["open"], old.ids["confirmed"])
    ]
    assert [each.status_code for each in answers] == [201, 201, 409]
    assert answers[0].json()["warning"] is None

    # Its option names the token in capitals, as its model does.
    queued = client.finish(old.queued)
    assert queued["status"] == "done", queued["error"]
    assert old.row_of(old.queued).read_report["assets"][0]["asset"] == TOKEN
    then, now = (
        ResultFiles(old.context, old.row_of(each).id)
        .table(SCORES)
        .sort_by("id")["score"]
        .to_pylist()
        for each in (old.batches["token"], old.queued)
    )
    assert now == pytest.approx(then, abs=1e-4)

    assert command(old, "models", "promote", old.models["plain"]).exit_code == 0
    again = client.score(
        files={"edges": (old.folder_of(url) / "input/edges").read_bytes()},
        data={"queue_share": 0.03},
    )
    alerts = {alert["id"]: alert for alert in client.alerts(again)}
    assert alerts[old.ids["cleared"]]["cleared"] and alerts[old.ids["open"]]["cleared"]

    client.post(f"{url}/replay").raise_for_status()
    note = client.finish(f"{url}/replay")["result"]["note"]
    [entry] = client.get("/v1/audit", params={"action": "batch.replay"}).json()["items"]
    assert "other ids" in note == entry["details"]["note"]
    assert note in client.get(url.removeprefix("/v1")).text
