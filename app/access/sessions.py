"""Signing in and out."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sinktrace.app.access import people, tries
from sinktrace.app.access.credentials import NOBODY, digest, folded, password_matches
from sinktrace.app.access.tables import Person, SignIn, SignInLink, SignInMethod
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.kit.errors import ConflictError, UnauthenticatedError
from sinktrace.app.kit.roles import Caller, Role

LINK_MINUTES = 15
_WRONG = "The name or the password is wrong."


@dataclass(frozen=True)
class Browser:
    address: str
    mark: str = ""


@dataclass(frozen=True)
class Cookies:
    token: str
    mark: str


def sign_in(
    context: Context, browser: Browser, name: str, password: str, new_password: str | None = None
) -> Cookies:
    """Start a session. With `new_password`, change the password and end all others first."""
    with context.database.write() as session:
        seen = people.person_named(session, name)
        known = browser.mark if seen and tries.is_marked(seen, browser.mark) else None
        # A new password starts a new count, so an admin's reset also lets its owner back in.
        target = seen.password_hash if seen and seen.has_password else folded(name)
        try_id = tries.start_try(session, target, browser.address, known)
    matches = password_matches(seen.password_hash if seen else None, password)
    if seen is None:
        raise UnauthenticatedError(_WRONG)
    if matches and not seen.removed_at:
        with context.database.write() as session:
            tries.forgive_try(session, try_id)
    with context.database.write() as session:
        take_turns(session.connection(), "access")
        # While the password was being checked, it may have been reset or the person removed.
        person = session.get_one(Person, seen.id)
        if matches and person.password_hash == seen.password_hash and not person.removed_at:
            if new_password is not None:
                people.set_password(session, person.name, person.id, new_password)
            token = start_session(context, session, person, browser.address, SignInMethod.PASSWORD)
            return Cookies(token, tries.browser_mark(person))
        record(session, NOBODY, "person.sign_in_failed", seen.name, {"address": browser.address})
    raise UnauthenticatedError(_WRONG)


def create_link(session: Session, id_or_name: str) -> str:
    """The code of a link that signs the person in once. It replaces their earlier one."""
    person = people.find_person(session, id_or_name)
    if person.state != "active":
        raise ConflictError(f"{person.name} has been {person.state}, and cannot sign in.")
    code, expires_at = secrets.token_urlsafe(32), now() + timedelta(minutes=LINK_MINUTES)
    session.merge(SignInLink(person_id=person.id, digest=digest(code), expires_at=expires_at))
    record(session, COMMAND_LINE, "person.sign_in_link", person.name, {"expires_at": expires_at})
    return code


def sign_in_by_link(context: Context, address: str, code: str) -> str:
    current = (SignInLink.digest == digest(code), SignInLink.expires_at > now())
    with context.database.write() as session:
        take_turns(session.connection(), "access")
        used = session.scalar(delete(SignInLink).where(*current).returning(SignInLink.person_id))
        if used is None:
            raise UnauthenticatedError(
                "This link is wrong, has been used or has expired. Make another on the server."
            )
        person = session.get_one(Person, used)
        return start_session(context, session, person, address, SignInMethod.LINK)


def sign_out(session: Session, caller: Caller, token: str) -> None:
    ended = delete(SignIn).filter_by(digest=digest(token)).returning(SignIn.digest)
    if session.scalar(ended):
        record(session, caller.name, "person.sign_out", caller.person)


def signed_in(session: Session, token: str, passwords: bool) -> Caller:
    current = [SignIn.digest == digest(token), SignIn.expires_at > now()]
    if not passwords:
        current.append(SignIn.method != SignInMethod.PASSWORD)
    person = session.scalar(select(Person).join(SignIn).where(*current))
    if person is None or person.state != "active":
        raise UnauthenticatedError("Your session has ended. Sign in again.")
    return Caller(f"person:{person.id}", person.name, Role(person.role))


def csrf_token(token: str) -> str:
    """What a page may hold of a cookie: it proves the page is ours, and gives no cookie away."""
    return hmac.digest(token.encode(), b"csrf", "sha256").hex()


def start_session(
    context: Context, session: Session, person: Person, address: str, method: SignInMethod
) -> str:
    """Returns the value of its cookie."""
    token = secrets.token_urlsafe(32)
    expires_at = now() + timedelta(hours=context.settings.session_hours)
    session.execute(delete(SignIn).where(SignIn.expires_at < now()))
    session.add(
        SignIn(digest=digest(token), person_id=person.id, expires_at=expires_at, method=method)
    )
    record(session, person.name, "person.sign_in", person.name, {"address": address, "by": method})
    return token
