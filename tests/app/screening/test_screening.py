"""Lists change what every batch and ledger raises, so these tests have a service of their own."""

import io
import re
from collections import defaultdict
from contextlib import closing
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from sinktrace.app.alerts.review.records import read_alert
from sinktrace.app.kit import steps
from sinktrace.app.kit.database import now
from sinktrace.app.kit.files.row_files import RowFile
from sinktrace.app.operations.backup import back_up
from sinktrace.app.operations.restore import restore
from sinktrace.app.operations.retention import PruneVerdict, prune
from sinktrace.app.registry.service import add_bundle, promote
from sinktrace.app.screening.status import _opening
from sinktrace.app.tracing.exposure import latest_exposure
from sinktrace.app.tracing.tables import Phase, Screening
from sinktrace.app.watchlists.files import parties_of
from sinktrace.app.watchlists.finding import find_list
from tests.app.access.staff import hire, signed_in, with_key
from tests.app.cases.filing.steps import download
from tests.app.event_log.following import Follower
from tests.app.harness import Service, eventually, refusal
from tests.app.ledgers import feed
from tests.app.screening.desk import Desk

# A quarter of what mule passes on is the thief's.
STORY = [
    ("mule", "early", 5, 1, "T0"),
    ("thief", "mule", 10_000, 2, "T1"),
    ("employer", "mule", 30_000, 3, "T2"),
    ("mule", "second", 20_000, 4, "T3"),
    ("mule", "grocer", 40, 4, "T4"),
    ("second", "exchange", 12_000, 5, "T5"),
    ("exchange", "customer", 12_000, 6, "T6"),
]


@pytest.fixture(scope="module")
def service(backend, tmp_path_factory, paper_bundle_dir):
    with closing(Service(tmp_path_factory.mktemp("screening"), shard_size=3)) as service:
        service.paper_version = service.make_live(paper_bundle_dir)
        yield service.start()


@pytest.fixture
def desk(service):
    yield (desk := Desk(service))
    desk.retire()


def test_a_new_list_screens_the_ledger_and_alerts_with_paths_in_order_of_time(desk):
    desk.add(*STORY)
    assert desk.screened() is None
    desk.watch("exchanges", "services", "exchange")
    desk.watch("thefts", "risk", "thief", category="Stolen funds")
    assert desk.texts() == {
        "thief": "Is on the list thefts (stolen funds)",
        "mule": "Received 10,000.00 in 1 transfer from thief, on the list thefts (stolen funds)",
        "second": "5,000.00, or 25% of what it received, can be traced back to the list thefts "
        "(stolen funds), through others",
    }
    alerts = desk.alerts()
    assert list(alerts) == ["thief", "mule", "second"]
    assert (alerts["second"]["score"], alerts["second"]["origin"]) == (None, "watchlist")
    assert alerts["second"]["summary"].endswith(f". {alerts['second']['list_hit']}.")
    assert re.match(
        r"Received 20,000.00 from '.*mule' and paid 60% of it \(12,000.00\) to '.*exchange', "
        r"between 2026-03-04 and 2026-03-05 UTC \(look-back from 2026-03-01 to 2026-03-06; ",
        alerts["second"]["summary"],
    )
    [hit] = desk.detail(alerts["second"])["hits"]["items"]
    [path] = hit["paths"]
    assert (hit["watchlist"], path["amount"]) == (desk.id("thefts@1"), 5000)
    assert [(hop["amount"], hop["time"][:10], hop["reference"]) for hop in path["hops"]] == [
        (10_000, "2026-03-02", "T1"),
        (20_000, "2026-03-04", "T3"),
    ]
    scheme = desk.client.get(f"/v1/cases/{alerts['second']['case']}/scheme").json()
    assert [(t["reference"], t["why"]) for t in scheme["transfers"]] == [
        ("T1", "hit"),
        ("T3", "hit"),
    ]
    assert (scheme["shape"], scheme["money"][0]["amount"]) == ("chain through 3 accounts", 20_000)
    assert [desk.plain(each["id"]) for each in scheme["parties"] if each["marks"]] == ["thief"]
    file = download(desk.client, alerts["second"]["case"])
    for said in (
        "'thief' is on the watchlist 'thefts' (stolen funds).",
        "Screening found 1 of the 3 accounts on a watchlist.\nScreening tied 2 of the 3 accounts",
        f"- 'second': {desk.texts()['second']}.\nTracing is an estimate.",
        "The cited transfers add up to 30,000.00",
    ):
        assert said in desk.plain(file.text)
    assert "model" not in file.text and "main route" in file.page

    url = f"/v1/screenings/{desk.screened()['id']}/exposure"
    table = pd.read_csv(io.StringIO(desk.client.get(url, params={"format": "csv"}).text))
    own = table[table["list"] == desk.id("thefts")]
    assert dict(zip(map(desk.plain, own["id"]), own["received"], strict=True)) == {
        "mule": 10_000,
        "second": 5000,
        "grocer": 10,
        "exchange": 3000,
    }
    [row] = desk.client.get(url, params={"id": desk.id("second")}).json()["items"]
    assert (row["direct"], row["indirect"], row["share"], row["hops"]) == (0, 5000, 0.25, 2)

    analyst = signed_in(desk.service, hire(desk.service, "analyst"))
    page = analyst.get(f"/alerts/{alerts['second']['number']}").text
    assert "can be traced back" in page and "T3" in page and "no batch has flagged it" in page
    exported = desk.client.get("/v1/alerts", params={"q": desk.id("mule"), "format": "csv"}).text
    assert alerts["mule"]["summary"] in exported and "paid 60% of it" in page
    taken = with_key(desk.service, "analyst").post("/v1/alerts/next").json()
    assert taken["list_hit"].startswith("Is on the list")


def test_a_hit_alerts_once_for_each_account_party_and_transfer_whatever_was_decided(desk):
    desk.add(*STORY[:5])
    events = Follower(desk.client, type=["case.opened", "alert.opened", "watchlist.hit"])
    desk.watch("thefts", "risk", "thief")
    before = desk.alerts()
    [case] = {each["case"] for each in before.values()}
    named = {"case": case, "batch_id": None}
    about = [named | {"alert": n} for n in sorted(each["number"] for each in before.values())]
    assert events.said() == [
        ("case.opened", {"case": case}),
        *(("alert.opened", each) for each in about),
        *(("watchlist.hit", each | {"screening_id": desk.screened()["id"]}) for each in about),
    ]
    desk.close_all()
    desk.add(("a", "b", 1, 7), ("mule", "second", 20, 7))
    desk.watch("copy", "risk", "thief")
    assert desk.texts() == {} and events.news() == []

    desk.add(("thief", "mule", 10_000, 2, "T1-twin"))
    assert list(desk.alerts()) == ["thief", "mule"]
    again = desk.detail(desk.alerts()["mule"])
    assert again["number"] != before["mule"]["number"]
    shown = again["hits"]["items"][0]["transfers"]
    assert [(row["reference"], row["new"]) for row in shown] == [("T1-twin", True), ("T1", False)]
    desk.close_all()

    # Yesterday's counterparty is listed today, and its money came by transfers that have alerted.
    desk.watch("thefts", "risk", "thief", "employer")
    assert set(desk.alerts()) == {"employer", "mule", "second"}
    desk.close_all()
    desk.watch("ofac", "sanctions", "thief")
    assert set(desk.alerts()) == {"thief", "mule", "second"}


def test_a_hit_that_joins_an_open_alert_makes_a_stale_decision_fail(desk):
    desk.add(*STORY[:2])
    desk.watch("thefts", "risk", "thief")
    stale = desk.alerts()["mule"]
    desk.add(("mule", "thief", 7, 9))
    fresh = desk.alerts()["mule"]
    assert (
        fresh["number"] == stale["number"] and "and paid 7.00 in 1 transfer to" in fresh["list_hit"]
    )
    assert "hit by a list" in refusal(desk.client.try_deciding(stale), 409)
    assert desk.client.decide(fresh)["history"][0]["batch_id"] is None


def test_a_clearance_stops_other_money_and_never_stops_or_hides_sanctioned_money(desk):
    desk.add(*STORY[:4])
    desk.clear("mule")
    desk.watch("thefts", "risk", "thief")
    assert list(desk.alerts("all")) == ["thief"]
    assert desk.rests(id="thief") == [("mule", "cleared", 10_000)]

    desk.watch("ofac", "sanctions", "thief")
    assert set(desk.alerts()) == {"thief", "mule", "second"}
    assert sorted(desk.rests(id="thief")) == [("mule", "held", 5000), ("second", "held", 5000)]
    desk.clear("second")
    assert not desk.alerts()["second"]["cleared"]


def test_being_listed_beats_being_a_service_and_a_clearance(desk):
    desk.add(*STORY[5:])
    desk.clear("exchange")
    desk.watch("exchanges", "services", "exchange")
    desk.watch("thefts", "risk", "exchange")
    assert set(desk.alerts()) == {"exchange", "second", "customer"}


def test_confirmed_alerts_form_a_list_that_spares_its_members_and_their_grocers(desk):
    desk.add(*STORY[1:5], ("others", "grocer", 5000, 1, "T7"), ("mule", "thief", 9000, 8, "T8"))
    desk.watch("thefts", "risk", "thief", min_share="1")
    alerts = desk.alerts()
    assert set(alerts) == {"thief", "mule"}
    supervisor = with_key(desk.service, "supervisor")
    for alert in alerts.values():
        supervisor.decide(desk.client.decide(alert, "escalate"), "confirm")
    eventually(lambda: "second" in desk.alerts())
    found = desk.texts()
    assert set(found) == {"second", "employer"}
    [(case, ids)] = cases_of(desk).items()
    assert ids == set(found) and case != alerts["mule"]["case"] == alerts["thief"]["case"]
    assert found["second"] == (
        "20,000.00, or 100% of what it received, can be traced back to accounts with confirmed "
        "alerts"
    )
    members = desk.client.get("/v1/watchlists/confirmed/parties", params={"q": desk.prefix}).json()
    assert [desk.plain(each["id"]) for each in members["items"]] == ["mule", "thief"]


def test_confirming_a_listed_party_does_not_alert_its_dealings_again(desk):
    desk.add(("thief", "payee", 5000, 1, "T1"), ("payer", "thief", 5000, 2, "T2"))
    desk.watch("thefts", "risk", "thief")
    alerts, supervisor = desk.alerts(), with_key(desk.service, "supervisor")
    escalated = desk.client.decide(alerts.pop("thief"), "escalate")
    for alert in alerts.values():
        desk.client.decide(alert)
    supervisor.decide(escalated, "confirm")
    members = {"url": "/v1/watchlists/confirmed/parties", "params": {"q": desk.prefix}}
    eventually(lambda: desk.client.get(**members).json().get("items"))
    assert desk.texts() == {}


def test_a_new_party_behind_old_transfers_alerts_however_thinly_its_money_is_spread(desk):
    spread = [
        row for at in range(10) for row in (("b", f"m{at}", 150, 1), (f"m{at}", "hub", 150, 2))
    ]
    desk.add(*spread, ("a", "hub", 1500, 2), ("hub", "end", 3000, 3))
    desk.watch("thefts", "risk", "a", min_amount="1000")
    desk.close_all()
    desk.watch("frauds", "risk", "b", min_amount="1000")
    assert desk.texts()["end"].startswith("1,500.00, or 50% of what it received, can be traced")


def test_odd_ids_and_a_batch_of_payments_to_oneself_are_screened(desk):
    odd = "a\0'%\\b"
    desk.add(("thief", odd, 5, 1))
    desk.watch("thefts", "risk", "thief")
    assert desk.detail(desk.alerts()[odd])["hits"]["items"][0]["transfers"][0]["amount"] == 5
    assert desk.rests(id="thief") == [(odd, "held", 5)]
    for query in ({"id": "\0"}, {"reference": "\0"}, {"id": "x", "batch_id": "\0"}):
        refusal(desk.trace(**query), 404)
    batch = desk.batch(("thief", "thief", 3, 2), ("x", "x", 1, 2))
    assert desk.screened(batch)["hits"] == 1
    assert desk.rests(id="thief", batch_id=batch.rpartition("/")[2]) == []


def test_a_transfer_dated_ahead_lets_a_screening_end(desk):
    soon = date.today() + timedelta(3)
    desk.add(("old", "older", 1, str(soon - timedelta(400))))
    desk.add(("thief", "mule", 5, str(soon - timedelta(4))), ("mule", "shop", 1, str(soon)))
    desk.watch("thefts", "risk", "thief")
    assert desk.screened()["hits"] == 2


def test_a_ledger_raises_the_hits_that_went_with_a_deleted_batch(desk):
    desk.watch("thefts", "risk", "thief")
    batch = desk.batch(*STORY[:2])
    desk.add(*STORY[:2])
    assert desk.screened()["hits"] == 0
    desk.client.delete(batch).raise_for_status()
    assert set(desk.alerts()) == {"thief", "mule"}


def test_a_screening_whose_file_of_hits_is_lost_is_done_again(desk):
    desk.add(*STORY[:2])
    desk.watch("thefts", "risk", "thief")
    lost, context = desk.screened()["id"], desk.service.context
    with context.database.write() as session:
        row = session.get_one(Screening, lost)
        context.storage.remove_folder(row.folder)
        row.phase, row.hits_read = Phase.OPENING, 0
    assert desk.screened()["id"] != lost


def test_a_screening_says_how_many_of_its_hits_are_alerts(new_service):
    context, row = new_service.context, Screening(id="one", phase=Phase.OPENING, hits_read=1)
    RowFile(context, row.hits_key).write(pa.table({"id": list("abcd")}))
    assert _opening(context, row) == ("opening alerts", 0.25)
    row.phase = Phase.DONE
    assert _opening(context, row) == (None, None)


def test_where_owners_are_known_only_they_alert(desk):
    accounts = {"mule": "ann", "second": "ann", "dormant": "bob", "grocer": "bob"}
    nodes = pd.DataFrame(
        [tuple(map(desk.id, pair)) for pair in accounts.items()], columns=["id", "o"]
    )
    desk.add(*STORY, nodes=nodes, columns={"owner": "o"})
    desk.watch("thefts", "risk", "thief", "dormant")
    assert desk.texts() == {
        "bob": "Its account dormant is on the list thefts (other)",
        "ann": "Received 10,000.00 in 1 transfer from thief, on the list thefts (other)",
    }
    assert "and made 1 transfer within its own accounts" in desk.alerts()["ann"]["summary"]
    url = f"/v1/screenings/{desk.screened()['id']}/exposure"
    [row] = desk.client.get(url, params={"id": desk.id("ann")}).json()["items"]
    assert (row["received"], row["share"]) == (10_000, 0.25)
    page = signed_in(desk.service, hire(desk.service, "analyst")).get
    account = f"/ledgers/{desk.books.name}/account"
    for name, is_listed in (("bob", True), ("ann", False)):
        assert ("On the list" in page(account, params={"id": desk.id(name)}).text) == is_listed

    # Its listed account does not cover for its others.
    desk.close_all()
    desk.add(("thief", "grocer", 70, 7, "T7"), ("dormant", "mule", 1, 7, "T8"))
    texts = [
        desk.plain(each["text"]) for each in desk.detail(desk.alerts()["bob"])["hits"]["items"]
    ]
    assert "Received 70.00 in 1 transfer from thief, on the list thefts (other)" in texts


def test_a_ledger_is_traced_for_a_year_and_a_withdrawal_is_told(desk):
    desk.add(("old thief", "a", 5000, "2025-02-01"), ("thief", "b", 5000, "2025-04-01"))
    desk.add(("x", "y", 1, 1))
    desk.watch("thefts", "risk", "old thief", "thief")
    assert set(desk.alerts()) == {"thief", "b"}
    assert desk.screened()["summary"]["cut_at_days"] == 365
    analyst = signed_in(desk.service, hire(desk.service, "analyst"))
    assert "Only its last 365 days" in analyst.get("/screenings").text
    assert desk.rests(id="old thief") == [("a", "held", 5000)]
    desk.client.put(f"/v1/ledgers/{desk.books.name}/screening", json={"days": 400})
    assert set(desk.alerts()) == {"thief", "b", "old thief", "a"}
    desk.books.withdraw(1)
    [hit] = desk.detail(desk.alerts()["b"])["hits"]["items"]
    assert [each["number"] for each in hit["withdrawn_uploads"]] == [1]
    scheme = desk.client.get(f"/v1/cases/{desk.alerts()['b']['case']}/scheme").json()
    assert scheme["withdrawn_uploads"] == hit["withdrawn_uploads"]
    assert desk.screened()["summary"]["groups"] == []


def test_a_batch_is_done_with_its_hits_open_and_pins_its_lists(desk):
    desk.watch("thefts", "risk", "thief")
    first = desk.batch(*STORY[:5])
    assert desk.id("thefts@1") in desk.client.state(first)["watchlists"]
    flagged = {desk.plain(each["id"]): each for each in desk.client.alerts(first)}
    hit = {name: each for name, each in flagged.items() if each["list_hit"]}
    assert (
        set(hit) == {"thief", "mule", "second"}
        and desk.client.state(first)["summary"]["queue_size"] == 1
    )
    assert all(each["score"] is not None for each in hit.values())
    assert hit["mule"]["summary"].startswith("Received 40,000.00 from 2 senders and paid 20,045.00")
    assert all(each["summary"].endswith(f". {each['list_hit']}.") for each in hit.values())

    # The copy alerts nothing anew, and keeps the alerts when the first is deleted.
    second = desk.batch(*STORY[:5])
    assert desk.screened(second)["hits"] == 0
    analyst = signed_in(desk.service, hire(desk.service, "analyst"))
    assert analyst.get(f"/alerts/{hit['mule']['number']}").text.count("Also found earlier") == 1
    desk.client.delete(first).raise_for_status()
    assert {name: each["number"] for name, each in desk.alerts().items()} == {
        name: each["number"] for name, each in hit.items()
    }
    desk.watch("thefts", "risk", "thief", "employer")
    assert desk.client.get(f"{second}/screening").json()["status"] == "outdated"
    desk.client.post(f"{second}/screening").raise_for_status()
    assert desk.screened(second)["hits"] == 3
    assert desk.detail(hit["thief"])["hits"]["total"] == 1
    desk.client.delete(second).raise_for_status()
    assert desk.alerts("all") == {}


def test_a_hit_alerts_an_account_whose_transfers_were_all_decided_on(desk):
    [queued] = desk.client.alerts(desk.batch(*STORY))
    desk.client.decide(queued)
    desk.watch("thefts", "risk", desk.plain(queued["id"]))
    batch = desk.batch(*STORY)
    [again] = [each for each in desk.client.alerts(batch) if each["id"] == queued["id"]]
    assert (again["status"], again["score"]) == ("open", queued["score"])
    assert again["number"] != queued["number"] and desk.detail(again)["flags"]


def test_prune_keeps_a_batch_whose_hit_is_on_an_open_alert_that_it_did_not_flag(desk):
    rows = [("thief", "thief", 3, 2), ("x", "x", 1, 2)]
    [queued] = desk.client.alerts(desk.batch(*rows))
    desk.client.decide(queued)
    second = desk.batch(*rows)
    desk.add((name := desk.plain(queued["id"]), name, 9, 1))
    desk.watch("ofac", "sanctions", name)
    desk.screened()
    desk.client.post(f"{second}/screening").raise_for_status()
    assert desk.screened(second)["hits"] == 1
    verdicts = dict(prune(desk.service.context, now(), dry_run=True))
    assert verdicts[second.rpartition("/")[2]] == PruneVerdict.UNREVIEWED


def test_more_hits_than_one_step_takes_all_become_alerts(desk):
    count = steps.FIRST_ROWS + 300
    desk.add(*(("thief", f"payee {at}", 1, 1) for at in range(count)))
    desk.watch("thefts", "risk", "thief")
    assert desk.screened()["hits"] == count + 1
    assert desk.client.get("/v1/alerts", params={"q": desk.prefix}).json()["total"] == count + 1


def test_a_ledgers_batch_screens_its_own_upload_and_history_before_its_look_back(desk, bundle_dir):
    service, history = desk.service, feed.days(1, 38)
    customer = feed.days(39, 39)["source"].iloc[0]
    early = pd.DataFrame(
        [[desk.id("thief"), customer, 9e6, history["time"].min()]], columns=history.columns
    )
    desk.books.add(history)
    desk.watch("thefts", "risk", "thief", min_share="1", min_amount="1e9")
    desk.screened()
    promote(service.context, add_bundle(service.context, bundle_dir), "test")
    try:
        batch = desk.client.score(
            **feed.request(desk.books.name, pd.concat([early, feed.days(39, 39)]))
        )
    finally:
        promote(service.context, service.paper_version, "test")
    [hit] = [each for each in desk.client.alerts(batch) if each["list_hit"]]
    assert hit["id"] == customer and "9,000,000.00" in hit["list_hit"]
    assert desk.alerts()["thief"]["batch_id"] is None
    assert desk.screened()["id"] == batch.rpartition("/")[2]
    assert desk.client.get(f"{batch}/sink-paths", params={"id": customer}).json()["paths"]

    def replayed():
        desk.client.post(f"{batch}/replay").raise_for_status()
        return desk.client.finish(f"{batch}/replay")["result"]

    # Neither a later list nor later transfers reach a replay, and a changed record does.
    desk.watch("thefts", "risk", "nobody")
    desk.add(("thief", "late", 5, 2))
    result = replayed()
    assert result["matches"] and desk.id("thefts@1") in result["note"]
    with service.context.database.write() as session:
        row = session.get(Screening, batch.rpartition("/")[2])
        row.sums = [each | {"received": each["received"] + 1} for each in row.sums]
    assert "is not what it was" in replayed()["differences"][0]


def test_money_is_followed_from_an_account_or_a_transfer_to_where_it_rests(desk):
    desk.add(*STORY)
    desk.watch("exchanges", "services", "exchange")
    forward = [("mule", "held", 4990), ("exchange", "service", 3000), ("second", "held", 2000)]
    assert desk.rests(id="thief") == [*forward, ("grocer", "held", 10)]
    trace = desk.trace(id="thief", limit=2).json()
    assert trace["totals"] == [
        {
            "asset": None,
            "traced": 10_000,
            "service": 3000,
            "cleared": 0,
            "held": 7000,
            "returned": 0,
        }
    ]
    assert [hop["reference"] for hop in trace["items"][1]["paths"][0]["hops"]] == ["T1", "T3", "T5"]
    assert trace["marks"][desk.id("exchange")][0]["kind"] == "services" and trace["next"]

    by_reference = [("exchange", "service", 12_000), ("second", "held", 8000)]
    assert desk.rests(reference="t3") == by_reference
    assert (
        desk.rests(source="mule", target="second", time="2026-03-04 00:00:00 UTC") == by_reference
    )
    back = desk.trace(id="second", direction="in").json()["items"]
    assert [
        (desk.plain(each["id"]), each["paths"][0]["hops"][0]["reference"]) for each in back
    ] == [
        ("employer", "T2"),
        ("thief", "T1"),
    ]
    assert "none of the transfers" in refusal(desk.trace(id="nobody"), 404)
    assert "Start from" in refusal(desk.trace(source="mule"), 422)
    assert desk.id("exchanges: service") in desk.trace(id="thief", format="csv").text


def test_exposure_holds_across_shards_and_a_batchs_traces_cite_its_transfers(desk):
    desk.watch("thefts", "risk", "thief", "other thief")
    batch = desk.batch(*STORY, ("other thief", "x", 8, 1, "U1"), ("x", "y", 2, 2, "U2"))
    assert desk.client.state(batch)["summary"]["shards"] > 1
    url = f"/v1/screenings/{desk.screened(batch)['id']}/exposure"
    for name, received in (("second", 5000), ("y", 2)):
        [row] = desk.client.get(url, params={"id": desk.id(name)}).json()["items"]
        assert row["received"] == received
    trace = desk.trace(batch_id=batch.rpartition("/")[2], reference="U1").json()
    assert [hop["reference"] for hop in trace["items"][1]["paths"][0]["hops"]] == ["U1", "U2"]


def test_a_backup_holds_the_lists_the_exposure_and_the_hits(desk, tmp_path):
    desk.add(*STORY)
    desk.watch("thefts", "risk", "thief")
    number = desk.alerts()["second"]["number"]
    eventually(desk.service.is_idle)
    back_up(desk.service.context, tmp_path / "backup")
    with closing(Service(tmp_path)) as other:
        restore(other.context, tmp_path / "backup")
        with other.context.database.read() as session:
            [hit] = read_alert(session, number).hits.items
            listed = parties_of(other.context, find_list(session, hit.watchlist))
        [row] = latest_exposure(other.context, desk.books.id, None, desk.id("second")).items
    assert (hit.paths[0].amount, row.received) == (5000, 5000)
    assert listed["id"].to_pylist() == [desk.id("thief")]


def test_a_damaged_list_fails_the_batch_and_is_mended_by_its_file(desk):
    desk.watch("thefts", "risk", "thief")
    with desk.service.context.database.read() as session:
        folder = find_list(session, desk.id("thefts")).folder
    desk.service.context.storage.remove_folder(folder)
    failed = desk.client.finish(desk.client.submit())
    assert failed["status"] == "failed" and "is missing or has changed" in failed["error"]
    assert desk.watch("thefts", "risk", "thief")["version"] == 2
    assert desk.client.finish(desk.client.submit())["status"] == "done"


@pytest.mark.sqlite_only
def test_an_analyst_goes_from_a_list_to_the_exchange_that_took_the_money(desk, sign_in):
    desk.add(*STORY)
    desk.watch("exchanges", "services", "exchange")
    page, name = sign_in("supervisor", expected="422"), desk.id("thefts")
    desk.lists.add(name)
    page.goto("/watchlists")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Kind").select_option("risk")

    def send(content):
        file = {"name": "list.csv", "mimeType": "text/csv", "buffer": content.encode()}
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Add the file").click()

    send("404: Not Found")
    expect(page.locator("#failure")).to_contain_text("an error message")
    page.evaluate("htmx.ajax('GET', '/screenings', {target: '#screenings', swap: 'outerHTML'})")
    expect(page.locator("#failure")).to_be_visible()
    send("id,name\n")
    expect(page.locator("#question")).to_contain_text("lists nobody")
    send(f"id,name\n{desk.id('thief')},<i>Crew</i>\n")
    expect(page.locator("#parties")).to_have_text("1")
    page.get_by_role("table").get_by_role("link", name="Trace").click()
    page.get_by_label("Where").select_option(f"ledger={desk.books.name}")
    page.get_by_role("button", name="Trace").click()
    expect(page.locator("#subject")).to_contain_text(f"{name}: <i>Crew</i>")
    place = page.locator("#resting-places .resting", has_text="At a service")
    expect(place).to_contain_text("3,000.00 · 30%")
    place.locator("summary").click()
    expect(place.locator(".hop").last).to_contain_text("2026-03-05")


def cases_of(desk, status="open"):
    """The ids of each case's alerts, by its number."""
    found = defaultdict(set)
    for name, alert in desk.alerts(status).items():
        found[alert["case"]].add(name)
    return dict(found)


def test_each_theft_is_a_case_that_later_alerts_join_and_no_exchange_joins_two(desk):
    desk.add(
        ("thief", "accomplice", 9_000, 1, "T1"),
        ("accomplice", "mule", 9_000, 2, "T2"),
        ("mule", "exchange", 8_000, 3, "T3"),
        ("robber", "fence", 5_000, 1, "T4"),
        ("fence", "exchange", 5_000, 2, "T5"),
        ("one", "mixer", 2_000, 1, "T6"),
        ("other", "mixer", 2_000, 2, "T7"),
    )
    desk.watch("mixers", "sanctions", "mixer", category="Mixer")
    desk.watch("thefts", "risk", "thief", "accomplice", "robber")
    first = cases_of(desk)
    theft, robbery = {"thief", "accomplice", "mule", "exchange"}, {"robber", "fence"}
    assert sorted(first.values(), key=sorted) == [theft, robbery, {"mixer"}, {"one"}, {"other"}]

    [of_theft], [of_robbery] = ([n for n in first if first[n] == ids] for ids in (theft, robbery))
    scheme = desk.client.get(f"/v1/cases/{of_theft}/scheme").json()
    assert [each["reference"] for each in scheme["transfers"]] == ["T1", "T2", "T3"]
    [hit] = desk.detail(desk.alerts()["exchange"])["hits"]["items"]
    assert len(hit["paths"]) == 2 and scheme["money"][0]["amount"] == 9_000
    [of_one] = (number for number, ids in first.items() if ids == {"one"})
    [linked] = desk.client.get(f"/v1/cases/{of_one}").json()["linked"]
    assert (first[linked["number"]], linked["ids"]) == ({"mixer"}, [desk.id("mixer")])
    for name in robbery:
        desk.client.decide(desk.alerts()[name])
    desk.add(("thief", "second mule", 3_000, 4, "T8"), ("robber", "second fence", 70, 4, "T9"))
    later = cases_of(desk)
    assert later[of_theft] == theft | {"second mule"}
    assert of_robbery not in later and {"robber", "second fence"} in later.values()
