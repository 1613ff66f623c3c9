"""Whether two names are two people, as a second approval needs.

The provider says so of two of its identities, and an admin of the accounts that they make. Between
somebody who was made by signing on and an account with no identity, nobody has said so.
"""

from datetime import datetime

from sqlalchemy.orm import Session

from sinktrace.app.access import people
from sinktrace.app.access.tables import Person
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.errors import ConflictError


def doubt_of_second(session: Session, second: str, first: str, acted_at: datetime) -> str | None:
    """Why `second` may be the one who acted as `first`, in words for them."""
    pair = [people.person_named(session, name) for name in (first, second)]
    theirs, own = (person and people.identity_of(session, person) for person in pair)
    for link in own.earlier if own else ():
        if link["person"] == first and acted_at <= datetime.fromisoformat(link["until"]):
            return f"You could sign in as {first} when they escalated this, so ask somebody else."
    if theirs and own and theirs.issuer == own.issuer:
        return None
    for person in pair:
        if person and not person.vouched_for:
            return (
                f"{first} and {second} are not yet known to be two people, as {person.name} was "
                "made by single sign-on. If they are two, an admin or the command line can vouch "
                f"for {person.name}."
            )
    return None


def vouch(session: Session, actor: str, id_or_name: str, by: str | None = None) -> Person:
    """Say that a person has no other account here, and holds no key under another name."""
    person = people.find_person(session, id_or_name)
    if person.vouched_for:
        raise ConflictError(f"{person.name} needs nobody to vouch for them.")
    if person.name == by:
        raise ConflictError("Another admin, or the command line, must vouch for you.")
    person.vouched_for = True
    record(session, actor, "person.vouch", person.name)
    return person
