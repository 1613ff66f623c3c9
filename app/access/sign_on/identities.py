"""Linking identities to people, which is an admin's act."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.access import people
from sinktrace.app.access.credentials import checked_name, digest
from sinktrace.app.access.keys import revoke_keys_beyond
from sinktrace.app.access.tables import Identity, Person
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.roles import PERMISSIONS, Role
from sinktrace.models.errors import InputError


def is_subject(given: object) -> bool:
    return isinstance(given, str) and 0 < len(given) <= 255 and given.isprintable()


def list_identities(session: Session) -> Sequence[tuple[Identity, Person | None]]:
    """Those that wait come first."""
    order = (Identity.person_id.is_not(None), Identity.created_at)
    found = session.execute(select(Identity, Person).outerjoin(Person).order_by(*order))
    return [(identity, person) for identity, person in found]


def identity_at(session: Session, issuer: str, subject: str) -> Identity | None:
    """In order to change it: other changes of access wait until the transaction ends."""
    take_turns(session.connection(), "access")
    if not issuer:
        raise ConflictError("Single sign-on is not set up: SINKTRACE_OIDC_ISSUER is empty.")
    if not is_subject(subject):
        raise InputError("A subject must be 1 to 255 printable characters.")
    return session.scalar(select(Identity).filter_by(issuer=issuer, subject=subject))


def person_of(session: Session, identity: Identity) -> Person | None:
    return session.get_one(Person, identity.person_id) if identity.person_id else None


def link(session: Session, actor: str, id_or_name: str, issuer: str, subject: str) -> Identity:
    """Say that this identity is that person. It need not have signed on yet.

    If its first sign-on made a second person of them, that one is removed.
    """
    identity = identity_at(session, issuer, subject)
    person = people.find_person(session, id_or_name)
    if people.identity_of(session, person):
        raise ConflictError(f"{person.name} already has an identity. Unlink it first.")
    if identity is None:
        identity = Identity(issuer=issuer, subject=subject)
        session.add(identity)
    elif second := person_of(session, identity):
        if second.vouched_for or second.removed_at:
            raise ConflictError(f"That identity is {second.name}'s. Unlink it first.")
        people.remove_person(session, actor, second.id)
        second.vouched_for = True
        _detach(session, actor, identity, second)
    attach(session, actor, identity, person)
    if identity.seen_at and identity.role is None and not person.removed_at:
        people.follow_groups(session, person, None)
    return identity


def admit(session: Session, actor: str, name: str | None, issuer: str, subject: str) -> Identity:
    """Make a new person of a waiting identity. Under a key holder's name, they are that holder."""
    identity = identity_at(session, issuer, subject)
    if identity is None:
        raise NotFoundError(f"No identity with the subject {subject!r} has signed on.")
    if identity.person_id:
        raise ConflictError("That identity is already a person's.")
    if identity.role is None:
        raise ConflictError("That identity was in no mapped group when it was last seen.")
    role, name = Role(identity.role), checked_name(name or identity.name, self_chosen=True)
    person = people.create_person(session, actor, name, role, None)
    revoke_keys_beyond(session, actor, person.name, PERMISSIONS[role])
    attach(session, actor, identity, person)
    return identity


def unlink(session: Session, actor: str, id_or_name: str) -> Identity:
    """The identity then waits for an admin. The keys go, as it may have made them."""
    person = people.find_person(session, id_or_name)
    identity = people.identity_of(session, person)
    if identity is None:
        raise ConflictError(f"{person.name} has no identity.")
    if person.removed_at:
        raise ConflictError(f"{person.name} has been removed, and the link keeps them out.")
    people.keep_an_admin(session, actor, person)
    _detach(session, actor, identity, person)
    people.end_sessions(session, person)
    revoke_keys_beyond(session, actor, person.name, set())
    return identity


def attach(session: Session, actor: str, identity: Identity, person: Person) -> None:
    """From now on the provider is their way in: a password would get round its checks."""
    identity.person_id, identity.waits_because, person.password_hash = person.id, None, ""
    people.end_sessions(session, person)
    _record(session, actor, "identity.link", identity, person)


def identity_fingerprint(identity: Identity) -> str:
    shown = [identity.person_id, identity.name, identity.email, identity.role, identity.earlier]
    return digest(repr(shown))[:16]


def unchanged_identity(session: Session, identity_id: str, seen: str) -> Identity:
    """Refuse a form whose page showed the identity otherwise than it now is."""
    take_turns(session.connection(), "access")
    identity = session.get(Identity, identity_id)
    if identity is None:
        raise NotFoundError(f"There is no identity {identity_id!r}.")
    if identity_fingerprint(identity) != seen:
        raise ConflictError(
            "Nothing was changed: that form was sent before, or the identity changed after its "
            "page was loaded. This is how things now stand."
        )
    return identity


def _detach(session: Session, actor: str, identity: Identity, person: Person) -> None:
    identity.person_id, person.suspended_at = None, None
    identity.waits_because = f"It was unlinked from {person.name}."
    identity.earlier = [*identity.earlier, {"person": person.name, "until": now().isoformat()}]
    _record(session, actor, "identity.unlink", identity, person)


def _record(session: Session, actor: str, action: str, identity: Identity, person: Person) -> None:
    told = {"issuer": identity.issuer, "person": person.name}
    record(session, actor, action, identity.subject, told)
