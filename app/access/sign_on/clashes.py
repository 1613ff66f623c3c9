"""Whether somebody who signs on for the first time may already be known here.

A likeness only ever makes them wait for an admin. It never makes them that person.
"""

import re
import unicodedata
from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.access import people, tries
from sinktrace.app.access.credentials import checked_name, folded
from sinktrace.app.access.sign_on.claims import Visitor
from sinktrace.app.access.tables import ApiKey, Identity
from sinktrace.models.errors import InputError


def find_clash(session: Session, visitor: Visitor, cookies: Mapping[str, str]) -> str | None:
    """Why they must wait, in words for the admin."""
    name, everybody = folded(visitor.names[0]), people.list_people(session)
    if not _is_usable(name) or name in {person.id for person in everybody}:
        return "Their name cannot be used here."
    taken = {person.name for person in everybody} | set(session.scalars(select(ApiKey.holder)))
    if name in taken:
        return f"The name {name} is taken."
    identities = session.scalars(select(Identity)).all()
    for other in identities:
        if other.email and folded(other.email) == folded(visitor.email):
            return f"The identity {other.name} has the same e-mail address."
    for person in everybody:
        if tries.is_marked(person, cookies.get(tries.mark_cookie(person.name), "")):
            return f"Their browser has signed in as {person.name}."
    # The provider itself says that these are other people.
    linked = {other.person_id for other in identities if other.issuer == visitor.issuer}
    others = {person.name for person in everybody if person.id in linked and not person.removed_at}
    alike = [k for k in sorted(taken - others) if any(look_alike(k, n) for n in visitor.names)]
    return f"Their name is like {', '.join(alike)}." if alike else None


def look_alike(one: str, other: str) -> bool:
    """As do ada, Ada Lovelace and ada.lovelace@bank.example; or the last two and alovelace."""
    few, many = sorted((_words(one), _words(other)), key=len)
    if not few:
        return False
    first, last = many[0], many[-1]
    shortened = (first[0] + last, first + last[0], last + first[0]) if many[1:] else ()
    return set(few) <= set(many) or "".join(few) in ("".join(many), *shortened)


def _words(name: str) -> list[str]:
    """Without accents, and without the domain of name@domain or DOMAIN\\name."""
    own = unicodedata.normalize("NFKD", name.casefold()).partition("@")[0].rpartition("\\")[2]
    return re.findall(r"[^\W_]+", "".join(c for c in own if not unicodedata.combining(c)))


def _is_usable(name: str) -> bool:
    try:
        return bool(checked_name(name, self_chosen=True))
    except InputError:
        return False
