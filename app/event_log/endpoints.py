from typing import Annotated

from fastapi import APIRouter, Query, Request

from sinktrace.app.access.guard import requires
from sinktrace.app.event_log.reading import START, read_page
from sinktrace.app.event_log.schemas import EventPage
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.web.dependencies import AppContext, PublicOrigin
from sinktrace.app.web.paging import Limit
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1", tags=["Events"], responses=problems(401, 403))

After = Annotated[
    str, Query(description="A `cursor` or any event's id; or `start`, or `latest` to begin now.")
]
Types = Annotated[list[EventType] | None, Query(alias="type", description="Only these types.")]


@router.get("/events", responses=problems(409))
def list_events(
    request: Request,
    context: AppContext,
    _: Annotated[Caller, requires(Permission.READ_ALERTS)],
    origin: PublicOrigin,
    after: After = START,
    types: Types = None,
    limit: Limit = 100,
) -> EventPage:
    """What has happened since a cursor, oldest first. No event ever appears before a cursor that
    has been given out, so a reader that keeps its cursor misses none."""
    with context.database.read() as session:
        page, more = read_page(session, after, types or (), limit, origin)
    if more:
        page.next = str(request.url.include_query_params(after=page.cursor))
    return page
