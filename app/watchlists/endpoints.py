from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from sinktrace.app.kit.audit.log import record
from sinktrace.app.watchlists import finding, service
from sinktrace.app.watchlists.dependencies import (
    ListManager,
    ListName,
    ListReader,
    NamedVersion,
    Sought,
    receive_list,
)
from sinktrace.app.watchlists.fields import WRITING_OPTIONS
from sinktrace.app.watchlists.files import parties_of
from sinktrace.app.watchlists.schemas import (
    ListedPartyPage,
    NewList,
    NewThresholds,
    Watchlist,
    WatchlistPage,
)
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, file_responses, finished_file
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems
from sinktrace.ingest.options import ReadOptions

router = APIRouter(prefix="/v1/watchlists", tags=["Watchlists"], responses=problems(401, 403))


def _request_body() -> dict[str, Any]:
    described = NewList.model_fields | {n: ReadOptions.model_fields[n] for n in WRITING_OPTIONS}
    fields: dict[str, Any] = {
        name: {"type": "string", "description": field.description, "examples": [""]}
        for name, field in described.items()
    }
    fields["name"]["examples"], fields["kind"]["examples"] = ["ofac"], ["sanctions"]
    fields["watchlist"] = {
        "type": "string",
        "format": "binary",
        "description": "Bare ids, a table with id, name and category, or a GraphSense tagpack.",
    }
    fields["column"] = {
        "type": "array",
        "items": {"type": "string"},
        "default": [],
        "description": "The column for id, name, category or bank. Write each as `id=Wallet`.",
    }
    schema = {"type": "object", "required": ["name", "watchlist"], "additionalProperties": False}
    form = {"schema": schema | {"properties": fields}, "encoding": {"column": {"explode": True}}}
    return {"required": True, "content": {"multipart/form-data": form}}


@router.post(
    "",
    status_code=201,
    responses=problems(409, 415) | {200: {"model": Watchlist, "description": "Nothing changes."}},
    openapi_extra={"requestBody": _request_body()},
)
async def add_watchlist(
    context: AppContext, caller: ListManager, request: Request, response: Response
) -> Watchlist:
    """Make a file the latest version of the named list. Every ledger is then screened again.

    A file that is empty, or drops most of the last version, gets 409 unless `confirm` is true.
    """
    stored, is_new = await receive_list(context, caller, request)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = str(request.url_for("get_watchlist", watchlist=stored.full_name))
    return Watchlist.model_validate(stored)


@router.get("")
def list_watchlists(context: AppContext, _: ListReader, page: Paging) -> WatchlistPage:
    """The latest version of each list, by name."""
    with context.database.read() as session:
        found = finding.latest_lists(session)
    items = found[page.offset : page.offset + page.limit]
    return WatchlistPage(total=len(found), items=items, next=page.next_url(len(found)))


@router.get("/{watchlist}", responses=problems(404))
def get_watchlist(version: NamedVersion) -> Watchlist:
    """One version. They are numbered from 1."""
    return Watchlist.model_validate(version)


@router.get(
    "/{watchlist}/parties",
    response_model=ListedPartyPage,
    responses=file_responses("csv", "xlsx") | problems(404, 409),
)
def list_listed_parties(
    context: AppContext,
    caller: ListReader,
    shown: Shown,
    version: NamedVersion,
    page: Paging,
    q: Sought = "",
    format: Annotated[
        Literal["json", "csv", "xlsx"],
        Query(description="A file comes whole, and is noted in the audit log."),
    ] = "json",
    bom: Bom = False,
) -> ListedPartyPage | Response:
    """A version's parties as they were read, in order of id."""
    found = finding.searched(parties_of(context, version), q)
    if format == "json":
        shown.part_of("watchlist", version.name, f"version {version.version}", q)
        items = found.slice(page.offset, page.limit).to_pylist()
        return ListedPartyPage(total=len(found), items=items, next=page.next_url(len(found)))
    name = f"{version.name}-{version.version}"
    file = finished_file(context.scratch, name, format, iter([found]), len(found), bom)
    with context.database.write() as session:
        details = {"version": version.version, "rows": len(found)}
        record(session, caller.name, "watchlist.export", version.name, details)
    return file


@router.put("/{watchlist}/thresholds", responses=problems(404, 409))
def set_watchlist_thresholds(
    context: AppContext, caller: ListManager, watchlist: ListName, body: NewThresholds
) -> Watchlist:
    """Make a version with the same parties and these thresholds. It works on `confirmed` too."""
    return Watchlist.model_validate(service.set_thresholds(context, caller.name, watchlist, body))


@router.delete("/{watchlist}", responses=problems(404, 409))
def retire_watchlist(context: AppContext, caller: ListManager, watchlist: ListName) -> Watchlist:
    """Make an empty version. The earlier ones stay, and so do their alerts."""
    return Watchlist.model_validate(service.retire_list(context, caller.name, watchlist))
