from sqlalchemy import update

from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.database import now
from tests.app.access.staff import with_key
from tests.app.alerts.forms import form_on
from tests.app.harness import refusal


def told(read):
    return [
        (each["kind"], each["case"], sorted(map(int, each["alerts"]))) for each in read["history"]
    ]


def test_a_split_and_a_merge_keep_the_history_the_deadline_and_the_second_approval(
    service, case, staff
):
    sam, old, leaving = staff.sam, case.number, case.alerts[:2]
    case.post(sam, "decisions", action="escalate", reason="A relay.", alerts=case.alerts[:3])
    case.post(sam, "comments", text="Asked the branch.")
    assert "has case" in refusal(case.post(staff.ada, "split", alerts=leaving), 409)
    assert "at least one" in refusal(case.post(sam, "split", alerts=case.alerts), 422)
    before = case.read()
    new = case.post(sam, "split", alerts=leaving, reason="Another scheme.").json()
    again = case.post(sam, "split", alerts=leaving, revision=before["revision"])
    assert f"already made case {new['number']}" in refusal(again, 409)
    number, url = new["number"], f"/v1/cases/{new['number']}"
    assert [each["number"] for each in new["alerts"]] == leaving
    for kept in ("assignee", "deadline"):
        assert new[kept] == before[kept] is not None
    comment = ("comment", old, [])
    assert told(new) == [("escalate", number, leaving), comment, ("split_off", number, leaving)]
    assert told(case.read()) == [
        ("escalate", old, case.alerts[:3]),
        comment,
        ("split", old, leaving),
    ]
    confirming = {"action": "confirm", "reason": "I agree."}
    refusal(sam.post(f"{url}/decisions", json=confirming | {"revision": new["revision"]}), 403)

    stale = form_on(sam, f"/cases/{number}", "comments")
    merge = form_on(sam, case.page, "merge")
    assert [merge(other=each).status_code for each in (old, 2**30)] == [422, 422]
    assert [merge(other=number).status_code for _ in range(2)] == [303, 303]
    read = case.read()
    assert [each["number"] for each in read["alerts"]] == case.alerts
    assert [kind for kind, *_ in told(read)] == ["escalate", "comment", "split_off", "merge"]
    refusal(case.post(sam, "decisions", **confirming), 403)
    assert sam.get(url).headers["location"] == case.url
    assert sam.get(f"/cases/{number}").headers["location"] == case.page
    refused = stale(text="Too late.")
    assert refused.status_code == 409
    for text in (f"merged into case {old}", "Too late.</textarea>", f"merged in case {number}"):
        assert text in refused.text
    query = {"account": case.ids[0], "views": "without"}
    found = service.admin.get("/v1/audit", params=query).json()["items"]
    assert [each["action"].partition(".")[2] for each in found] == [
        *("merge", "merged", "split_off", "split", "comment", "escalate")
    ]

    # What was written outlasts the batch.
    service.admin.delete(case.batch, params={"despite_decisions": True}).raise_for_status()
    assert case.read()["accounts"] == 6


def test_a_merge_takes_nobodys_work_and_changes_nothing_that_is_filed(service, case, staff):
    ada, sam = staff.ada, staff.sam
    other = case.post(ada, "split", alerts=case.alerts[4:]).json()["number"]

    def change_other(**values):
        with service.context.database.write() as session:
            session.execute(update(Case).filter_by(id=other).values(values))

    def from_other(route, **body):
        revision = sam.get(f"/v1/cases/{other}").json()["revision"]
        return sam.post(f"/v1/cases/{other}/{route}", json=body | {"revision": revision})

    staff.bo.put(f"/v1/cases/{other}/assignee", json={"assignee": staff.bo.name})
    assert f"has case {other}" in refusal(case.post(ada, "merge", case=other), 409)
    for column, value, cause in (
        ("closed_at", now(), "closed"),
        ("report_reference", "R1", "report"),
    ):
        change_other(**{column: value})
        for attempt in (
            case.post(sam, "merge", case=other),
            from_other("merge", case=case.number),
            from_other("split", alerts=case.alerts[5:]),
        ):
            assert cause in refusal(attempt, 409)
        change_other(**{column: None})
    read = case.post(sam, "merge", case=other).json()
    assert {read["assignee"]} | {each["assignee"] for each in read["alerts"]} == {staff.bo.name}


def test_a_cases_view_is_found_by_the_accounts_that_it_showed(service, case):
    early, late = (with_key(service, "auditor") for _ in range(2))
    early.get(case.url)
    case.post(service.admin, "split", alerts=case.alerts[:1]).raise_for_status()
    late.get(case.url)

    def readers(node_id):
        query = {"account": node_id, "action": "case.view"}
        found = service.admin.get("/v1/audit", params=query).json()["items"]
        return {each["actor"] for each in found} - {"admin"}

    assert readers(case.ids[0]) == {early.name}
    assert readers(case.ids[1]) == {early.name, late.name}
