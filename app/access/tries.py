"""Limits on wrong passwords. They are counted in the database, so all processes share them.

Every limit that refuses is on one name, so no run of guesses locks everybody out. A browser that
has signed in under a name before is counted apart, so nobody else's guesses lock it out at all.
"""

import hmac
import math
import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from sinktrace.app.access.credentials import digest, folded
from sinktrace.app.access.tables import PasswordTry, Person
from sinktrace.app.kit.database import new_id, now, take_turns
from sinktrace.app.kit.errors import TooManyError

WINDOW = timedelta(minutes=15)
FROM_ONE_PLACE, FROM_ANYWHERE = 5, 20
# An address that has been wrong this often, under any names, gets one try at each name.
SUSPECT_ADDRESS = 30


def start_try(session: Session, account: str, address: str, known_browser: str | None) -> str:
    """Count a try before its password is checked, so that a burst gets no more than a series."""
    take_turns(session.connection(), "password tries")
    session.execute(delete(PasswordTry).where(PasswordTry.made_at < now() - WINDOW))
    counted = []
    if known_browser:
        limits = {_bucket("browser", known_browser): FROM_ONE_PLACE}
    else:
        place = _bucket("address", address)
        suspect = session.execute(select(func.count()).where(PasswordTry.bucket == place))
        here = 1 if suspect.scalar_one() >= SUSPECT_ADDRESS else FROM_ONE_PLACE
        limits = {
            _bucket("account at", address, account): here,
            _bucket("account", account): FROM_ANYWHERE,
        }
        counted.append(place)
    for bucket, limit in limits.items():
        _check_room(session, bucket, limit)
    try_id = new_id()
    session.add_all(PasswordTry(id=try_id, bucket=bucket) for bucket in (*limits, *counted))
    return try_id


def forgive_try(session: Session, try_id: str) -> None:
    session.execute(delete(PasswordTry).filter_by(id=try_id))


def mark_cookie(name: str) -> str:
    return f"sinktrace_browser_{digest(folded(name))[:8]}"


def browser_mark(person: Person, nonce: str | None = None) -> str:
    """Shows that a browser knew this person's present password."""
    nonce = nonce or secrets.token_urlsafe(16)
    return f"{nonce}.{hmac.digest(person.password_hash.encode(), nonce.encode(), 'sha256').hex()}"


def is_marked(person: Person, mark: str) -> bool:
    due = browser_mark(person, mark.partition(".")[0])
    return person.has_password and hmac.compare_digest(due.encode(), mark.encode())


def _check_room(session: Session, bucket: str, limit: int) -> None:
    newest = select(PasswordTry.made_at).filter_by(bucket=bucket)
    blocking = session.scalar(newest.order_by(PasswordTry.made_at.desc()).offset(limit - 1))
    if blocking:
        minutes = math.ceil((blocking + WINDOW - now()) / timedelta(minutes=1))
        raise TooManyError(f"Too many wrong passwords. Try again in {max(minutes, 1)} min.")


def _bucket(*parts: str) -> str:
    # Hashed, as people type their password into the name's field.
    return digest(repr(parts))
