from fastapi import APIRouter, Request, Response

from sinktrace.app.alerts.dependencies import AlertReader, Number, Reopener, Reviewer
from sinktrace.app.cases.case_file import package
from sinktrace.app.cases.filing import narratives, schemas
from sinktrace.app.cases.finding import find_case
from sinktrace.app.cases.review import closing
from sinktrace.app.cases.review.records import read_whole
from sinktrace.app.cases.schemas import CaseWithLinks
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, file_responses
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/cases/{number}", tags=["Filing"], responses=problems(401, 403, 404))


@router.get("/narrative")
def get_narrative(
    context: AppContext, _: AlertReader, shown: Shown, number: Number
) -> schemas.NarrativeState:
    """A fresh draft, and every version that has been saved."""
    with context.database.read() as session:
        return narratives.read_narrative(session, find_case(session, number).note_in(shown))


@router.post("/narrative", responses=problems(409))
def save_narrative(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewNarrative
) -> schemas.NarrativeState:
    """Add a version, unless the case is closed."""
    with context.database.write() as session:
        narratives.save_narrative(session, caller, number, body)
    return get_narrative(context, caller, shown, number)


@router.post("/report", responses=problems(409))
def record_report(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewReport
) -> CaseWithLinks:
    """Record the report that was filed with the authority, or correct that record.

    The case then takes no later alerts. Nothing is sent to anybody.
    """
    with context.database.write() as session:
        closing.record_report(session, caller, number, body)
    return read_whole(context, shown, number)


@router.post("/close", responses=problems(409))
def close_case(
    context: AppContext, caller: Reviewer, shown: Shown, number: Number, body: schemas.NewClosing
) -> CaseWithLinks:
    """Close a case whose alerts are all decided, or dismiss it whole with `close_alerts`."""
    with context.database.write() as session:
        closing.close_case(session, caller, number, body)
    return read_whole(context, shown, number)


@router.post("/reopen", responses=problems(409))
def reopen_case(
    context: AppContext, caller: Reopener, shown: Shown, number: Number, body: schemas.NewReopening
) -> CaseWithLinks:
    """Its alerts stay as they were decided, and its report stays on record."""
    with context.database.write() as session:
        closing.reopen_case(session, caller, number, body)
    return read_whole(context, shown, number)


@router.get("/file", response_class=Response, responses=file_responses("zip"))
def download_case(
    request: Request, context: AppContext, caller: AlertReader, number: Number, bom: Bom = False
) -> Response:
    """A zip of `narrative.txt`, `case-file.html`, `transfers.csv`, `case.json` and `SHA256SUMS`.

    The audit log records who took it, and its hashes.
    """
    return package.download(request, context, caller, number, bom)
