"""What a route can ask the application for."""

from collections.abc import AsyncIterator
from typing import Annotated, cast

from fastapi import Depends, Request

from sinktrace.app.kit.audit.view_log import ViewLog
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.queue import JobQueue


async def _context(request: Request) -> Context:
    return cast(Context, request.app.state.context)


async def _jobs(request: Request) -> JobQueue:
    return cast(JobQueue, request.app.state.jobs)


async def _origin(request: Request) -> str:
    """What the links that other systems get begin with."""
    return (await _context(request)).settings.public_url or str(request.base_url).rstrip("/")


async def _views(request: Request) -> ViewLog:
    return cast(ViewLog, request.app.state.views)


Views = Annotated[ViewLog, Depends(_views)]


async def _shown(request: Request, views: Views) -> AsyncIterator[ShownData]:
    """A route that raises has shown nothing, and gets no further than the `yield`."""
    path = request.url.path
    by_script = path.startswith("/v1/") or "HX-Request" in request.headers
    # A key opens no page in a browser, whatever its headers say.
    shown = ShownData(path, is_part=by_script and "Authorization" not in request.headers)
    yield shown
    if shown.noted:
        views.add(shown.views_of(request.state.caller.name))


# With this scope it ends before the answer is sent, so the reader's next request finds the view.
Shown = Annotated[ShownData, Depends(_shown, scope="function")]
AppContext = Annotated[Context, Depends(_context)]
Jobs = Annotated[JobQueue, Depends(_jobs)]
PublicOrigin = Annotated[str, Depends(_origin)]
