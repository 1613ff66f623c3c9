import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import anyio
import pytest
from joserfc import jwt
from sqlalchemy import func, select, update

from sinktrace.app.access.sign_on.attempts import AttemptSecrets
from sinktrace.app.access.sign_on.provider import Provider, ProviderError
from sinktrace.app.access.sign_on.settings import sign_on_settings
from sinktrace.app.access.tables import SignInLink, SignOnAttempt
from sinktrace.app.kit.database import now
from sinktrace.app.operations.backup import back_up
from sinktrace.app.operations.restore import restore
from tests.app.access.sign_on.faults import FAULTS
from tests.app.access.sign_on.provider import MockProvider, cause, sign_on, to_provider, who
from tests.app.access.staff import PASSWORD, audited, csrf_of, hire, signed_in, try_password
from tests.app.harness import Service, refusal
from tests.app.reviewing import command


def query(address):
    return dict(parse_qsl(urlsplit(address).query))


def use_link(client, link):
    form = {"csrf": csrf_of(client.get("/sign-in/link")), "code": link.strip().partition("#")[2]}
    return client.post("/sign-in/link", data=form)


def test_two_tabs_each_return_to_their_own_page_and_never_to_another_site(bank):
    client, subject = bank.client(None), bank.provider.employ()
    targets = {"/alerts?q=a%26b": "/alerts?q=a%26b", "/models": "/models", "//x.invalid": "/"}
    ways_back = [bank.provider.authorize(to_provider(client, each), subject) for each in targets]
    assert [client.get(back).headers["location"] for back in ways_back] == list(targets.values())
    assert who(client) == (subject, "analyst")
    asked = query(client.get("/sign-on", headers={"Host": "x.invalid"}).headers["location"])
    assert asked["redirect_uri"] == f"{bank.address}/sign-on/callback" and "prompt" not in asked


def test_a_state_works_once_in_its_own_browser_and_in_time(bank):
    own, other, subject = bank.client(None), bank.client(None), bank.provider.employ()
    address = to_provider(own)
    back = bank.provider.authorize(address, subject)
    to_provider(other)
    for client, tried in ((other, back), (bank.client(None), back), (own, f"{back}x")):
        assert "not begun in this browser" in cause(client.get(tried), 401)
    assert own.get(back).status_code == 303
    again = own.get(bank.provider.authorize(address, subject))
    assert "has been used" in cause(again, 401) and f"still signed in as {subject}." in again.text
    assert "still signed in" not in other.get(back).text
    late = bank.provider.authorize(to_provider(other), subject)
    with bank.context.database.write() as session:
        session.execute(update(SignOnAttempt).values(expires_at=now()))
    assert "took too long" in cause(other.get(late), 401)


def test_a_code_from_another_attempt_or_issuer_and_a_denial_are_refused(bank):
    client, subject = bank.client(None), bank.provider.employ()
    first, second, third = (bank.provider.authorize(to_provider(client), subject) for _ in range(3))
    mixed = {"state": query(first)["state"], "code": query(second)["code"]}
    assert "nonce is wrong" in cause(client.get("/sign-on/callback", params=mixed), 401)
    assert "no token (invalid_grant)" in cause(client.get(second), 502)
    assert "another issuer" in cause(client.get(f"{third}&iss=another"), 401)
    denied = {"state": query(to_provider(client))["state"], "error": "access_denied"}
    assert "(access_denied)" in cause(client.get("/sign-on/callback", params=denied), 401)
    assert audited(bank, subject) == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_token_signs_nobody_in(bank, fault):
    part, wrong, told = FAULTS[fault]
    setattr(bank.provider, part, wrong)
    subject = bank.provider.employ()
    assert told in cause(sign_on(bank, subject).answer, 401)
    assert audited(bank, subject) == []


def test_a_token_for_several_audiences_must_name_us_as_its_party(bank):
    subject, own = bank.provider.employ(), bank.settings["oidc_client_id"]
    bank.provider.claims = {"aud": [own, "another"]}
    assert "authorized party" in cause(sign_on(bank, subject).answer, 401)
    bank.provider.claims["azp"] = own
    assert who(sign_on(bank, subject))


def test_a_token_may_have_certificates_in_its_header(bank):
    def with_chain(header, claims, key):
        return jwt.encode(header | {"x5c": ["QUJD" * 500] * 3}, claims, key)

    bank.provider.signer, subject = with_chain, bank.provider.employ()
    assert who(sign_on(bank, subject)) == (subject, "analyst")


def test_the_secret_goes_in_the_form_only_if_the_provider_takes_nothing_else(bank):
    subject = bank.provider.employ()
    for methods, in_form in ((["post", "basic"], False), (["post"], True)):
        supported = [f"client_secret_{method}" for method in methods]
        bank.provider.metadata = {"token_endpoint_auth_methods_supported": supported}
        sign_on(bank, subject)
        sent = bank.provider.token_form.get("client_secret")
        assert sent == (bank.settings["oidc_client_secret"] if in_form else None)


def test_a_rotated_key_is_taken_at_once_and_no_secret_is_logged(bank):
    subject = bank.provider.employ()
    assert who(sign_on(bank, subject))
    bank.provider.rotating = True
    assert who(sign_on(bank, subject)) and who(sign_on(bank, subject))
    told = bank.log.read_text() + repr(bank.context.settings) + bank.admin.get("/v1/audit").text
    told += repr(sign_on_settings(bank.context.settings))
    assert not [
        s for s in (*bank.provider.secrets, bank.settings["oidc_client_secret"]) if s in told
    ]


@pytest.mark.parametrize(
    ("metadata", "told"),
    [
        ({"issuer": "http://localhost/another"}, "SINKTRACE_OIDC_ISSUER must match"),
        ({"token_endpoint": "ftp://localhost/token"}, "token_endpoint is not an HTTPS address"),
        ({"jwks_uri": None}, "jwks_uri is not an HTTPS address"),
    ],
)
def test_discovery_is_checked(bank, metadata, told):
    bank.provider.metadata = metadata
    assert told in cause(bank.client(None).get("/sign-on"), 502)


def test_passwords_keys_and_sessions_work_while_the_provider_is_down(bank):
    client, subject = bank.client(None), bank.provider.employ()
    earlier, back = sign_on(bank, subject), bank.provider.authorize(to_provider(client), subject)
    bank.provider.stop()
    try:
        for address in ("/sign-on", back):
            assert "cannot be reached" in cause(client.get(address), 502)
        assert who(earlier) and who(bank.admin) and who(signed_in(bank, hire(bank, "analyst")))
    finally:
        bank.provider.start()
    assert who(sign_on(bank, subject))


@pytest.mark.sqlite_only
def test_a_silent_provider_holds_up_no_other_page(bank):
    client, more_than_threads = bank.client(None), 45
    bank.provider.answering.clear()
    with ThreadPoolExecutor(more_than_threads) as pool:
        waiting = [pool.submit(client.get, "/sign-on") for _ in range(more_than_threads)]
        time.sleep(0.5)
        assert bank.admin.get("/v1/people").status_code == 200
        assert not any(each.done() for each in waiting)
    assert all("did not answer within 5 s" in cause(each.result(), 502) for each in waiting)


@pytest.mark.sqlite_only
def test_a_private_authority_is_trusted_only_when_it_is_named(bank, need, tmp_path):
    files = certificate, key = str(tmp_path / "ca.pem"), str(tmp_path / "key.pem")
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    options = ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    subprocess.run([need("openssl"), *made.split(), *options], check=True, capture_output=True)
    mock = MockProvider(files)

    def begin(ca_file):
        changes = {"oidc_issuer": mock.issuer, "oidc_ca_file": ca_file}
        provider = Provider(sign_on_settings(bank.context.settings.model_copy(update=changes)))
        with ThreadPoolExecutor(1) as own_loop:
            return own_loop.submit(anyio.run, provider.authorization_url, AttemptSecrets(""), False)

    found = [begin(ca_file) for ca_file in (certificate, None)]
    mock.stop()
    assert found[0].result().startswith(f"{mock.issuer}/oauth2/authorize?")
    with pytest.raises(ProviderError, match="certificate is not trusted"):
        found[1].result()


def test_a_link_works_once_and_not_late_nor_after_removal_or_a_restore(bank, new_service, tmp_path):
    def link():
        return command(bank, "people", "sign-in-link", name).stdout

    name, client = hire(bank, "analyst"), bank.client(None)
    replaced, good = link(), link()
    assert use_link(client, replaced).status_code == 401
    assert client.post("/sign-in/link", data={"code": good.split("#")[1]}).status_code == 403
    back_up(bank.context, tmp_path / "backup")
    assert use_link(client, good).status_code == 303 and who(client) == (name, "analyst")
    assert "has been used" in cause(use_link(bank.client(None), good), 401)
    assert good.strip().split("#")[1] not in bank.log.read_text() + bank.admin.get("/v1/audit").text
    made = ("command line", "person.sign_in_link")
    assert audited(bank, name, "person.sign") == [made, made, (name, "person.sign_in")]

    late = link()
    with bank.context.database.write() as session:
        session.execute(update(SignInLink).values(expires_at=now()))
    assert use_link(client, late).status_code == 401
    before_removal = link()
    bank.admin.delete(f"/v1/people/{name}")
    assert link() == ""
    bank.admin.post(f"/v1/people/{name}/reinstate")
    assert use_link(client, before_removal).status_code == 401

    restore(new_service.context, tmp_path / "backup")
    with new_service.context.database.read() as session:
        assert session.scalar(select(func.count()).select_from(SignInLink)) == 0


def test_a_second_process_with_passwords_off_ends_what_the_first_began(bank, tmp_path):
    name, subject = hire(bank, "admin"), bank.provider.employ()
    before, client = signed_in(bank, name), bank.client(None)
    back = bank.provider.authorize(to_provider(client), subject)
    shared = bank.settings | {"database_url": bank.context.database.url, "passwords": False}
    with closing(Service(tmp_path, **shared)) as off:
        off.start("--no-worker")
        assert who(before) is None
        assert client.get(back.replace(bank.address, off.address)).status_code == 303
        assert who(client) == (subject, "analyst")
        refusal(signed_in(bank, name).get(f"{off.address}/v1/alerts"), 401)

        guest = off.client(None)
        assert 'type="password"' not in guest.get("/sign-in").text
        form = {"csrf": csrf_of(guest.get("/sign-in/link")), "name": name, "password": PASSWORD}
        assert "switched off" in cause(guest.post("/sign-in", data=form), 403)
        assert "switched off" in refusal(off.admin.post(f"/v1/people/{name}/password"), 409)
        added = off.admin.post("/v1/people", json={"name": "no password", "role": "analyst"}).json()
        assert (added["password"], added["has_password"]) == (None, False)
        assert try_password(bank.client(None), "no password", "").status_code == 401

        assert use_link(guest, command(bank, "people", "sign-in-link", name).stdout).is_redirect
        assert who(guest) == (name, "admin")
        assert 'type="password"' not in guest.get("/account").text
        assert "Reset password" not in guest.get("/people").text
