"""Takes views to the audit log. A thread writes them, so that no read waits for a write."""

import json
import logging
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.index import read_details
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.audit.views import VIEW, Viewing
from sinktrace.app.kit.database import Database, escape, take_turns, unescape
from sinktrace.app.kit.outages import log_failure

WINDOW = timedelta(minutes=15)
"""An entry stands for its reader's repeats of the view within this time."""
MOST_WAITING_BYTES = 64 * 2**20
MOST_REMEMBERED = 50_000

_log = logging.getLogger(__name__)
# What Python takes to hold a view, beside its text.
_BYTES_EACH = 1000
_AT_ONCE = 200
_REST_SECONDS, _RETRY_SECONDS, _CATCH_UP_SECONDS = 0.2, 2, 3
# Two processes' views of one moment can reach the log in either order.
_SAME_MOMENT = timedelta(seconds=5)


@dataclass
class _Span:
    """The time of an entry, and of the last view that it stands for."""

    first: datetime
    last: datetime


@dataclass(frozen=True)
class _Waiting:
    view: Viewing
    span: _Span
    size: int


@dataclass(frozen=True)
class _Loss:
    first: datetime
    last: datetime
    count: int


class ViewLog:
    """One for each web process. `lost` counts the views that found no room to wait."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed = threading.Condition()
        self._recent: OrderedDict[bytes, _Span] = OrderedDict()
        self._waiting: deque[_Waiting] = deque()
        self._losses: dict[str, _Loss] = {}
        self._writer: threading.Thread | None = None
        self._bytes = self._written = self._failures = self.lost = 0
        self._hurried = self._closing = self._failing = False

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def add(self, views: Iterable[Viewing]) -> None:
        with self._changed:
            for view in views:
                self._add(view)
            if self._has_work() and self._writer is None:
                self._writer = threading.Thread(target=self._keep_writing, daemon=True)
                self._writer.start()

    def catch_up(self) -> int:
        """Give the views so far a short time to be written. Returns how many still wait."""
        with self._changed:
            due, failures = self._written + self.waiting, self._failures
            if self._waiting:
                self._hurried = True
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._written >= due or self._failures > failures, _CATCH_UP_SECONDS
                )
            return max(due - self._written, 0)

    def close(self) -> None:
        """Write all that waits, unless the database refuses it once more."""
        with self._changed:
            self._closing, writer = True, self._writer
            self._changed.notify_all()
        if writer:
            writer.join()
        if count := self.waiting + sum(loss.count for loss in self._losses.values()):
            _log.error("Stopping with views that are not in the audit log", extra={"views": count})

    def _has_work(self) -> bool:
        return bool(self._waiting or self._losses)

    def _add(self, view: Viewing) -> None:
        key = view.key
        span = (view.is_part and self._span(view.page_key, view.at)) or self._span(key, view.at)
        if span:
            span.last = max(span.last, view.at)
            return
        size = _BYTES_EACH + len(json.dumps([view.subject, view.details]))
        if self._bytes + size > MOST_WAITING_BYTES:
            self._lose(view)
            return
        span = _Span(view.at, view.at)
        self._waiting.append(_Waiting(view, span, size))
        self._bytes += size
        for each in (key, view.page_key) if view.account else (key,):
            self._recent[each] = span
            self._recent.move_to_end(each)
        # Forgetting costs only a look at the log, which has the last word on repeats.
        while len(self._recent) > MOST_REMEMBERED:
            self._recent.popitem(last=False)

    def _span(self, key: bytes, at: datetime) -> _Span | None:
        span = self._recent.get(key)
        return span if span and _stands_for(span.first, _Span(at, at)) else None

    def _lose(self, view: Viewing) -> None:
        if not self._losses:
            _log.error("Too many views wait for the audit log, so new ones are only counted")
        loss = self._losses.get(view.actor, _Loss(view.at, view.at, 0))
        self._losses[view.actor] = _Loss(loss.first, view.at, loss.count + 1)
        self.lost += 1

    def _keep_writing(self) -> None:
        while True:
            with self._changed:
                some = list(islice(self._waiting, _AT_ONCE))
                losses = dict(self._losses) if len(some) == self.waiting else {}
                is_last_try, self._hurried = self._closing, False
            is_written = self._try_writing(some, losses)
            with self._changed:
                if is_written:
                    self._take_out(some, losses)
                else:
                    self._failures += 1
                self._changed.notify_all()
                if not (is_written and len(some) == _AT_ONCE):
                    # Views gather meanwhile, and other writers get their turn.
                    pause = _REST_SECONDS if is_written else _RETRY_SECONDS
                    self._changed.wait_for(lambda: self._hurried or self._closing, pause)
                if not self._has_work() or (is_last_try and not is_written):
                    self._writer = None
                    return

    def _try_writing(self, some: Sequence[_Waiting], losses: dict[str, _Loss]) -> bool:
        try:
            with self._database.write() as session:
                take_turns(session.connection(), "views")
                for view in self._without_repeats(session, some):
                    record(session, view.actor, view.action, view.subject, view.details, view.at)
                for actor, loss in losses.items():
                    details = {"views": loss.count, "until": loss.last.isoformat()}
                    record(session, actor, "audit.gap", "log", details, loss.first)
        except Exception as error:
            if not self._failing:
                log_failure(_log, "Views wait to be written to the audit log", error)
            self._failing = True
            return False
        if self._failing:
            _log.info("Views are written to the audit log again")
        self._failing = False
        return True

    def _without_repeats(self, session: Session, some: Sequence[_Waiting]) -> list[Viewing]:
        """Another process may have written one, or this one, in a commit that got no answer."""
        logged, new = _logged_near(session, [each.view for each in some]), []
        for each in some:
            times = logged[each.view.key]
            with self._changed:
                if earlier := [at for at in times if _stands_for(at, each.span)]:
                    each.span.first = max(earlier)
                    continue
            times.append(each.view.at)
            new.append(each.view)
        return new

    def _take_out(self, some: Sequence[_Waiting], losses: dict[str, _Loss]) -> None:
        for _ in some:
            self._bytes -= self._waiting.popleft().size
        self._written += len(some)
        for actor, loss in losses.items():
            since = self._losses.pop(actor)
            if since.count > loss.count:
                self._losses[actor] = _Loss(loss.last, since.last, since.count - loss.count)


def _stands_for(entry_time: datetime, span: _Span) -> bool:
    return entry_time - _SAME_MOMENT <= span.first and span.last < entry_time + WINDOW


def _logged_near(session: Session, views: Sequence[Viewing]) -> dict[bytes, list[datetime]]:
    """By key, the times of the entries that could stand for these views."""
    found = defaultdict(list)
    if times := [view.at for view in views]:
        # The time alone is to pick the index, as a reader or an action has years of entries.
        query = select(AuditEntry).where(
            AuditEntry.at.between(min(times) - WINDOW, max(times) + _SAME_MOMENT),
            AuditEntry.subject.in_({escape(view.subject) for view in views}),
            AuditEntry.action.endswith(VIEW),
        )
        for row in session.scalars(query):
            details = read_details(row.details)
            view = Viewing(unescape(row.actor), row.action, unescape(row.subject), details)
            found[view.key].append(row.at)
    return found
