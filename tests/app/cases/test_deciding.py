import re
import secrets

from sinktrace.app.alerts.review.outcomes import final_decisions
from tests.app.access.staff import at_once
from tests.app.alerts.forms import form_on
from tests.app.harness import refusal
from tests.app.reviewing import own_chain

REASON = "They pass it on within the hour."


def statuses(case):
    return [alert["status"] for alert in case.read()["alerts"]]


def ticks(page):
    return re.findall(r'name="alerts" value="([^"]*)"[^>]* checked', page.text)


def entries(service, **query):
    found = service.admin.get("/v1/audit", params=query | {"views": "without"}).json()["items"]
    return [(each["action"], each["subject"]) for each in reversed(found)]


def test_each_account_keeps_its_own_decision_and_second_approval(service, case, staff):
    ada, sam, (first, *rest) = staff.ada, staff.sam, case.alerts
    closing = {"action": "close", "reason": "A known shop.", "alerts": [first]}
    assert case.post(ada, "decisions", **closing).json()["assignee"] == ada.name
    escalation = {"action": "escalate", "reason": REASON, "disposition": "money_laundering"}
    assert "has this alert" in refusal(case.post(staff.bo, "decisions", **escalation), 409)
    # One that cannot be decided keeps all from it.
    assert f"Alert {first} " in refusal(
        case.post(ada, "decisions", **escalation, alerts=case.alerts), 409
    )
    refusal(case.post(ada, "decisions", **escalation, alerts=[rest[0], 2**40]), 422)
    refusal(case.post(ada, "decisions", action="escalate", reason="."), 422)
    assert statuses(case) == ["false_positive"] + ["open"] * 5
    case.post(ada, "decisions", **escalation, alerts=rest[:4]).raise_for_status()
    case.post(sam, "decisions", **escalation).raise_for_status()

    confirming = {"action": "confirm", "reason": "I agree."}
    refusal(case.post(ada, "decisions", **confirming), 403)
    assert "second person" in refusal(case.post(sam, "decisions", **confirming), 403)
    assert ticks(sam.get(case.page)) == [f"{number}:escalated" for number in rest[:4]]
    read = case.post(staff.sue, "decisions", **confirming).json()
    assert (read["status"], read["assignee"]) == ("confirmed", ada.name)
    told = [(each["kind"], each["author"], len(each["alerts"])) for each in read["history"]]
    assert told == [
        ("close", ada.name, 1),
        ("escalate", ada.name, 4),
        ("escalate", sam.name, 1),
        ("confirm", staff.sue.name, 5),
    ]

    own = ada.get(f"/v1/alerts/{rest[0]}").json()["history"]
    batch_id = case.batch.rpartition("/")[2]
    assert [(each["kind"], each["batch_id"], each["disposition"]) for each in own] == [
        ("escalate", batch_id, "money_laundering"),
        ("confirm", batch_id, None),
    ]
    with service.context.database.read() as session:
        final = final_decisions(session)
    assert [final[each].confirmed for each in case.ids] == [False] + [True] * 5

    case.post(ada, "comments", text="Asked the branch.").raise_for_status()
    comment = ("case.comment", str(case.number))
    assert len(entries(service, subject=f"case:{case.number}")) == 12
    assert entries(service, account=case.ids[0]) == [("alert.close", str(first)), comment]
    assert comment not in entries(service, subject=case.number)

    read = case.post(sam, "decisions", action="reopen", reason="New facts.").json()
    assert (read["status"], read["assignee"], statuses(case)) == ("open", None, ["open"] * 6)


def test_a_stale_form_keeps_its_ticks_and_text_and_a_repeated_one_counts_once(service, case, staff):
    ada = staff.ada
    chosen = ticks(ada.get(case.page))[1:3]
    typed = {"alerts": chosen, "action": "escalate", "reason": "My <long> reason"}
    send, before = form_on(ada, case.page, "decisions"), case.read()["revision"]
    later = [edge | {"amount": 4321} for edge in case.edges]
    service.admin.score(json={"edges": later, "queue_share": 0.25})
    refusal(case.post(ada, "decisions", action="close", reason=REASON, revision=before), 409)
    refused = send(**typed, disposition="fraud")
    assert (refused.status_code, ticks(refused)) == (409, chosen)
    for text in ("My &lt;long&gt; reason</textarea>", '"fraud" selected', "New or changed"):
        assert text in refused.text

    send, comment = (form_on(ada, case.page, name) for name in ("decisions", "comments"))
    answers = at_once([lambda: send(**typed, disposition="")] * 2)
    answers += [comment(text="Asked the branch.") for _ in range(2)]
    assert [answer.status_code for answer in answers] == [303] * 4
    assert [each["kind"] for each in case.read()["history"]] == ["escalate", "comment"]
    assert statuses(case) == ["open", "escalated", "escalated", "open", "open", "open"]

    # A button passes over the ticked accounts that it does not apply to.
    page = staff.sam.get(case.page)
    assert len(ticks(page)) == 6
    form_on(staff.sam, case.page, "decisions")(alerts=ticks(page), action="confirm", reason=REASON)
    assert statuses(case) == ["open", "confirmed", "confirmed", "open", "open", "open"]
    before = case.read()["revision"]
    staff.bo.post(f"/v1/alerts/{case.alerts[0]}/comments", json={"text": "I know them."})
    refusal(case.post(ada, "decisions", action="close", reason=REASON, revision=before), 409)


def test_one_box_ticks_the_accounts_on_a_large_cases_other_pages(make_case, staff):
    case = make_case(own_chain(f"{secrets.token_hex(4)}-", 102), queue_share=1)
    ada, first_page = staff.ada, ticks(staff.ada.get(case.page))
    assert (len(first_page), len(ticks(ada.get(f"{case.page}?offset=100")))) == (100, 3)
    assert "Also the 3 accounts on the other pages" in ada.get(case.page).text

    typed = {"alerts": first_page[2:], "others": "true", "action": "escalate", "reason": REASON}
    send = form_on(ada, case.page, "decisions")
    assert [send(**typed).status_code for _ in range(2)] == [303, 303]
    assert statuses(case) == ["open"] * 2 + ["escalated"] * 101
    form_on(ada, case.page, "decisions")(alerts=first_page[:1], action="close", reason=REASON)
    assert statuses(case)[:3] == ["false_positive", "open", "escalated"]
