import secrets
from datetime import timedelta

import pytest
from sqlalchemy import delete, select, update

from sinktrace.app.alerts import pending
from sinktrace.app.alerts.opening import new_alerts
from sinktrace.app.alerts.tables import Alert, Change, Origin, PendingBatch
from sinktrace.app.alerts.withdrawal import remove_alerts
from sinktrace.app.cases.opening import drop_empty_cases, move_alerts
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.database import node_key, now
from tests.app.alerts.forms import form_on
from tests.app.cases.filing.steps import REASON, audited, confirm, decide, download, save
from tests.app.harness import refusal

LAUNDERING = {"disposition": "money_laundering"}
FILINGS = {
    "report": {"reference": "SAR 1", "reported_on": str(now().date())},
    "close": LAUNDERING | {"no_report_reason": "The group reported it."},
}


def day(days=0):
    return str(now().date() + timedelta(days))


def test_a_confirmed_case_closes_with_its_report_which_can_be_corrected(service, case, staff):
    ada, report = staff.ada, {"reference": " SAR  2718 ", "reported_on": day()}
    assert case.read()["deadline"] is None
    assert "escalated or confirmed" in refusal(case.post(ada, "report", **report), 409)
    decide(case, ada, "escalate")
    assert (case.read()["deadline"], case.read()["report_awaited"]) == (day(30), True)
    assert "6 alerts still to decide" in refusal(case.post(ada, "close", **LAUNDERING), 409)
    whole = {"disposition": "known_party", "close_alerts": True, "reason": REASON}
    assert "still to decide" in refusal(case.post(ada, "close", **whole), 409)
    decide(case, staff.sam, "confirm")

    assert "say why none is filed" in refusal(case.post(ada, "close", **LAUNDERING), 422)
    refusal(case.post(ada, "close", **LAUNDERING, no_report_reason="."), 422)
    refusal(case.post(ada, "close"), 422)
    assert "Known party" in refusal(case.post(ada, "close", disposition="known_party"), 422)
    for wrong in (day(2), day(-2), None):
        refusal(case.post(ada, "report", reference="SAR 1", reported_on=wrong), 422)
    refusal(case.post(ada, "report", reference=" ", reported_on=day()), 422)
    assert ada.name in refusal(case.post(staff.bo, "report", **report), 409)

    before = case.read()["revision"]
    for _ in range(2):
        read = case.post(ada, "report", **report, revision=before).json()
    assert (read["filing"]["report_reference"], read["report_awaited"]) == ("SAR 2718", False)
    refusal(case.post(ada, "close", **LAUNDERING, revision=before), 409)
    refusal(case.post(ada, "close", **LAUNDERING, no_report_reason="None is needed."), 422)
    assert "has this case" in refusal(case.post(staff.bo, "close", **LAUNDERING), 409)
    assert case.post(ada, "close", **LAUNDERING).json()["status"] == "closed"
    assert "closed" in refusal(save(case, ada, "Too late."), 409)

    fixed = {"reference": "SAR 2719", "reported_on": day()}
    refusal(case.post(ada, "report", **fixed), 422)
    case.post(ada, "report", **fixed, reason="A typing error.").raise_for_status()
    taken_back = {"reference": None, "reported_on": None, "reason": "It was another case's."}
    assert "must reopen it" in refusal(case.post(ada, "report", **taken_back), 409)
    refusal(case.post(ada, "reopen", reason=REASON), 403)
    filing = case.post(staff.sam, "reopen", reason=REASON).json()["filing"]
    assert (filing["report_reference"], filing["disposition"]) == ("SAR 2719", None)
    assert case.post(ada, "report", **taken_back).json()["report_awaited"]

    reports = [each["details"] for each in audited(service, case.number, "report")]
    assert [(each.get("earlier_reference"), each["reference"]) for each in reports] == [
        (None, "SAR 2718"),
        ("SAR 2718", "SAR 2719"),
        ("SAR 2719", None),
    ]
    [closed], [reopened] = (audited(service, case.number, each) for each in ("close", "reopen"))
    assert (closed["actor"], closed["details"]) == (ada.name, LAUNDERING)
    assert (reopened["actor"], reopened["details"]) == (staff.sam.name, {"text": REASON})
    for page in (ada.get(case.page).text, download(ada, case.number).page):
        for deed in ("recorded the report", "corrected the record", "took back the record"):
            assert deed in page


def test_an_overdue_case_closes_with_why_no_report_was_filed(service, case, staff):
    confirm(case, staff)
    for age, overdue in ((30, False), (31, True)):
        with service.context.database.write() as session:
            own = update(Case).filter_by(id=case.number)
            session.execute(own.values(suspected_at=now() - timedelta(age)))
        assert (case.read()["deadline"], case.read()["report_overdue"]) == (day(30 - age), overdue)
    assert f"{day(-1)}, overdue" in staff.ada.get(case.page).text

    typed = LAUNDERING | {"no_report_reason": "The <group> office reported it."}
    send = form_on(staff.ada, case.page, "close")
    case.post(staff.sam, "comments", text="Wait for the branch.").raise_for_status()
    stale = send(**typed)
    assert stale.status_code == 409 and "&lt;group&gt; office reported it.</textarea>" in stale.text
    send = form_on(staff.ada, case.page, "close")
    assert [send(**typed).status_code for _ in range(2)] == [303, 303]

    read = case.read()
    assert (read["status"], read["report_overdue"]) == ("closed", False)
    assert read["filing"].items() >= typed.items()
    assert [each["details"] for each in audited(service, case.number, "close")] == [typed]
    late = case.post(staff.ada, "report", reference="SAR 1", reported_on=day())
    assert "closed without a report" in refusal(late, 409)

    decide(case, staff.sam, "reopen", case.alerts[:1])
    read = case.read()
    assert (read["status"], read["filing"]["no_report_reason"]) == ("open", None)
    assert (read["deadline"], read["report_overdue"]) == (day(-1), True)


def test_a_case_is_dismissed_in_one_step_or_not_at_all(case, staff):
    ada, closing = staff.ada, {"disposition": "legitimate_activity", "close_alerts": True}
    refusal(case.post(ada, "close", **closing), 422)
    refusal(case.post(ada, "close", **closing | LAUNDERING, reason=REASON), 422)
    assert {each["status"] for each in case.read()["alerts"]} == {"open"}

    read = case.post(ada, "close", **closing, reason="A payroll run.").json()
    assert (read["status"], read["deadline"]) == ("closed", None)
    for number in case.alerts:
        [decision] = ada.get(f"/v1/alerts/{number}").json()["history"]
        assert (decision["kind"], decision["text"]) == ("close", "A payroll run.")
        assert decision["disposition"] == "legitimate_activity"


@pytest.mark.parametrize("route", FILINGS)
def test_a_filed_case_keeps_the_transfers_of_a_batch_that_no_decision_rests_on(
    service, case, staff, route
):
    later = [edge | {"time": 2} for edge in case.edges]
    service.admin.score(json={"edges": later, "queue_share": 0.25})
    confirm(case, staff)
    save(case, staff.ada, "They relay it.").raise_for_status()
    case.post(staff.ada, route, **FILINGS[route]).raise_for_status()
    before = download(staff.ada, case.number)
    assert case.batch.rpartition("/")[2] in {row["batch_id"] for row in before.rows}

    service.admin.delete(case.batch).raise_for_status()
    after = download(staff.ada, case.number)
    assert (after.rows, after.json["cautions"]) == (before.rows, [])
    assert staff.ada.get(f"/alerts/{case.alerts[0]}").status_code == 200


@pytest.mark.parametrize("route", FILINGS)
def test_an_alert_that_is_still_being_stored_leaves_a_case_that_is_filed(
    service, case, staff, route
):
    confirm(case, staff)
    batch_id, key = secrets.token_hex(12), node_key(late := f"{case.ids[0]}-late")
    with service.context.database.write() as session:
        pending.begin(session, batch_id, Change.STAGE)
        said = {"batch_id": [batch_id]}
        number = new_alerts(service.context, session, {key: late}, said, Origin.QUEUE, now())[key]
        alone = session.get_one(Alert, number).case_id
        move_alerts(session, {number: case.number})
        drop_empty_cases(session, [alone])
    case.post(staff.ada, route, **FILINGS[route]).raise_for_status()
    with service.context.database.write() as session:
        case_id, assignee = session.execute(
            select(Alert.case_id, Alert.assignee).filter_by(id=number)
        ).one()
        remove_alerts(session, Alert.id == number)
        session.execute(delete(PendingBatch).filter_by(batch_id=batch_id))
    assert (case_id == case.number, assignee) == (False, None)
