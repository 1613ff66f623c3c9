"""Walking the chain, to find an entry that was altered, removed or slipped in."""

import re
from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.index import index_agrees
from sinktrace.app.kit.audit.log import entry_hash
from sinktrace.app.kit.audit.tables import AuditEntry, AuditHead
from sinktrace.models.errors import InputError
from sinktrace.models.progress import begin_stage, reach

_FIRST_HASH = "0" * 64
_MOST_FAULTS = 20


class Verification(BaseModel):
    intact: bool
    entries: int = Field(examples=[1204])
    head: str | None = Field(
        description="NUMBER:HASH of the last entry, to keep elsewhere. Null unless intact.",
        examples=[f"1204:{'7d1c09ab' * 8}"],
    )
    faults: list[str] = Field(description=f"The first {_MOST_FAULTS}.", examples=[[]])


def verify(session: Session, kept_head: str | None = None) -> Verification:
    """With a head from an earlier run, also find a log that was cut back or written anew."""
    kept = _parse_head(kept_head) if kept_head else None
    # One statement, so that the three agree while others are appending.
    count, last, head_number, head_hash = session.execute(
        select(
            func.count(AuditEntry.number),
            func.coalesce(func.max(AuditEntry.number), 0),
            select(AuditHead.number).limit(1).scalar_subquery(),
            select(AuditHead.hash).limit(1).scalar_subquery(),
        )
    ).one()
    begin_stage("checking the entries")
    faults = list(islice(_chain_faults(session, last), _MOST_FAULTS))
    if head_number is None:
        faults.append("The record of the chain's head has been removed.")
    elif head_number > last:
        faults.append(_missing(last + 1, head_number))
    elif head_number < last:
        faults.append(f"The chain should end at entry {head_number}, and goes on to {last}.")
    elif _hash_of(session, last) != head_hash:
        faults.append(f"Entry {last} is not the one that the chain ended with.")
    if kept and _hash_of(session, kept[0]) != kept[1]:
        faults.append(
            f"The log does not hold the kept head: up to entry {kept[0]}, it has been cut back "
            "or written anew."
        )
    begin_stage("checking their index")
    if not faults and not index_agrees(session.connection()):
        faults.append(
            "The entries are intact, but their index has been altered, so a search may miss some. "
            "`sinktrace audit reindex` builds it anew."
        )
    head = None if faults else f"{head_number}:{head_hash}"
    return Verification(intact=not faults, entries=count, head=head, faults=faults)


def _parse_head(text: str) -> tuple[int, str]:
    match = re.fullmatch(r"([0-9]{1,9}):([0-9a-f]{64})", text.strip().lower())
    if not match:
        raise InputError("Give the head as `sinktrace audit verify` printed it: NUMBER:HASH.")
    return int(match[1]), match[2]


def _hash_of(session: Session, number: int) -> str | None:
    if number == 0:
        return _FIRST_HASH
    return session.scalar(select(AuditEntry.hash).filter_by(number=number))


def _missing(first: int, last: int) -> str:
    which = f"Entry {first} has" if first == last else f"Entries {first} to {last} have"
    return f"{which} been removed."


def _chain_faults(session: Session, last: int) -> Iterator[str]:
    in_order = select(AuditEntry).where(AuditEntry.number <= last).order_by(AuditEntry.number)
    number, previous_hash = 0, _FIRST_HASH
    try:
        for entry in session.scalars(in_order.execution_options(yield_per=2000)):
            if entry.number > number + 1:
                yield _missing(number + 1, entry.number - 1)
            elif entry.hash != entry_hash(entry, previous_hash):
                yield f"Entry {entry.number} has been altered, or the hash of the one before it."
            number, previous_hash = entry.number, entry.hash
            reach(number / max(last, 1))
    except (TypeError, ValueError):
        # SQLite stores any value in any column.
        yield f"An entry after number {number} has been altered, and cannot be read."
