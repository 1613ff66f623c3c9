"""API keys. Only a hash is stored."""

import secrets
from collections.abc import Sequence, Set
from datetime import UTC, datetime, timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from sinktrace.app.access.credentials import checked_name, digest, folded
from sinktrace.app.access.tables import ApiKey, Person
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.database import new_id, now, take_turns
from sinktrace.app.kit.errors import ConflictError, NotFoundError, UnauthenticatedError
from sinktrace.app.kit.roles import LONGEST_KEY_DAYS, Caller, Permission, Role
from sinktrace.models.errors import InputError


def current_keys() -> Select[ApiKey]:
    """Those that work, or will again when their holder's suspension ends."""
    unexpired = ApiKey.expires_at.is_(None) | (ApiKey.expires_at > now())
    return select(ApiKey).where(ApiKey.revoked_at.is_(None), unexpired)


def expiry_after(days: int | None) -> datetime | None:
    return None if days is None else now() + timedelta(days=days)


def create_key(
    session: Session,
    name: str,
    role: Role,
    *,
    holder: str | None = None,
    actor: str = COMMAND_LINE,
    key_id: str | None = None,
    expires_at: datetime | None = None,
) -> str:
    """Store a new key and return it. It cannot be shown again.

    A form names `key_id` beforehand, so that it makes one key however often it is sent.
    """
    name = checked_name(name)
    holder = folded(checked_name(holder or name))
    if expires_at and not now() < expires_at <= now() + timedelta(days=LONGEST_KEY_DAYS):
        raise InputError(f"A key's expiry must lie within the next {LONGEST_KEY_DAYS:,} days.")
    take_turns(session.connection(), "access")
    person = session.scalar(select(Person).filter_by(name=holder))
    if person and person.state != "active":
        raise ConflictError(f"{holder} has been {person.state}, and can be given no key.")
    if key_id and (made := session.get(ApiKey, key_id)):
        raise ConflictError(
            f"This form has already made the key {made.name}, so no other was made. If you did "
            "not copy that key, revoke it and create another."
        )
    key, key_id = f"st_{secrets.token_urlsafe(32)}", key_id or new_id()
    expires_at = expires_at and expires_at.astimezone(UTC)
    told = {"name": name, "role": role} | ({"expires_at": expires_at} if expires_at else {})
    session.add(ApiKey(id=key_id, holder=holder, digest=digest(key), **told))
    record(session, actor, "key.create", key_id, {**told, "person": holder})
    return key


def create_own_key(
    session: Session,
    caller: Caller,
    name: str,
    role: Role,
    expires_at: datetime | None,
    key_id: str | None = None,
) -> str:
    """A key that the caller holds. It lasts no longer than the key that makes it."""
    if latest := caller.key_expires_at:
        expires_at = expires_at or latest
        if expires_at > latest:
            raise ConflictError(
                f"Your key expires at {latest:%F %T} UTC, and can make none that lasts longer."
            )
    holder, actor = caller.person, caller.name
    return create_key(
        session, name, role, holder=holder, actor=actor, key_id=key_id, expires_at=expires_at
    )


def list_keys(session: Session) -> Sequence[ApiKey]:
    return session.scalars(select(ApiKey).order_by(ApiKey.created_at)).all()


def revoke_key(session: Session, id_or_name: str, actor: str = COMMAND_LINE) -> ApiKey:
    take_turns(session.connection(), "access")
    named = (ApiKey.id == id_or_name) | (ApiKey.name == id_or_name)
    found = session.scalars(current_keys().where(named)).all()
    if not found:
        raise NotFoundError("No active key has that id or name. `sinktrace keys list` shows them.")
    if len(found) > 1:
        ids = ", ".join(key.id for key in found)
        raise ConflictError(f"{len(found)} keys are named {id_or_name!r}. Give one id: {ids}.")
    _revoke(session, actor, found[0])
    return found[0]


def keys_held(session: Session, holder: str) -> Sequence[ApiKey]:
    held = current_keys().filter_by(holder=holder)
    return session.scalars(held.order_by(ApiKey.created_at)).all()


def revoke_keys_beyond(session: Session, actor: str, holder: str, allowed: Set[Permission]) -> None:
    for key in keys_held(session, holder):
        if key.exceeds(allowed):
            _revoke(session, actor, key)


def find_key(session: Session, key: str) -> ApiKey:
    found = session.scalar(select(ApiKey).filter_by(digest=digest(key), revoked_at=None))
    if found is None:
        raise UnauthenticatedError("The API key is unknown or has been revoked.")
    return found


def authenticate(session: Session, key: str) -> Caller:
    found = find_key(session, key)
    if found.state == "expired":
        raise UnauthenticatedError(
            f"The API key expired at {found.expires_at:%F %T} UTC. An admin can make a new one."
        )
    if found.state == "suspended":
        raise UnauthenticatedError(
            "The API key's holder is suspended. It works again once they sign on with a group "
            "that has access."
        )
    role = Role(found.role)
    return Caller(f"key:{found.id}", _actor(found), role, found.holder, found.expires_at)


def actors_of(session: Session, person: str) -> set[str]:
    """The names under which the records cite a person: their own, and those of all their keys."""
    held = session.scalars(select(ApiKey).filter_by(holder=folded(person)))
    return {person, folded(person), *map(_actor, held)}


def _actor(key: ApiKey) -> str:
    # A key cannot pass for somebody else by its name.
    return key.name if folded(key.name) == key.holder else f"{key.holder} (key {key.name})"


def _revoke(session: Session, actor: str, key: ApiKey) -> None:
    key.revoked_at = now()
    record(session, actor, "key.revoke", key.id, {"name": key.name, "person": key.holder})
