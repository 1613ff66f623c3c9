from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from sinktrace.app.alerts.dependencies import AlertReader, Number
from sinktrace.app.cases.finding import MergedError, find_case
from sinktrace.app.cases.scheme.reading import scheme_of
from sinktrace.app.cases.scheme.schemas import SchemePage
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/cases", tags=["Cases"], responses=problems(401, 403, 404))


@router.get(
    "/{number}/scheme",
    response_model=SchemePage,
    responses={308: {"description": "It was merged into the case at `Location`."}},
)
def get_scheme(
    context: AppContext, _: AlertReader, shown: Shown, number: Number, page: Paging
) -> SchemePage | Response:
    """A case's shape, money, parties and cited transfers. Only the transfers come in pages."""
    with context.database.read() as session:
        try:
            scheme = scheme_of(session, find_case(session, number).note_in(shown))
        except MergedError as merged:
            query = page.request.url.query
            return RedirectResponse(f"/v1/cases/{merged.into}/scheme?{query}".rstrip("?"), 308)
    total, some = len(scheme.transfers), scheme.transfers[page.offset :][: page.limit]
    return SchemePage(**dict(scheme) | {"transfers": some}, total=total, next=page.next_url(total))
