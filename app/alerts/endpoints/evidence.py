from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from sinktrace.app.alerts.dependencies import (
    AlertReader,
    Around,
    AskedNode,
    Marked,
    Order,
    ViewedNode,
)
from sinktrace.app.alerts.evidence.export import export_transfers
from sinktrace.app.alerts.evidence.schemas import SinkPaths, Trail, TransferPage
from sinktrace.app.alerts.evidence.trail import MOST_LINKS, Pick
from sinktrace.app.alerts.schemas import RelatedAlerts
from sinktrace.app.batches.dependencies import DoneBatch, NodeId
from sinktrace.app.batches.files.graph import Direction
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import Bom, file_responses
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems
from sinktrace.models.errors import InputError

router = APIRouter(
    prefix="/v1/batches/{batch_id}", tags=["Alerts"], responses=problems(401, 403, 404, 409)
)


@router.get("/transfers", response_model=TransferPage, responses=file_responses("csv", "xlsx"))
def list_transfers(
    context: AppContext,
    caller: AlertReader,
    batch: DoneBatch,
    node_id: NodeId,
    node: AskedNode,
    shown: Shown,
    around: Around,
    marked: Marked,
    order: Order,
    page: Paging,
    direction: Annotated[
        Direction | None,
        Query(description="What the node received, or what it sent. Only a file can hold both."),
    ] = None,
    format: Annotated[
        Literal["json", "csv", "xlsx"],
        Query(
            description="JSON comes in pages. A file comes whole, and is noted in the audit log."
        ),
    ] = "json",
    bom: Bom = False,
) -> TransferPage | Response:
    """One node's transfers, with their totals. By amount, each asset's stay together."""
    if format != "json":
        return export_transfers(
            context, caller, batch, node_id, marked, direction, order, format, bom
        )
    if direction is None:
        raise InputError("Give direction=in or direction=out. Only a file can hold both.")
    shown.account(node["id"], node_id)
    listed = around.transfers(marked.sides[direction], order, page.offset, page.limit)
    total = listed.totals.count
    return TransferPage(
        **dict(listed.totals), total=total, items=listed.items, next=page.next_url(total)
    )


@router.get("/trail")
def get_trail(
    _: ViewedNode,
    around: Around,
    most: Annotated[int, Query(ge=1, le=MOST_LINKS, description="The most on each side.")] = 6,
    pick: Annotated[
        Pick,
        Query(
            description="The highest-scoring; or the largest amounts and highest scores in turn, "
            f"with up to {MOST_LINKS} listed parties beyond `most`."
        ),
    ] = "score",
) -> Trail:
    """A node with some of its payers and payees. `folds` add up the others."""
    return around.trail(most, pick)


@router.get("/sink-paths", responses=problems(429))
def get_sink_paths(
    context: AppContext, _: ViewedNode, batch: DoneBatch, node_id: NodeId
) -> SinkPaths:
    """The three places where most of a node's money came to rest, and three that it came from.

    Each has its heaviest path, which runs in order of time. `GET /v1/trace` gives all of them.
    """
    from sinktrace.app.alerts.evidence.sink_paths import sink_paths

    return sink_paths(context, batch, node_id)


@router.get("/related-alerts")
def list_related_alerts(context: AppContext, _: ViewedNode, around: Around) -> RelatedAlerts:
    """The latest alert of each of a node's 200 highest-scoring payers and payees, in any batch."""
    with context.database.read() as session:
        return RelatedAlerts(items=around.related_alerts(session))
