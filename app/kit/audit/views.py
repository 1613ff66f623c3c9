"""What a request has shown of customers' data, as the audit log is to have it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from sinktrace.app.kit.database import now
from sinktrace.ingest.values.ids import normalise_id

VIEW = ".view"
"""How the action of every view ends, and of no other entry."""

_LONGEST_SEARCH = 200


@dataclass(frozen=True)
class Viewing:
    """`account` is whose page it is, or with `is_part`, whose page it may be a part of."""

    actor: str
    action: str
    subject: str
    details: Mapping[str, Any]
    account: str | None = None
    is_part: bool = False
    at: datetime = field(default_factory=now)

    @property
    def key(self) -> bytes:
        """The same for a view and its repeats, by whatever route."""
        shown = {name: value for name, value in self.details.items() if name != "path"}
        return _digest(self.actor, self.action, self.subject, shown)

    @property
    def page_key(self) -> bytes:
        return _digest(self.actor, self.account)


def _digest(*parts: object) -> bytes:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).digest()


@dataclass
class ShownData:
    """A route says here what it shows. `is_part` tells that a page has asked for it."""

    path: str
    is_part: bool = False
    noted: list[Viewing] = field(default_factory=list)

    def views_of(self, actor: str) -> list[Viewing]:
        return [replace(view, actor=actor) for view in self.noted]

    def account(self, node_id: str, typed: str | None = None) -> None:
        """Asking for an account can show its owner. An entry of its own then names both."""
        asked = node_id if typed in (None, node_id) else normalise_id(typed)
        details = {} if asked == node_id else {"id": asked}
        self._add("account", node_id, details, node_id, self.is_part and not details)

    def alert(self, number: int, node_id: str, case: int | None) -> None:
        self._add("alert", str(number), {"id": node_id, "case": case}, node_id)

    def case(self, number: int, ids: Iterable[str], *, for_print: bool = False) -> None:
        """Accounts move between cases, so the entry names those that it had."""
        part = {"part": "print"} if for_print else {}
        self._add("case", str(number), {"ids": sorted(set(ids)), **part})

    def listed(
        self, name: Literal["alerts", "cases", "clearances"], search: str | None = None
    ) -> None:
        self.part_of("list", name, None, search)

    def part_of(self, kind: str, subject: str, part: str | None, search: str | None = None) -> None:
        """Many accounts at once, such as a batch's queue."""
        sought = search and normalise_id(search[:_LONGEST_SEARCH])
        self._add(kind, subject, {"part": part, "search": sought})

    def first_rows(self, kind: str, subject: str) -> None:
        self.part_of(kind, subject, "first rows")

    def log_search(self, account: str, subject: str) -> None:
        """Only one that seeks something. Paging through the whole log would shift its own pages."""
        if sought := account or subject.removeprefix("account:"):
            self.part_of("audit", "log", None, sought)

    def trace(self, place: str, ids: Iterable[str], reference: str | None) -> None:
        """One that starts from transfers, between these ids."""
        self._add("trace", place, {"ids": sorted(set(ids)), "reference": reference})

    def _add(
        self,
        kind: str,
        subject: str,
        details: Mapping[str, Any],
        account: str | None = None,
        is_part: bool = False,
    ) -> None:
        said = {name: value for name, value in details.items() if value} | {"path": self.path}
        self.noted.append(Viewing("", kind + VIEW, subject, said, account, is_part))
