"""A browser's trips to the provider. They are in the database, so any process can end one."""

import hmac
import secrets
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import delete

from sinktrace.app.access.tables import SignOnAttempt
from sinktrace.app.kit.database import Database, now

_TIME_TO_SIGN_ON = timedelta(minutes=15)
_LONGEST_TARGET = 8000


@dataclass(frozen=True, repr=False)
class AttemptSecrets:
    """All follow from the browser's cookie and the state, so the database holds none of them."""

    cookie: str
    state: str = field(default_factory=lambda: secrets.token_urlsafe(32))

    @property
    def digest(self) -> str:
        return self._derived("attempt")

    @property
    def nonce(self) -> str:
        return self._derived("nonce")

    @property
    def verifier(self) -> str:
        return self._derived("verifier")

    def _derived(self, purpose: str) -> str:
        return hmac.digest(self.cookie.encode(), f"{purpose} {self.state}".encode(), "sha256").hex()


def begin_attempt(database: Database, attempt: AttemptSecrets, target: str) -> None:
    target = target if len(target) <= _LONGEST_TARGET else "/"
    expires_at = now() + _TIME_TO_SIGN_ON
    with database.write() as session:
        session.execute(delete(SignOnAttempt).where(SignOnAttempt.expires_at < now()))
        session.add(SignOnAttempt(digest=attempt.digest, target=target, expires_at=expires_at))


def end_attempt(database: Database, attempt: AttemptSecrets) -> str | None:
    """Where the browser was going. None if it began no such attempt, or has already ended it."""
    current = (SignOnAttempt.digest == attempt.digest, SignOnAttempt.expires_at > now())
    with database.write() as session:
        return session.scalar(delete(SignOnAttempt).where(*current).returning(SignOnAttempt.target))
