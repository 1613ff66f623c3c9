from typing import Annotated

from fastapi import Form, Request, Response

from sinktrace.app.watchlists import finding, service
from sinktrace.app.watchlists.dependencies import (
    ListManager,
    ListReader,
    NamedVersion,
    Sought,
    receive_list,
)
from sinktrace.app.watchlists.fields import checked
from sinktrace.app.watchlists.files import parties_of
from sinktrace.app.watchlists.schemas import NewThresholds
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import page_router, redirect, render, url

router = page_router()

Typed = Annotated[str, Form()]
_PAGE, _VERSIONS = 50, 30


@router.get("/watchlists")
def watchlists_page(
    request: Request, context: AppContext, _: ListReader, q: Sought = ""
) -> Response:
    with context.database.read() as session:
        lists = finding.latest_lists(session)
    found = [(each, finding.searched(parties_of(context, each), q)) for each in lists if q]
    return render(
        request,
        "watchlists.html",
        lists=lists,
        q=q,
        found=[(each, len(rows), rows[:5].to_pylist()) for each, rows in found if len(rows)],
        own=service.OWN_LISTS,
        most_bytes=context.settings.max_watchlist_bytes,
    )


@router.post("/watchlists")
async def add_form(request: Request, context: AppContext, caller: ListManager) -> Response:
    """htmx sends it, so that a refusal or a question leaves the chosen file in the form."""
    try:
        stored, is_new = await receive_list(context, caller, request)
    except service.UnconfirmedListError as error:
        cause = str(error).partition(" If that is meant")[0]
        return render(request, "list_question.html", cause=cause, replaces=error.replaces)
    page = url(f"/watchlists/{stored.name}", unchanged=None if is_new else "true")
    return Response(headers={"HX-Redirect": page})


@router.get("/watchlists/{watchlist}")
def watchlist_page(
    request: Request,
    context: AppContext,
    version: NamedVersion,
    shown: Shown,
    q: Sought = "",
    offset: Offset = 0,
    unchanged: bool = False,
) -> Response:
    with context.database.read() as session:
        versions = finding.versions_of(session, version.name, 0, _VERSIONS)
    shown.part_of("watchlist", version.name, f"version {version.version}", q)
    parties = finding.searched(parties_of(context, version), q)
    return render(
        request,
        "watchlist.html",
        list=version,
        versions=versions,
        is_own=version.name in service.OWN_LISTS,
        parties=parties.slice(offset, _PAGE).to_pylist(),
        total=len(parties),
        q=q,
        offset=offset,
        page_size=_PAGE,
        unchanged=unchanged,
        most_bytes=context.settings.max_watchlist_bytes,
    )


@router.post("/watchlists/{watchlist}/thresholds")
def thresholds_form(
    context: AppContext,
    caller: ListManager,
    watchlist: str,
    replaces: Annotated[int, Form()],
    percent: Annotated[float, Form()],
    min_amount: Typed = "",
    min_amount_asset: Typed = "",
) -> Response:
    new = checked(
        NewThresholds,
        min_share=round(percent / 100, 12),
        min_amount=min_amount or None,
        min_amount_asset=min_amount_asset,
        replaces=replaces,
    )
    stored = service.set_thresholds(context, caller.name, watchlist, new)
    return redirect(f"/watchlists/{stored.name}")


@router.post("/watchlists/{watchlist}/retire")
def retire_form(
    context: AppContext, caller: ListManager, watchlist: str, replaces: Annotated[int, Form()]
) -> Response:
    stored = service.retire_list(context, caller.name, watchlist, replaces)
    return redirect(f"/watchlists/{stored.name}")
