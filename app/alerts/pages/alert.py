"""An alert's page, which is also its print, and the forms on it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response
from markupsafe import Markup
from sqlalchemy.orm import Session

from sinktrace.app.access.people import reviewers
from sinktrace.app.alerts.dependencies import AlertReader, Clearer, Number, Reviewer
from sinktrace.app.alerts.pages.node import evidence
from sinktrace.app.alerts.review import assignment, clearances, decisions
from sinktrace.app.alerts.review.hits import hits_of
from sinktrace.app.alerts.review.records import show_alert
from sinktrace.app.alerts.review.revisions import check_revision
from sinktrace.app.alerts.schemas import AlertDetail, FlagState, RevisionText, alert_summary
from sinktrace.app.alerts.tables import Action, Disposition, Effect
from sinktrace.app.batches.tables import Batch
from sinktrace.app.batches.upload.storing import options_key
from sinktrace.app.kit.database import now
from sinktrace.app.kit.roles import Caller
from sinktrace.app.tracing.exposure import latest_exposure
from sinktrace.app.tracing.tables import Screening
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render, url

router = page_router()

Typed = Annotated[str, Form()]
Loaded = Annotated[RevisionText | None, Form()]


@dataclass(frozen=True)
class AlertForms:
    """`batch` picks whose evidence is shown. `within` keeps "take the next" inside one batch."""

    request: Request
    context: AppContext
    shown: Shown
    number: Number
    batch: str | None = None
    within: str | None = None
    hits_from: Offset = 0

    def show(
        self, caller: Caller, status: int = 200, cause: str | None = None, **drafts: str
    ) -> Response:
        with self.context.database.read() as session:
            alert = decisions.find_alert(session, self.number)
            detail = show_alert(session, self.shown, self.number)
            obstacles = {
                action: decisions.obstacles(session, caller, [alert], action).get(alert.id)
                for action, step in decisions.STEPS.items()
                if caller.may(step.permission) and alert.status in step.before
            }
            if self.hits_from:
                detail.hits = hits_of(session, self.number, self.hits_from)
            flags = {flag.batch_id: flag for flag in detail.flags}
            flag = flags.get(self.batch or "") or flags.get(detail.batch_id or "")
            return render(
                self.request,
                "alert.html",
                status,
                **(
                    self._of_flag(session, detail, flag) if flag else self._of_hits(session, detail)
                ),
                alert=detail,
                flag=flag,
                summary=alert_summary(
                    (flag and flag.node.summary) or alert.hit_summary, alert.list_hit
                ),
                hits_from=self.hits_from,
                other_alerts=detail.other_alerts,
                actions=[action for action, obstacle in obstacles.items() if obstacle is None],
                obstacle=next(filter(None, obstacles.values()), None),
                confirmed=clearances.confirmed_alerts(session, [detail.id]).get(detail.id),
                reviewers=reviewers(session),
                dispositions=list(Disposition),
                within=self.within,
                cause=cause,
                drafts=drafts,
                now=now(),
            )

    def _of_flag(self, session: Session, detail: AlertDetail, flag: FlagState) -> dict[str, Any]:
        batches = {each.batch_id: session.get(Batch, each.batch_id) for each in detail.flags}
        original = _originals(detail.flags, batches)
        fresh = [f for f in detail.flags if batches[f.batch_id] and _brings_more(f, detail)]
        fresh = [f for f in fresh if original[f.batch_id] is f]
        shown = original[flag.batch_id]
        dates = {f.batch_id: _dated(f, batches[f.batch_id]) for f in detail.flags}
        fresh.sort(key=lambda each: dates[each.batch_id], reverse=True)
        decided_on = {entry.batch_id for entry in detail.history}
        return evidence(self.context, session, batches[flag.batch_id], flag.node.model_dump()) | {
            "newer": [each for each in fresh if dates[each.batch_id] > dates[shown.batch_id]],
            "same_evidence": {key for key, each in original.items() if each is shown},
            "cited": [
                (each, self._evidence(session, batches[each.batch_id], each))
                for each in reversed(detail.flags)
                if each.batch_id in decided_on - {flag.batch_id}
            ],
            "batches": batches,
        }

    def _of_hits(self, session: Session, detail: AlertDetail) -> dict[str, Any]:
        """No batch has flagged it, so what there is to show is in the ledger that was screened."""
        hit = next(iter(detail.hits.items), None)
        row = session.get_one(Screening, hit.screening_id) if hit else None
        exposure = row and latest_exposure(self.context, row.ledger_id, row.batch_id, detail.id)
        return {"batch": None, "newer": [], "cited": [], "exposure": exposure}

    def change(
        self, caller: Caller, change: Callable[[Session], object], **drafts: str
    ) -> Response:
        """A refusal shows the alert as it now is, with what was typed."""
        try:
            with (
                suppress(decisions.RepeatedDecisionError),
                self.context.database.write() as session,
            ):
                change(session)
        except REFUSALS as error:
            return self.show(caller, refused_status(error), str(error), **drafts)
        return redirect(url(f"/alerts/{self.number}", batch=self.batch, within=self.within))

    def _evidence(self, session: Session, batch: Batch | None, flag: FlagState) -> Markup:
        """Rendered apart, as its values have the same names as those of the evidence on screen."""
        shown = evidence(self.context, session, batch, flag.node.model_dump())
        return Markup(bytes(render(self.request, "evidence.html", **shown).body).decode())


def _brings_more(flag: FlagState, alert: AlertDetail) -> bool:
    """Transfers that were too low to bring an alert back do matter once it is reopened."""
    return not flag.already_decided or (flag.effect == Effect.BELOW_CUT_OFF and not alert.closed_at)


def _dated(flag: FlagState, batch: Batch | None) -> datetime:
    """A node that is picked today from a ledger's earlier day is still that day's evidence."""
    return batch.created_at if batch and batch.ledger_id else flag.flagged_at


def _originals(flags: list[FlagState], batches: dict[str, Batch | None]) -> dict[str, FlagState]:
    """By batch, the first flag with the same evidence: equal input, options, model and history."""
    first: dict[object, FlagState] = {}
    originals = {}
    for flag in reversed(flags):
        batch = batches[flag.batch_id]
        same = batch and (batch.input_hash, batch.bundle_version, options_key(batch))
        history = batch and batch.look_back and batch.look_back["sha256"]
        originals[flag.batch_id] = first.setdefault((same or flag.batch_id, history), flag)
    return originals


Page = Annotated[AlertForms, Depends()]


@router.get("/alerts/{number}")
def alert_page(caller: AlertReader, page: Page) -> Response:
    return page.show(caller)


@router.post("/alerts/{number}/decisions")
def decide(
    caller: Reviewer,
    page: Page,
    action: Annotated[Action, Form()],
    version: Annotated[int, Form()],
    batch_id: Typed = "",
    reason: Typed = "",
    revision: Loaded = None,
    disposition: Annotated[Disposition | None, Form()] = None,
) -> Response:
    shown = batch_id or page.batch
    return page.change(
        caller,
        lambda session: decisions.decide(
            session, caller, page.number, action, reason, version, shown, revision, disposition
        ),
        reason=reason,
        disposition=disposition or "",
    )


@router.post("/alerts/{number}/comments")
def comment(caller: Reviewer, page: Page, text: Typed = "", revision: Loaded = None) -> Response:
    return page.change(
        caller,
        lambda session: decisions.add_comment(session, caller, page.number, text, revision),
        text=text,
    )


@router.post("/alerts/{number}/assignee")
def assign(caller: Reviewer, page: Page, assignee: Typed = "", revision: Loaded = None) -> Response:
    return page.change(
        caller, lambda session: assignment.assign(session, caller, page.number, assignee, revision)
    )


@router.post("/alerts/{number}/clearance")
def clear(
    caller: Clearer,
    page: Page,
    until: Annotated[date, Form()],
    reason: Typed = "",
    despite_confirmation: Annotated[bool, Form()] = False,
    revision: Loaded = None,
) -> Response:
    def grant(session: Session) -> None:
        alert = decisions.find_alert(session, page.number, lock=True)
        check_revision(session, caller, alert, revision)
        clearances.grant(session, caller, alert.node_id, until, reason, despite_confirmation)

    return page.change(caller, grant, clearance=reason, until=str(until))
