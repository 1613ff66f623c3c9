import json

import pytest

from sinktrace.app.access.sign_on.claims import visitor_of
from sinktrace.app.access.sign_on.settings import sign_on_settings
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.settings import Settings
from tests.app.access.sign_on.provider import ANALYSTS, ROLES, SUPERVISORS
from tests.app.harness import run

pytestmark = pytest.mark.sqlite_only

# Nothing here is contacted.
GOOD = {
    "public_url": "https://sinktrace.invalid",
    "oidc_issuer": "https://login.invalid/realm/",
    "oidc_client_id": "sinktrace",
    "oidc_client_secret": "a secret",
    "oidc_roles": json.dumps(ROLES),
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in GOOD),
        ("public_url", "http://sinktrace.invalid"),
        ("oidc_issuer", "http://login.invalid"),
        ("oidc_issuer", "http://localhost.invalid"),
        ("oidc_issuer", "login.invalid"),
        ("oidc_issuer", "https://login.invalid:port"),
        ("oidc_issuer", "https://login.invalid/.well-known/openid-configuration"),
        ("oidc_roles", "it=admin"),
        ("oidc_roles", "{}"),
        ("oidc_roles", '[["it", "admin"]]'),
        ("oidc_roles", '{"it": "submitter"}'),
        ("oidc_roles", '{"admin": ["it"]}'),
        ("oidc_roles", '{"it": "analyst", "it": "admin"}'),
        ("oidc_scopes", "profile groups"),
        ("oidc_ca_file", __file__),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(SetupError, match=f"^SINKTRACE_{name.upper()} "):
        sign_on_settings(Settings(**GOOD | {name: value}))


def test_a_mistyped_variable_is_named(monkeypatch):
    monkeypatch.setenv("SINKTRACE_OIDC_GROUP_CLAIM", "roles")
    with pytest.raises(SetupError, match=r"^SINKTRACE_OIDC_GROUP_CLAIM is no setting"):
        sign_on_settings(Settings(**GOOD))


def test_the_service_does_not_start_with_no_way_in(tmp_path):
    result = run(tmp_path, "serve", "--port", "0", "--no-worker", passwords="off")
    assert result.returncode and "SINKTRACE_PASSWORDS can be off only when" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("groups", {"groups": [ANALYSTS, SUPERVISORS]}, "supervisor"),
        ("groups", {"groups": [SUPERVISORS, "audit"]}, "auditor"),
        ("groups", {"groups": ["audit", "it"]}, "admin"),
        ("groups", {"groups": "IT"}, None),
        ("realm_access.roles", {"realm_access": {"roles": ["it"]}}, "admin"),
        ("https://bank.invalid/groups", {"https://bank.invalid/groups": "audit"}, "auditor"),
        ("roles", {"groups": ["it"]}, None),
    ],
)
def test_the_role_that_groups_give(claim, claims, role):
    settings = sign_on_settings(Settings(**GOOD, oidc_groups_claim=claim))
    assert visitor_of(settings, claims | {"sub": "1"}).role == role
