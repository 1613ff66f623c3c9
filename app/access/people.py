"""Adding and removing people, and changing their roles and passwords."""

from collections.abc import Sequence, Set

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sinktrace.app.access.credentials import checked_name, digest, folded, hash_password
from sinktrace.app.access.events import ReviewerLeft
from sinktrace.app.access.keys import current_keys, keys_held, revoke_keys_beyond
from sinktrace.app.access.tables import ApiKey, Identity, Person, SignIn, SignInLink
from sinktrace.app.kit.audit.log import COMMAND_LINE, SERVICE, record
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.kit.roles import PERMISSIONS, STAFF_ROLES, Permission, Role
from sinktrace.models.errors import InputError

REVIEWING = [role for role in Role if Permission.REVIEW_ALERTS in PERMISSIONS[role]]
_ACTIVE = (Person.removed_at.is_(None), Person.suspended_at.is_(None))


def create_person(
    session: Session, actor: str, name: str, role: Role, password: str | None
) -> Person:
    name = folded(checked_name(name))
    person = Person(name=name, role=_staff_role(role), password_hash=_hash_if_any(password))
    take_turns(session.connection(), "access")
    if earlier := person_named(session, name):
        remedy = " They were removed, and can be reinstated." if earlier.removed_at else ""
        raise ConflictError(f"There is already a person named {name}.{remedy}")
    session.add(person)
    session.flush()
    record(session, actor, "person.create", name, {"role": role})
    return person


def list_people(session: Session) -> Sequence[Person]:
    order = (Person.removed_at.is_not(None), Person.name)
    return session.scalars(select(Person).order_by(*order)).all()


def person_named(session: Session, name: str) -> Person | None:
    return session.scalar(select(Person).filter_by(name=folded(name)))


def identity_of(session: Session, person: Person) -> Identity | None:
    return session.scalar(select(Identity).filter_by(person_id=person.id))


def find_person(session: Session, id_or_name: str) -> Person:
    """In order to change them: other changes of access wait until the transaction ends."""
    take_turns(session.connection(), "access")
    person = session.get(Person, id_or_name) or person_named(session, id_or_name)
    if person is None:
        raise NotFoundError(f"There is no person {id_or_name!r}.")
    return person


def reviewers(session: Session) -> list[str]:
    """The names of the people, and of the holders of keys, who can review alerts."""
    people = select(Person.name).where(Person.role.in_(REVIEWING), *_ACTIVE)
    keys = current_keys().where(ApiKey.role.in_(REVIEWING), ~ApiKey.holder_is_suspended)
    return sorted(session.scalars(people.union(keys.with_only_columns(ApiKey.holder))))


def set_role(session: Session, actor: str, id_or_name: str, role: Role) -> Person:
    person = _to_change(session, id_or_name)
    if person.role != _staff_role(role):
        keep_an_admin(session, actor, person)
        _give_role(session, actor, person, role)
    return person


def follow_groups(session: Session, person: Person, role: Role | None) -> None:
    """Apply the role that the provider's groups give, even to the last admin.

    None suspends them and their keys. It revokes none, as a mistyped setting may be the cause.
    """
    if role is None:
        if not person.suspended_at:
            person.suspended_at = now()
            end_sessions(session, person)
            record(session, SERVICE, "person.suspend", person.name)
            publish(session, ReviewerLeft(SERVICE, person.name))
        return
    if person.suspended_at:
        person.suspended_at = None
        record(session, SERVICE, "person.resume", person.name)
    if person.role != role:
        _give_role(session, SERVICE, person, role)


def end_sessions(session: Session, person: Person) -> None:
    for table in (SignIn, SignInLink):
        session.execute(delete(table).filter_by(person_id=person.id))


def set_password(session: Session, actor: str, id_or_name: str, password: str) -> Person:
    """Signs the person out everywhere."""
    password_hash = hash_password(password)
    person = _to_change(session, id_or_name)
    if identity_of(session, person):
        raise ConflictError(
            f"{person.name} uses single sign-on, and a password would be a way round it. Unlink "
            "their identity first."
        )
    person.password_hash = password_hash
    end_sessions(session, person)
    record(session, actor, "person.password", person.name)
    return person


def remove_person(session: Session, actor: str, id_or_name: str) -> Person:
    """Ends their sessions, revokes their keys and frees their alerts. Their records stay."""
    person = _to_change(session, id_or_name)
    keep_an_admin(session, actor, person)
    person.removed_at = now()
    end_sessions(session, person)
    record(session, actor, "person.remove", person.name)
    _take_back(session, actor, person, set())
    return person


def reinstate_person(session: Session, actor: str, id_or_name: str, password: str | None) -> Person:
    """Somebody who uses single sign-on is given no password."""
    password_hash = _hash_if_any(password)
    person = _to_change(session, id_or_name, removed=True)
    person.removed_at = None
    person.password_hash = "" if identity_of(session, person) else password_hash
    record(session, actor, "person.reinstate", person.name, {"role": person.role})
    return person


def fingerprint(session: Session, person: Person) -> str:
    """Changes with their role, password, identity, state or keys, and gives none of them away."""
    held = [key.id for key in keys_held(session, person.name)]
    identity = identity_of(session, person)
    signs_in = [person.password_hash, identity and identity.id, person.vouched_for]
    return digest(repr([person.role, signs_in, person.state, held]))[:16]


def check_unchanged(session: Session, person_id: str, seen: str) -> None:
    """Refuse a form whose page showed the person otherwise than they now are."""
    take_turns(session.connection(), "access")
    person = session.get(Person, person_id)
    if person is None:
        raise NotFoundError(f"There is no person {person_id!r}.")
    if fingerprint(session, person) != seen:
        raise ConflictError(
            f"Nothing was changed: that form was sent before, or the role, sign-in or keys of "
            f"{person.name} changed after its page was loaded. This is how things now stand."
        )


def _to_change(session: Session, id_or_name: str, removed: bool = False) -> Person:
    person = find_person(session, id_or_name)
    if bool(person.removed_at) != removed:
        raise ConflictError(f"{person.name} has {'not ' if removed else ''}been removed.")
    return person


def _hash_if_any(password: str | None) -> str:
    return "" if password is None else hash_password(password)


def _give_role(session: Session, actor: str, person: Person, role: Role) -> None:
    record(session, actor, "person.role", person.name, {"from": person.role, "to": role})
    person.role = role
    _take_back(session, actor, person, PERMISSIONS[role])


def _staff_role(role: Role) -> Role:
    if role not in STAFF_ROLES:
        raise InputError(f"The role {role} is for keys. A person is {', '.join(STAFF_ROLES)}.")
    return role


def keep_an_admin(session: Session, actor: str, leaving: Person) -> None:
    """Whoever has the command line can always make another."""
    admins = select(Person.id).where(Person.role == Role.ADMIN, *_ACTIVE)
    if actor != COMMAND_LINE and session.scalars(admins).all() == [leaving.id]:
        raise ConflictError(f"{leaving.name} is the only admin. Make another one first.")


def _take_back(session: Session, actor: str, person: Person, allowed: Set[Permission]) -> None:
    revoke_keys_beyond(session, actor, person.name, allowed)
    if Permission.REVIEW_ALERTS not in allowed:
        publish(session, ReviewerLeft(actor, person.name))
