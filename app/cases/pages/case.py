"""A case's page, and the forms on it."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response
from sqlalchemy.orm import Session

from sinktrace.app.access.people import reviewers
from sinktrace.app.alerts.dependencies import AlertReader, Number, Reviewer
from sinktrace.app.alerts.review.decisions import (
    STEPS,
    RepeatedDecisionError,
    Verdict,
    held_by_another,
    obstacles,
)
from sinktrace.app.alerts.tables import Action, Alert, Disposition
from sinktrace.app.cases.dependencies import Loaded, Ticked, Typed
from sinktrace.app.cases.finding import FoundCase, MergedError, find_case, find_successor
from sinktrace.app.cases.review import deciding, holding, regrouping
from sinktrace.app.cases.review.records import read_with_links
from sinktrace.app.cases.scheme.reading import scheme_of
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ForbiddenError
from sinktrace.app.kit.roles import Caller
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render, url

router = page_router()

ACCOUNTS_SHOWN = 100


@dataclass(frozen=True)
class CaseForms:
    """`offset` is among its accounts. `within` keeps "take the next" inside one batch."""

    request: Request
    context: AppContext
    shown: Shown
    number: Number
    offset: Offset = 0
    within: str | None = None

    def show(
        self, caller: Caller, status: int = 200, cause: str | None = None, **drafts: object
    ) -> Response:
        """A merged case shows as its successor."""
        with self.context.database.read() as session:
            found = find_successor(session, self.number)
            if found.row.id != self.number and not cause:
                return redirect(url(f"/cases/{found.row.id}", within=self.within))
            scheme = scheme_of(session, found.note_in(self.shown))
            offset = self.offset if self.offset < len(found.alerts) else 0
            rows = slice(offset, offset + ACCOUNTS_SHOWN)
            elsewhere = _beside(found, {each.id for each in found.alerts[rows]})
            return render(
                self.request,
                "case.html",
                status,
                **_choices(session, caller, found),
                case=read_with_links(session, self.context.settings, found, scheme, rows),
                scheme=scheme,
                tally=found.tally,
                statuses=[each.status for each in found.alerts],
                elsewhere=Counter(each.status for each in elsewhere),
                offset=offset,
                page_size=ACCOUNTS_SHOWN,
                fixed=regrouping.why_fixed(caller, found),
                reviewers=reviewers(session),
                dispositions=list(Disposition),
                within=self.within,
                cause=cause,
                drafts=drafts,
                now=now(),
            )

    def change(
        self, caller: Caller, change: Callable[[Session], object], **drafts: object
    ) -> Response:
        """A refusal shows the case as it now is, with what was typed."""
        try:
            with suppress(RepeatedDecisionError), self.context.database.write() as session:
                change(session)
        except MergedError as error:
            return self.show(caller, 409, f"{error} Nothing was recorded.", **drafts)
        except ForbiddenError as error:
            return self.show(caller, 403, str(error), **drafts)
        except REFUSALS as error:
            return self.show(caller, refused_status(error), str(error), **drafts)
        return redirect(
            url(f"/cases/{self.number}", offset=self.offset or None, within=self.within)
        )


def _beside(found: FoundCase, shown: Collection[int]) -> list[Alert]:
    """Those on its other pages, but for cleared parties."""
    return [each for each in found.alerts if each.id not in shown and not each.is_cleared]


def _choices(session: Session, caller: Caller, found: FoundCase) -> dict[str, Any]:
    """The actions that the caller can take on any alert, with the statuses that they apply to,
    and the alerts that start out ticked."""
    actions, suggested, statuses = {}, set(), {each.status for each in found.alerts}
    barred: dict[int, Exception] = {}
    for action, step in STEPS.items():
        if caller.may(step.permission) and not statuses.isdisjoint(step.before):
            alerts = deciding.applicable(found, action)
            barred |= (refused := obstacles(session, caller, alerts, action))
            if len(refused) < len(alerts):
                actions[action] = step.before
                waiting = (each for each in alerts if not (each.closed_at or each.is_cleared))
                suggested |= {each.id for each in waiting if each.id not in refused}
    held = held_by_another(caller, found.row.assignee, "this case")
    obstacle = (held or next(iter(barred.values()))) if barred else None
    return {"actions": actions, "suggested": suggested, "obstacle": obstacle, "held": held}


@dataclass(frozen=True)
class AccountsForm:
    """`shown` has each alert that the page had, with its version, to mark what has changed.
    `others` ticks those that it did not have."""

    revision: Loaded
    alerts: Ticked = ()
    shown: Typed = ""
    others: Annotated[bool, Form()] = False
    reason: Typed = ""
    disposition: Annotated[Disposition | None, Form()] = None

    def ticked(self, *statuses: str) -> list[int]:
        """With `statuses`, those that were shown in one of them."""
        ticks = (each.split(":") for each in self.alerts)
        return [int(number) for number, status in ticks if not statuses or status in statuses]

    def chosen(self, session: Session, number: int, *statuses: str) -> list[int]:
        if not self.others:
            return self.ticked(*statuses)
        found, shown = find_case(session, number, lock=True), self.shown.split()
        numbers = {each.partition(".")[0] for each in shown}
        others = _beside(found, {each.id for each in found.alerts if str(each.id) in numbers})
        fitting = [each.id for each in others if not statuses or each.status in statuses]
        return self.ticked(*statuses) + fitting

    def drafts(self) -> dict[str, Any]:
        typed = {"reason": self.reason, "disposition": self.disposition, "others": self.others}
        return typed | {"ticked": set(self.ticked()), "shown": set(self.shown.split())}


CasePage = Annotated[CaseForms, Depends()]
Accounts = Annotated[AccountsForm, Depends()]


@router.get("/cases/{number}")
def case_page(caller: AlertReader, page: CasePage) -> Response:
    return page.show(caller)


@router.post("/cases/{number}/decisions")
def decide(
    caller: Reviewer, page: CasePage, form: Accounts, action: Annotated[Action, Form()]
) -> Response:
    verdict = Verdict(action, form.reason, form.disposition)

    def change(session: Session) -> None:
        chosen = form.chosen(session, page.number, *STEPS[action].before)
        deciding.decide(session, caller, page.number, verdict, form.revision, chosen)

    return page.change(caller, change, **form.drafts())


@router.post("/cases/{number}/split")
def split(caller: Reviewer, page: CasePage, form: Accounts) -> Response:
    return page.change(
        caller,
        lambda session: regrouping.split(
            session,
            caller,
            page.number,
            form.chosen(session, page.number),
            form.revision,
            form.reason,
        ),
        **form.drafts(),
    )


@router.post("/cases/{number}/merge")
def merge(
    caller: Reviewer,
    page: CasePage,
    revision: Loaded,
    other: Annotated[int, Form(ge=1, lt=2**31)],
    reason: Typed = "",
) -> Response:
    return page.change(
        caller,
        lambda session: regrouping.merge(session, caller, page.number, other, revision, reason),
        other=other,
        merge_reason=reason,
    )


@router.post("/cases/{number}/comments")
def comment(caller: Reviewer, page: CasePage, revision: Loaded, text: Typed = "") -> Response:
    return page.change(
        caller,
        lambda session: deciding.add_comment(session, caller, page.number, text, revision),
        comment=text,
    )


@router.post("/cases/{number}/assignee")
def assign(caller: Reviewer, page: CasePage, revision: Loaded, assignee: Typed = "") -> Response:
    return page.change(
        caller, lambda session: holding.assign(session, caller, page.number, assignee, revision)
    )
