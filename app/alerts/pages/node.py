"""The evidence on any node of a batch: its own page, and the parts that an alert's page shares."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.access.guard import requires
from sinktrace.app.alerts.dependencies import (
    Around,
    AskedNode,
    Marked,
    Order,
    Reviewer,
    ViewedNode,
    Way,
)
from sinktrace.app.alerts.evidence.new_transfers import marked_transfers
from sinktrace.app.alerts.evidence.trail import DIRECTIONS, MOST_LINKS, Surroundings, TransferList
from sinktrace.app.alerts.evidence.transfers import TransferOrder
from sinktrace.app.alerts.review.records import alerts_of, make_alert
from sinktrace.app.alerts.sources import ledger_sources, look_back_of
from sinktrace.app.alerts.tables import Flag
from sinktrace.app.batches.dependencies import DoneBatch, NodeId
from sinktrace.app.batches.files.graph import Direction
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.summaries import summarised
from sinktrace.app.batches.files.top_transfers import node_top_transfers
from sinktrace.app.batches.tables import Batch
from sinktrace.app.explanations.service import request_explanation
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.registry.service import find_bundle
from sinktrace.app.tracing.exposure import latest_exposure
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import page_router, redirect, render
from sinktrace.models.explain.roles import role_of
from sinktrace.models.scoring.transfers import MOST_TOP_TRANSFERS

router = page_router()

# Transfers on each side. The print holds those that the page does.
_FIRST, _MORE = 200, 1000
# Until then the page asks often.
_MOST_ARE_EXPLAINED_IN = timedelta(seconds=2)


@router.get("/batches/{batch_id}/node")
def node_page(
    request: Request,
    context: AppContext,
    node: AskedNode,
    shown: Shown,
    batch: DoneBatch,
    node_id: NodeId,
) -> Response:
    with context.database.read() as session:
        if flag := session.get(Flag, (batch.id, node["rank"])):
            return redirect(f"/alerts/{flag.alert_id}?batch={batch.id}")
        shown.account(node["id"], node_id)
        found = evidence(context, session, batch, summarised(context, batch.id, [node])[0])
        return render(request, "node.html", **found, other_alerts=alerts_of(session, node["id"]))


@router.post("/batches/{batch_id}/node")
def alert_on_node(
    context: AppContext, caller: Reviewer, batch: DoneBatch, node_id: NodeId
) -> Response:
    number = make_alert(context, caller, batch.id, ResultFiles(context, batch.id).node(node_id))
    return redirect(f"/alerts/{number}?batch={batch.id}")


@router.get("/batches/{batch_id}/node/reasons")
def reasons_part(
    request: Request, context: AppContext, node: ViewedNode, batch: DoneBatch
) -> Response:
    with context.database.read() as session:
        return render(request, "reasons.html", **_explained(session, batch, node))


@router.post("/batches/{batch_id}/node/reasons")
def request_reasons(
    request: Request,
    context: AppContext,
    jobs: Jobs,
    caller: Annotated[Caller, requires(Permission.REQUEST_EXPLANATIONS)],
    batch: DoneBatch,
    node_id: NodeId,
    node: ViewedNode,
) -> Response:
    request_explanation(context, jobs, caller, batch.id, node_id)
    return reasons_part(request, context, node, batch)


@router.get("/batches/{batch_id}/node/transfers")
def transfers_part(
    request: Request,
    _: ViewedNode,
    around: Around,
    batch: DoneBatch,
    node_id: NodeId,
    direction: Way,
    marked: Marked,
    order: Order,
    offset: Offset = 0,
) -> Response:
    listed = around.transfers(marked.sides[direction], order, offset, _MORE if offset else _FIRST)
    shown = {"direction": direction, "listed": listed, "node": {"id": node_id}}
    marks = around.marks(_ranks_in(listed))
    return render(request, "transfer_table.html", 200, batch=batch, marks_by_rank=marks, **shown)


def evidence(
    context: Context, session: Session, batch: Batch | None, node: dict[str, Any]
) -> dict[str, Any]:
    """What evidence.html shows. Of a deleted batch, only the node's own row is left."""
    if batch is None:
        role = node.get("role")
        return {"batch": None, "node": node, "role": role, "explanation": None, "related": []}
    around = Surroundings(context, batch, node["rank"])
    marked = marked_transfers(context, session, batch, node["id"], node["rank"])

    def listed(order: TransferOrder) -> dict[Direction, TransferList]:
        return {way: around.transfers(side, order, 0, _FIRST) for way, side in marked.sides.items()}

    new, scored = marked.summary, "score" in marked.sides["in"].column_names
    transfers = listed(TransferOrder())
    new_transfers = listed(TransferOrder("score" if scored else "time", new=True)) if new else {}
    parties = _ranks_in(*transfers.values(), *new_transfers.values())
    return _explained(session, batch, node) | {
        "ledger": ledger_sources(session, [batch.id]).get(batch.id),
        "look_back": look_back_of(session, batch),
        "new": new,
        "new_transfers": new_transfers,
        "scored_by": find_bundle(session, batch.bundle_version),
        "related": around.related_alerts(session),
        "top_transfers": node_top_transfers(context, batch, node["rank"]),
        "most_top_transfers": MOST_TOP_TRANSFERS,
        "most_links": MOST_LINKS,
        "transfers": transfers,
        "marks_by_rank": around.marks([node["rank"], *parties]),
        "counterparties": {way: around.counterparties(way) for way in DIRECTIONS},
        "role": node.get("role") or role_of(*map(around.counterparties, DIRECTIONS)),
        "accounts": around.graph.accounts.of(node["rank"]),
        "exposure": latest_exposure(context, batch.ledger_id, batch.id, node["id"]),
        "attributes": around.graph.attributes(node["rank"]),
    }


def _ranks_in(*lists: TransferList) -> list[int]:
    return [row.counterparty.rank for each in lists for row in each.items]


def _explained(session: Session, batch: Batch, node: dict[str, Any]) -> dict[str, Any]:
    asked = session.scalar(select(Explanation).filter_by(batch_id=batch.id, rank=node["rank"]))
    explained = asked.result if asked else None
    is_fresh = asked and now() - asked.created_at < _MOST_ARE_EXPLAINED_IN
    shown = {"explanation": asked, "pause_ms": 100 if is_fresh else 1000}
    return {"batch": batch, "node": node | (explained or {}), **shown}
