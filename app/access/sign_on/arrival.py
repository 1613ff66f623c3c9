"""What becomes of somebody whom the provider has signed in."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from sinktrace.app.access import people
from sinktrace.app.access.credentials import NOBODY
from sinktrace.app.access.sessions import start_session
from sinktrace.app.access.sign_on import identities
from sinktrace.app.access.sign_on.claims import Visitor
from sinktrace.app.access.sign_on.clashes import find_clash
from sinktrace.app.access.tables import Identity, Person, SignInMethod
from sinktrace.app.kit.audit.log import SERVICE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ForbiddenError

_REFUSALS = {
    "removed": "You have been removed from this service. An admin can reinstate you.",
    "no mapped group": "You are in no group that has access to this service.",
    "no groups claim": "You are in no group that has access: the provider named no groups at all.",
    "waiting": "You may already have an account here, so an admin must first link you to it, or "
    "admit you as a new person. You are on their list, under Access.",
}


def sign_on(context: Context, visitor: Visitor, address: str, cookies: Mapping[str, str]) -> str:
    """Returns a session's cookie. What a refusal changes is committed before it is raised."""
    with context.database.write() as session:
        person = _person_of(session, visitor, cookies)
        if person and not person.removed_at:
            people.follow_groups(session, person, visitor.role)
        if person and person.state == "active":
            return start_session(context, session, person, address, SignInMethod.SIGN_ON)
        reason = _reason(visitor, person)
        told = {"address": address, "reason": reason, "issuer": visitor.issuer}
        told |= {"name": visitor.names[0]} | ({"person": person.name} if person else {})
        record(session, NOBODY, "identity.refuse", visitor.subject, told)
    raise ForbiddenError(_REFUSALS[reason])


def _person_of(session: Session, visitor: Visitor, cookies: Mapping[str, str]) -> Person | None:
    identity = identities.identity_at(session, visitor.issuer, visitor.subject)
    if identity is None:
        if visitor.role is None:
            return None
        # Only this once: another name or browser must not end the wait.
        clash = find_clash(session, visitor, cookies)
        identity = Identity(issuer=visitor.issuer, subject=visitor.subject, waits_because=clash)
        session.add(identity)
        if clash is None:
            person = people.create_person(session, SERVICE, visitor.names[0], visitor.role, None)
            person.vouched_for = False
            identities.attach(session, SERVICE, identity, person)
    identity.name, identity.email = visitor.names[0], visitor.email
    identity.role, identity.seen_at = visitor.role, now()
    return identities.person_of(session, identity)


def _reason(visitor: Visitor, person: Person | None) -> str:
    if person and person.removed_at:
        return "removed"
    if visitor.role:
        return "waiting"
    return "no mapped group" if visitor.has_groups_claim else "no groups claim"
