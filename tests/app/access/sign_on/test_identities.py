import os
import re
import secrets
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from sinktrace.app.access.people import reviewers
from sinktrace.app.access.sign_on.clashes import look_alike
from sinktrace.app.cli.commands import cli
from tests.app.access.sign_on.provider import ANALYSTS, SUPERVISORS, cause, sign_on, who
from tests.app.access.staff import (
    at_once,
    audited,
    form_of,
    hire,
    signed_in,
    try_password,
    with_key,
)
from tests.app.harness import environment, refusal


def identity(bank, subject):
    listed = bank.admin.get("/v1/identities").json()["items"]
    return next((each for each in listed if each["subject"] == subject), None)


def key_states(bank, holder):
    listed = bank.admin.get("/v1/keys").json()["items"]
    return [key["state"] for key in listed if key["holder"] == holder]


def link(bank, name, subject):
    return bank.admin.put(f"/v1/people/{name}/identity", json={"subject": subject})


def people(bank, *arguments):
    with patch.dict(os.environ, environment(bank.home, **bank.settings), clear=True):
        result = CliRunner().invoke(cli, ["people", *arguments])
    return str(result.exception or result.output)


def waits(bank, subject, client=None):
    assert "an admin must first link you" in cause(sign_on(bank, subject, client).answer, 403)
    return identity(bank, subject)["waits_because"]


def open_alert(bank):
    return bank.admin.get("/v1/alerts", params={"status": "open"}).json()["items"][0]["number"]


def decide(client, number, action):
    alert = client.get(f"/v1/alerts/{number}").json()
    return client.try_deciding(alert, action, f"Reason {secrets.token_hex(2)}.")


def test_a_first_sign_on_makes_one_person_with_no_password_who_keeps_their_name(bank):
    subject = bank.provider.employ(ANALYSTS, name="<b>Grace</b> Hopper")
    clients = at_once([lambda: sign_on(bank, subject)] * 3)
    name = "<b>grace</b> hopper"
    assert [who(client) for client in clients] == [(name, "analyst")] * 3
    assert audited(bank, name, "person.create") == [("sinktrace", "person.create")]
    assert "<b>" not in bank.admin.get("/people").text
    assert try_password(bank.client(None), name, "").status_code == 401
    assert 'type="password"' not in clients[0].get("/account").text
    bank.provider.employ(subject=subject, name="Grace Murray")
    assert who(sign_on(bank, subject)) == (name, "analyst")


def test_the_role_follows_the_groups_and_losing_them_ends_all_access(bank):
    subject, alert = bank.provider.employ([ANALYSTS, SUPERVISORS, "canteen"]), open_alert(bank)
    first = sign_on(bank, subject)
    strong, weak = (with_key(bank, role, subject) for role in ("supervisor", "analyst"))
    bank.admin.put(f"/v1/alerts/{alert}/assignee", json={"assignee": subject}).raise_for_status()
    bank.provider.employ([ANALYSTS], subject)
    assert who(sign_on(bank, subject)) == who(first) == (subject, "analyst")
    assert [bool(who(key)) for key in (strong, weak)] == [False, True]
    assert "way round" in refusal(bank.admin.post(f"/v1/people/{subject}/password"), 409)

    bank.provider.claims = {"groups": None, "_claim_names": {"groups": "src1"}}
    assert "too many" in cause(sign_on(bank, subject).answer, 502) and who(first)
    bank.provider.mend()

    bank.provider.employ(["canteen"], subject)
    assert "no group that has access" in cause(sign_on(bank, subject).answer, 403)
    assert not who(first) and "holder is suspended" in refusal(weak.get("/v1/alerts"), 401)
    assert key_states(bank, subject) == ["revoked", "suspended"]
    assert bank.admin.get(f"/v1/alerts/{alert}").json()["assignee"] is None
    with bank.context.database.read() as session:
        assert subject not in reviewers(session)
    assert "suspended" in people(bank, "sign-in-link", subject)

    bank.provider.employ([ANALYSTS], subject)
    assert who(sign_on(bank, subject)) == who(weak) == (subject, "analyst") and not who(first)
    for groups in (None, [ANALYSTS, "audit"]):
        back = sign_on(bank, bank.provider.employ(groups, subject))
    assert who(back) == (subject, "auditor") and key_states(bank, subject) == ["revoked"] * 2
    changes = [action for actor, action in audited(bank, subject, "person") if actor == "sinktrace"]
    acts = ("create", "role", *("suspend", "resume") * 2, "role")
    assert changes == [f"person.{act}" for act in acts]


def test_unlinking_a_suspended_person_wakes_none_of_their_keys(bank):
    subject = bank.provider.employ()
    sign_on(bank, subject)
    with_key(bank, "analyst", subject)
    sign_on(bank, bank.provider.employ([], subject))
    assert "Revoked the key" in people(bank, "unlink", subject)
    assert key_states(bank, subject) == ["revoked"]


@pytest.mark.parametrize("groups", [None, [], ["CN=AML Analysts"], "aml", {"it": 1}, [["it"]]])
def test_no_mapped_group_makes_no_person(bank, groups):
    subject = bank.provider.employ(groups)
    assert "no group that has access" in cause(sign_on(bank, subject).answer, 403)
    assert audited(bank, subject) == [("nobody", "identity.refuse")]
    assert identity(bank, subject) is None


def test_a_removed_person_stays_out_under_any_name(bank):
    subject = bank.provider.employ(name="mary.jackson", email="mj@bank.example")
    session = sign_on(bank, subject)
    bank.admin.delete("/v1/people/mary.jackson")
    bank.provider.employ(["it"], subject, "somebody else", email="mj@bank.example")
    assert "been removed" in cause(sign_on(bank, subject).answer, 403) and not who(session)
    assert "keeps them out" in refusal(bank.admin.delete("/v1/people/mary.jackson/identity"), 409)
    refusal(link(bank, hire(bank, "analyst"), subject), 409)
    assert "same e-mail" in waits(bank, bank.provider.employ(email="MJ@bank.example"))
    assert "like mary.jackson" in waits(bank, bank.provider.employ(name="mjackson"))
    assert bank.admin.post("/v1/people/mary.jackson/reinstate").json()["password"] is None
    assert who(sign_on(bank, subject)) == ("mary.jackson", "admin")


def test_whoever_may_be_known_here_waits_and_a_new_name_does_not_help(bank):
    name, holder = hire(bank, "supervisor"), with_key(bank, "supervisor", "Dorothy").name
    for claims, told in (
        ({"name": name.upper()}, f"The name {name} is taken."),
        ({"name": holder}, "The name dorothy is taken."),
        ({"email": f"{name}@bank.example"}, name),
        ({"given_name": "Dorothy", "family_name": "Vaughan"}, "like dorothy"),
        ({"name": "Command Line"}, "cannot be used"),
        ({"name": "sinktrace"}, "cannot be used"),
    ):
        subject = bank.provider.employ(**claims)
        assert told in waits(bank, subject)
    for posing in (None, f"{name} (KEY laptop)"):
        answer = bank.admin.post("/v1/identities/admit", json={"subject": subject, "name": posing})
        assert "its own meaning" in refusal(answer, 422)
    assert waits(bank, bank.provider.employ(subject=subject))
    assert f"signed in as {name}" in waits(bank, bank.provider.employ(), signed_in(bank, name))


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        *((n, True) for n in ("ada", "Lovelace, Ada", "alovelace", "adal", "BANK\\AdaLovelace")),
        *((n, False) for n in ("ada.byron@bank.example", "bank", "adam", "---")),
    ],
)
def test_names_that_look_alike(other, alike):
    assert (
        look_alike("ada.lovelace@bank.example", other) is look_alike(other, "Adà Lovelace") is alike
    )


def test_linking_ends_the_password_and_unlinking_makes_no_new_person(bank):
    name = hire(bank, "supervisor")
    subject, by_password = bank.provider.employ(), signed_in(bank, name)
    assert "no password" in people(bank, "link", name, subject)
    assert not who(by_password) and try_password(bank.client(None), name).status_code == 401
    session, key = sign_on(bank, subject), with_key(bank, "analyst", name)
    assert who(session) == (name, "analyst")
    assert "already has an identity" in refusal(link(bank, name, "another"), 409)
    assert f"is {name}'s" in refusal(link(bank, hire(bank, "analyst"), subject), 409)

    alert = open_alert(bank)
    assert decide(session, alert, "escalate").status_code == 201
    assert "Revoked the key" in people(bank, "unlink", name)
    assert not who(session) and not who(key)
    assert waits(bank, bank.provider.employ([SUPERVISORS], subject)).endswith(f"from {name}.")
    assert re.search(rf"^{subject} .* waiting: It was", people(bank, "identities"), re.MULTILINE)
    assert "as supervisor" in people(bank, "admit", subject)
    assert "could sign in as" in refusal(decide(sign_on(bank, subject), alert, "confirm"), 403)
    assert decide(bank.admin, alert, "return").status_code == 201
    acts = [action for actor, action in audited(bank, subject, "identity") if actor != "nobody"]
    assert acts == ["identity.link", "identity.unlink", "identity.link"]


def test_a_second_account_that_nothing_gave_away_confirms_nothing_of_the_first(bank):
    name, alert = hire(bank, "supervisor"), open_alert(bank)
    subject = bank.provider.employ([SUPERVISORS])
    old, new = signed_in(bank, name), sign_on(bank, subject)
    colleague = sign_on(bank, bank.provider.employ(["it"]))
    for first, second, third in ((old, new, bank.admin), (new, old, colleague)):
        assert decide(first, alert, "escalate").status_code == 201
        assert "not yet known to be two" in refusal(decide(second, alert, "confirm"), 403)
        assert decide(third, alert, "return").status_code == 201

    assert decide(new, alert, "escalate").status_code == 201
    assert f"Removed {subject}.\nLinked {name}," in people(bank, "link", name, subject)
    assert not who(new)
    assert "could sign in as" in refusal(decide(sign_on(bank, subject), alert, "confirm"), 403)
    assert decide(bank.admin, alert, "return").status_code == 201

    own = who(colleague)[0]
    assert decide(bank.admin, alert, "escalate").status_code == 201
    assert "Another admin" in refusal(colleague.post(f"/v1/people/{own}/vouch"), 409)
    assert colleague.get("/people").text.count("can vouch for you") == 1
    refusal(decide(colleague, alert, "return"), 403)
    assert bank.admin.post(f"/v1/people/{own}/vouch").json()["vouched_for"]
    assert decide(colleague, alert, "return").status_code == 201
    assert audited(bank, own, "person.vouch") == [("admin", "person.vouch")]


def test_a_key_holder_who_is_admitted_keeps_only_the_keys_that_their_role_allows(bank):
    strong, weak = (with_key(bank, role, "katherine") for role in ("admin", "analyst"))
    subject = bank.provider.employ(name="katherine.johnson")
    waits(bank, subject)
    body = {"subject": subject, "name": "Katherine"}
    assert bank.admin.post("/v1/identities/admit", json=body).json()["person"] == "katherine"
    refusal(bank.admin.post("/v1/identities/admit", json=body | {"name": "again"}), 409)
    assert who(sign_on(bank, subject)) == who(weak) == ("katherine", "analyst") and not who(strong)


def test_a_stale_form_links_and_admits_nobody(bank):
    def forms():
        page = bank.admin.get("/people")
        row = re.search(rf"Subject {subject}.*?</tr>", page.text, re.DOTALL)[0]
        address = re.search(r'action="([^"]*)/link"', row)[1]
        to = re.search(rf'value="([^"]*)"[^>]*>{name}<', row)[1]
        return address, form_of(page, f"{address}/link") | {"to": to, "name": "unheard of"}

    name = hire(bank, "analyst")
    subject = bank.provider.employ(name=name)
    waits(bank, subject)
    address, old = forms()
    waits(bank, bank.provider.employ(["it"], subject, name))
    for act in ("link", "admit"):
        assert "Nothing was changed" in cause(bank.admin.post(f"{address}/{act}", data=old), 409)
    old = forms()[1]
    with_key(bank, "analyst", name)
    assert "Nothing was changed" in cause(bank.admin.post(f"{address}/link", data=old), 409)
    fresh = forms()[1]
    answers = at_once([lambda: bank.admin.post(f"{address}/link", data=fresh)] * 2)
    assert sorted(answer.status_code for answer in answers) == [303, 409]
    assert who(sign_on(bank, subject)) == (name, "admin")
