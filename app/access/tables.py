from collections.abc import Set
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint, exists, true
from sqlalchemy.orm import Mapped, column_property, mapped_column

from sinktrace.app.kit.database import TableRow, new_id, now
from sinktrace.app.kit.roles import PERMISSIONS, Permission, Role


class Person(TableRow):
    """A name never changes and is never given out again, so records can cite it.

    `password_hash` is empty for a person with no password. A person is suspended while the provider
    puts them in no mapped group. Nobody has vouched for one who was made by their first sign-on.
    """

    __tablename__ = "people"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    removed_at: Mapped[datetime | None]
    suspended_at: Mapped[datetime | None]
    vouched_for: Mapped[bool] = mapped_column(default=True, server_default=true())

    @property
    def state(self) -> str:
        return "removed" if self.removed_at else "suspended" if self.suspended_at else "active"

    @property
    def has_password(self) -> bool:
        return bool(self.password_hash)


class Identity(TableRow):
    """Somebody at a provider, by issuer and subject. With no person, it waits for an admin.

    `name`, `email` and `role` are as its last sign-on gave them, and identify nobody. `earlier`
    holds each `person` that it was linked to before, and `until` when.
    """

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    issuer: Mapped[str]
    subject: Mapped[str]
    person_id: Mapped[str | None] = mapped_column(ForeignKey(Person.id), unique=True)
    name: Mapped[str] = mapped_column(default="")
    email: Mapped[str] = mapped_column(default="")
    role: Mapped[str | None]
    waits_because: Mapped[str | None]
    earlier: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime | None]


class SignInMethod(StrEnum):
    PASSWORD = "password"
    SIGN_ON = "sign-on"
    LINK = "link"


class SignIn(TableRow):
    """A browser's session. Only the hash of its cookie is stored."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    person_id: Mapped[str] = mapped_column(ForeignKey(Person.id), index=True)
    expires_at: Mapped[datetime]
    method: Mapped[str] = mapped_column(server_default=SignInMethod.PASSWORD.value)


class SignInLink(TableRow):
    """Signs a person in once. Only the hash of its code is stored."""

    __tablename__ = "sign_in_links"

    person_id: Mapped[str] = mapped_column(ForeignKey(Person.id), primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]


class SignOnAttempt(TableRow):
    """A browser that was sent to the provider. `digest` is of its cookie and the state together."""

    __tablename__ = "sign_on_attempts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[str]
    expires_at: Mapped[datetime] = mapped_column(index=True)


class PasswordTry(TableRow):
    """A password that was wrong, or is being checked, once for each limit that it counts to."""

    __tablename__ = "password_tries"

    id: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[str] = mapped_column(primary_key=True, index=True)
    made_at: Mapped[datetime] = mapped_column(default=now, index=True)


class ApiKey(TableRow):
    """`holder` names who answers for the key. They need not be able to sign in."""

    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    holder: Mapped[str] = mapped_column(server_default="")
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    holder_is_suspended: Mapped[bool] = column_property(
        exists()
        .where(Person.name == holder, Person.suspended_at.is_not(None))
        .correlate_except(Person)
    )

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        if self.expires_at and self.expires_at <= now():
            return "expired"
        return "suspended" if self.holder_is_suspended else "active"

    def exceeds(self, allowed: Set[Permission]) -> bool:
        return not PERMISSIONS[Role(self.role)] <= allowed
