import errno
import re
import secrets
from datetime import datetime, timedelta, timezone
from unittest.mock import patch

import pytest
from sqlalchemy import update

from sinktrace.app.access.key_uses import KeyUses
from sinktrace.app.access.keys import authenticate, create_key, keys_held, list_keys, revoke_key
from sinktrace.app.access.people import reviewers
from sinktrace.app.access.tables import ApiKey
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError, NotFoundError, UnauthenticatedError
from sinktrace.app.kit.roles import Role
from sinktrace.models.errors import InputError
from tests.app.access.staff import form_of, with_key
from tests.app.harness import eventually, refusal
from tests.app.reviewing import command


@pytest.fixture
def session(new_service):
    with new_service.context.database.write() as session:
        yield session


def test_a_new_home_has_no_key(session):
    assert list_keys(session) == []


def test_of_two_keys_with_one_name_only_the_one_given_by_id_is_revoked(session):
    old, new = (create_key(session, "export", Role.SUBMITTER) for _ in range(2))
    with pytest.raises(ConflictError, match="2 keys are named 'export'"):
        revoke_key(session, "export")
    revoke_key(session, authenticate(session, old).id.removeprefix("key:"))
    with pytest.raises(UnauthenticatedError):
        authenticate(session, old)
    assert authenticate(session, new).role == Role.SUBMITTER
    with pytest.raises(NotFoundError):
        revoke_key(session, "import")


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "x" * 101])
def test_a_name_must_be_short_printable_text(session, name):
    with pytest.raises(InputError, match="name"):
        create_key(session, name, Role.ADMIN)


def listed(service, name):
    return next(k for k in service.admin.get("/v1/keys").json()["items"] if k["name"] == name)


def test_an_expired_key_is_told_so_and_counts_nowhere(idle_service):
    name, client = secrets.token_hex(4), idle_service.client(None)
    made = command(idle_service, "keys", "create", "--role", "analyst", "--expires-in", 30, name)
    client.headers["Authorization"] = f"Bearer {made.stdout.strip()}"
    assert client.get("/v1/batches").status_code == 200
    left = datetime.fromisoformat(listed(idle_service, name)["expires_at"]) - now()
    assert timedelta(days=29, hours=23) < left <= timedelta(days=30)
    with idle_service.context.database.write() as session:
        assert name in reviewers(session)
        session.execute(update(ApiKey).filter_by(name=name).values(expires_at=now()))
        assert name not in reviewers(session) and not keys_held(session, name)
    assert f"expired at {now():%F}" in refusal(client.get("/v1/batches"), 401)
    assert listed(idle_service, name)["state"] == "expired"
    assert f"Revoke: {name}" not in idle_service.admin.get("/people").text
    listing = command(idle_service, "keys", "list").stdout
    assert re.search(rf" {name} +\S+ \S+ +expired +{now():%F}", listing)


def test_a_key_makes_none_that_outlives_it(idle_service):
    def make(client, **body):
        return client.post("/v1/keys", json={"name": "made", "role": "admin"} | body)

    ends = (now() + timedelta(days=2)).astimezone(timezone(timedelta(hours=9)))
    assert make(idle_service.admin).json()["expires_at"] is None
    for wrong in (now().isoformat(), "2099-01-01T00:00", "9999-12-31T23:59:59-12:00"):
        refusal(make(idle_service.admin, expires_at=wrong), 422)
    key, client = make(idle_service.admin, expires_at=ends.isoformat()), idle_service.client(None)
    client.headers["Authorization"] = f"Bearer {key.json()['key']}"
    assert datetime.fromisoformat(make(client).json()["expires_at"]) == ends
    later = (ends + timedelta(seconds=1)).isoformat()
    assert "lasts longer" in refusal(make(client, expires_at=later), 409)
    form = form_of(client.get("/people"), "/people/keys") | {"name": "by page", "role": "admin"}
    assert client.post("/people/keys", data=form | {"days": 7}).status_code == 409
    assert client.post("/people/keys", data=form | {"days": ""}).status_code == 200
    assert datetime.fromisoformat(listed(idle_service, "by page")["expires_at"]) == ends


def test_a_use_is_stored_once_a_minute_and_no_request_waits_for_it(idle_service):
    client, later = with_key(idle_service, "auditor"), with_key(idle_service, "auditor")
    assert listed(idle_service, client.name)["last_used_at"] is None
    with idle_service.context.database.write() as session:
        session.execute(update(ApiKey).filter_by(name=client.name).values(role="auditor"))
        before = now()
        assert client.get("/v1/batches", timeout=10).status_code == 200
        after = now()
    used = eventually(lambda: listed(idle_service, client.name)["last_used_at"])
    assert before < datetime.fromisoformat(used) < after
    for each in (client, later):
        each.get("/v1/batches")
    eventually(lambda: listed(idle_service, later.name)["last_used_at"])
    assert listed(idle_service, client.name)["last_used_at"] == used


def test_a_use_that_cannot_be_stored_stops_no_later_one(new_service, caplog):
    database = new_service.context.database
    with database.write() as session:
        for name in ("lost", "kept"):
            create_key(session, name, Role.AUDITOR, key_id=name)
    uses = KeyUses(database)
    with patch.object(database, "write", side_effect=OSError(errno.ENOSPC, "full")):
        uses.note("lost")
        eventually(lambda: "disk is full" in caplog.text)
    uses.note("kept")

    def used():
        with database.read() as session:
            return [key.name for key in list_keys(session) if key.last_used_at]

    assert eventually(used) == ["kept"]
