"""A case's narrative, its print view, and the filing forms on its page."""

from datetime import date
from typing import Annotated

from fastapi import Form, Response

from sinktrace.app.alerts.dependencies import AlertReader, Reopener, Reviewer
from sinktrace.app.alerts.tables import Disposition
from sinktrace.app.cases.case_file.package import printable
from sinktrace.app.cases.case_file.reading import read_case_file
from sinktrace.app.cases.dependencies import Loaded, Typed
from sinktrace.app.cases.filing import narratives
from sinktrace.app.cases.filing.schemas import NewClosing, NewNarrative, NewReopening, NewReport
from sinktrace.app.cases.finding import MergedError, find_successor
from sinktrace.app.cases.pages.case import CaseForms, CasePage
from sinktrace.app.cases.review import closing
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render

router = page_router()

Chosen = Annotated[bool, Form()]


@router.get("/cases/{number}/narrative")
def narrative_page(_: AlertReader, page: CasePage, fresh: bool = False) -> Response:
    """With `fresh`, the editor starts from a new draft."""
    return _narrative_page(page, fresh=fresh)


@router.post("/cases/{number}/narrative")
def save_narrative(
    caller: Reviewer,
    page: CasePage,
    version: Annotated[int, Form()],
    basis: Annotated[str, Form(max_length=64)],
    text: Typed = "",
) -> Response:
    new = NewNarrative(text=text, version=version, basis=basis)
    try:
        with page.context.database.write() as session:
            narratives.save_narrative(session, caller, page.number, new)
    except MergedError as error:
        return _narrative_page(page, 409, f"{error} Your text was not saved.", new)
    except REFUSALS as error:
        return _narrative_page(page, refused_status(error), str(error), new)
    return redirect(f"/cases/{page.number}#filing")


def _narrative_page(
    page: CaseForms,
    status: int = 200,
    cause: str | None = None,
    typed: NewNarrative | None = None,
    fresh: bool = False,
) -> Response:
    with page.context.database.read() as session:
        found = find_successor(session, page.number).note_in(page.shown)
        return render(
            page.request,
            "case_narrative.html",
            status,
            number=found.row.id,
            status=found.status,
            narrative=narratives.read_narrative(session, found),
            cause=cause,
            typed=typed,
            fresh=fresh,
        )


@router.get("/cases/{number}/print")
def print_view(caller: AlertReader, page: CasePage) -> Response:
    with page.context.database.read() as session:
        file = read_case_file(session, page.context.settings, caller, page.number)
    page.shown.case(file.case.number, (each.id for each in file.alerts), for_print=True)
    return printable(page.request, file)


@router.post("/cases/{number}/report")
def record_report(
    caller: Reviewer,
    page: CasePage,
    revision: Loaded,
    reference: Typed = "",
    reported_on: Annotated[date | None, Form()] = None,
    reason: Typed = "",
    take_back: Chosen = False,
) -> Response:
    new = NewReport(reference=reference, reported_on=reported_on, reason=reason, revision=revision)
    typed = dict(new)
    if take_back:
        new.reference = new.reported_on = None
    return page.change(
        caller,
        lambda session: closing.record_report(session, caller, page.number, new),
        report=typed,
    )


@router.post("/cases/{number}/close")
def close_case(
    caller: Reviewer,
    page: CasePage,
    revision: Loaded,
    disposition: Annotated[Disposition, Form()],
    reason: Typed = "",
    no_report_reason: Typed = "",
    close_alerts: Chosen = False,
) -> Response:
    new = NewClosing(
        disposition=disposition,
        reason=reason,
        close_alerts=close_alerts,
        no_report_reason=no_report_reason,
        revision=revision,
    )
    return page.change(
        caller,
        lambda session: closing.close_case(session, caller, page.number, new),
        closing=dict(new),
    )


@router.post("/cases/{number}/reopen")
def reopen_case(caller: Reopener, page: CasePage, revision: Loaded, reason: Typed = "") -> Response:
    new = NewReopening(reason=reason, revision=revision)
    return page.change(
        caller,
        lambda session: closing.reopen_case(session, caller, page.number, new),
        reopening=dict(new),
    )
