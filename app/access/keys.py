"""API keys. Only a hash is stored; a key has 256 random bits, so a quick hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.access.roles import Caller, Role
from sinktrace.app.access.tables import ApiKey
from sinktrace.app.database import now
from sinktrace.app.errors import ConflictError, NotFoundError, UnauthenticatedError
from sinktrace.models.errors import InputError

_ACTIVE = select(ApiKey).where(ApiKey.revoked_at.is_(None))


def create_key(session: Session, name: str, role: Role) -> str:
    """Store a new key and return it. It cannot be shown again."""
    name = name.strip()
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError("A key's name must be 1 to 100 printable characters.")
    key = f"st_{secrets.token_urlsafe(32)}"
    session.add(ApiKey(name=name, role=role, digest=_digest(key)))
    return key


def list_keys(session: Session) -> Sequence[ApiKey]:
    return session.scalars(select(ApiKey).order_by(ApiKey.created_at)).all()


def revoke_key(session: Session, id_or_name: str) -> ApiKey:
    named = (ApiKey.id == id_or_name) | (ApiKey.name == id_or_name)
    found = session.scalars(_ACTIVE.where(named)).all()
    if not found:
        raise NotFoundError("No active key has that id or name. `sinktrace keys list` shows them.")
    if len(found) > 1:
        ids = ", ".join(key.id for key in found)
        raise ConflictError(f"{len(found)} keys are named {id_or_name!r}. Give one id: {ids}.")
    found[0].revoked_at = now()
    return found[0]


def authenticate(session: Session, key: str) -> Caller:
    found = session.scalar(_ACTIVE.where(ApiKey.digest == _digest(key)))
    if found is None:
        raise UnauthenticatedError("The API key is unknown or has been revoked.")
    return Caller(id=f"key:{found.id}", name=found.name, role=Role(found.role))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
