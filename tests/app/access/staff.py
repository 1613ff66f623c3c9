"""People and their browsers' sessions, for tests."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sqlalchemy import select, update

from sinktrace.app.access.keys import create_key
from sinktrace.app.access.people import create_person
from sinktrace.app.access.tables import Person, SignIn
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.audit.views import VIEW
from sinktrace.app.kit.database import now
from sinktrace.app.kit.roles import Role

PASSWORD = "correct horse battery"


def hire(service, role):
    name = f"{role}-{secrets.token_hex(3)}"
    with service.context.database.write() as session:
        create_person(session, "test", name, Role(role), PASSWORD)
    return name


def with_key(service, role, name=None):
    """A client with the key of a person who has no other."""
    client = service.client(None)
    client.name = name or f"{role}-{secrets.token_hex(3)}"
    with service.context.database.write() as session:
        client.headers["Authorization"] = f"Bearer {create_key(session, client.name, Role(role))}"
    return client


def csrf_of(page):
    return re.search(r'name="csrf" content="(\w+)"', page.text)[1]


def try_password(client, name, password=PASSWORD, **fields):
    form = {"csrf": csrf_of(client.get("/sign-in")), "name": name, "password": password}
    return client.post("/sign-in", data=form | fields, headers={"X-CSRF-Token": ""})


def signed_in(service, name, password=PASSWORD):
    """A client with a session, which sends its CSRF token in the header."""
    client = service.client(None)
    assert try_password(client, name, password).status_code == 303
    client.headers["X-CSRF-Token"], client.name = csrf_of(client.get("/account")), name
    return client


def audited(service, subject, kind=""):
    """Who did what to a subject, oldest first, but for viewing it."""
    entries = select(AuditEntry.actor, AuditEntry.action).filter_by(subject=str(subject))
    entries = entries.where(~AuditEntry.action.endswith(VIEW))
    entries = entries.where(AuditEntry.action.startswith(kind)).order_by(AuditEntry.number)
    with service.context.database.read() as session:
        return [tuple(entry) for entry in session.execute(entries)]


def at_once(calls):
    start = Barrier(len(calls))

    def call_with_the_others(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(call_with_the_others, calls))


def form_of(page, action):
    """The hidden fields of the page's form that posts to this address."""
    form = re.search(rf'<form[^>]* action="{re.escape(action)}".*?</form>', page.text, re.DOTALL)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def expire(service, name):
    with service.context.database.write() as session:
        person = select(Person.id).filter_by(name=name).scalar_subquery()
        session.execute(update(SignIn).filter_by(person_id=person).values(expires_at=now()))


def enter_password(page, name):
    """On the sign-in form, in a browser."""
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")
