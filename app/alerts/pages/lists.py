"""The worklist, and a batch's queue with its overflow."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, cast, get_args

from fastapi import Form, Query, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.access.people import reviewers
from sinktrace.app.alerts.dependencies import AlertReader, Reviewer
from sinktrace.app.alerts.lists import listing
from sinktrace.app.alerts.lists.listing import AlertFilter, StatusFilter
from sinktrace.app.alerts.review import assignment
from sinktrace.app.alerts.sources import ledger_sources, look_back_of
from sinktrace.app.alerts.tables import Alert, Flag
from sinktrace.app.alerts.top_ups import budget_of
from sinktrace.app.batches.files.ranked_list import NodeFilter, NodeSort, RankedList
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.service import find_batch
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import NotFoundError, ThinnedError
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller
from sinktrace.app.registry.service import live_version
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Offset
from sinktrace.app.web.rendering import page_router, redirect, render, url
from sinktrace.models.errors import InputError
from sinktrace.models.explain.terms import cluster_text
from sinktrace.models.scoring.ranking import ScoreSummary

router = page_router()

PAGE = 50
_SEARCHED_BATCHES = 5


class WorklistQuery(AlertFilter):
    status: StatusFilter = StatusFilter.OPEN
    sort: listing.AlertSort = "urgency"
    offset: Offset = 0
    none_left: bool = False


class QueueQuery(AlertFilter):
    part: Literal["queue", "overflow", "added"] = "queue"
    offset: Offset = 0
    none_left: bool = False


@router.get("/alerts")
def worklist_page(
    request: Request,
    context: AppContext,
    caller: AlertReader,
    shown: Shown,
    query: Annotated[WorklistQuery, Query()],
) -> Response:
    shown.listed("alerts", query.q)
    with context.database.read() as session:
        # Mine is a tab, and not a filter that the other tabs keep.
        mine = query.status == StatusFilter.OPEN and query.assignee == caller.person
        counted = query.model_copy(update={"assignee": None}) if mine else query
        listed = _listed(session, caller, query, query.offset, counted)
        newest = select(Batch).filter_by(status=Status.DONE).order_by(Batch.created_at.desc())
        batches = session.scalars(newest.limit(_SEARCHED_BATCHES)).all()
        found = _searched(context, session, batches, query.q or "")
        live = live_version(session)
    return render(
        request, "worklist.html", **listed, mine=mine, live=live, found=found, batches=batches
    )


@router.get("/batches/{batch_id}/queue")
def queue_page(
    request: Request,
    context: AppContext,
    caller: AlertReader,
    shown: Shown,
    batch_id: str,
    query: Annotated[QueueQuery, Query()],
) -> Response:
    with context.database.read() as session:
        batch = find_batch(session, caller, batch_id)
        if batch.status != Status.DONE:
            return redirect(f"/batches/{batch.id}")
        summary = ScoreSummary.model_validate(batch.summary)
        shown.part_of("batch", batch.id, query.part, query.q)
        query.batch_id, query.in_queue = batch.id, query.part != "added"
        if query.part == "overflow":
            listed = _overflow(context, session, batch, query)
        else:
            listed = _listed(session, caller, query, query.offset, query)
        archetypes = select(Flag.archetype).filter_by(batch_id=batch.id).distinct()
        return render(
            request,
            "queue.html",
            **listed,
            batch=batch,
            summary=summary,
            notes=dict.fromkeys([*(batch.read_report or {}).get("notes", ()), *summary.notes]),
            added=listing.count_alerts(session, AlertFilter(batch_id=batch.id, in_queue=False)),
            already_decided=listing.count_already_decided(session, batch.id),
            budget=budget_of(session, batch),
            ledger=ledger_sources(session, [batch.id]).get(batch.id),
            look_back=look_back_of(session, batch),
            clusters=[
                (name, f"Clusters of {cluster_text(name)}")
                for name in sorted(session.scalars(archetypes))
            ],
            found=_searched(context, session, [batch], query.q or ""),
        )


@router.post("/alerts/next")
def take_next(
    context: AppContext, caller: Reviewer, within: Annotated[str | None, Form()] = None
) -> Response:
    batch_id = within and within.removesuffix(listing.SAMPLE_SUFFIX)
    sampled = batch_id != within
    alert = assignment.take_next(context, caller, batch_id, sampled)
    if alert:
        shown = batch_id if sampled else None
        return redirect(url(f"/alerts/{alert.id}", batch=shown, within=within))
    if sampled:
        return redirect(f"/alerts?batch_id={batch_id}&sampled=true&status=all&none_left=true")
    return redirect(f"{f'/batches/{within}/queue' if within else '/alerts'}?none_left=true")


def _listed(
    session: Session, caller: Caller, chosen: AlertFilter, offset: int, counted: AlertFilter
) -> dict[str, Any]:
    alerts = list(listing.list_alerts(session, chosen, offset, PAGE))
    # A search reads every id, so one that fits on its page is not made again to count it.
    whole = not offset and len(alerts) < PAGE
    return {
        "query": chosen,
        "filters": chosen.model_dump(mode="json", include=set(AlertFilter.model_fields)),
        "total": len(alerts) if whole else listing.count_alerts(session, chosen),
        "alerts": alerts,
        "counts": listing.count_views(session, caller.person, counted),
        "reviewers": reviewers(session),
        "page_size": PAGE,
    }


def _overflow(
    context: Context, session: Session, batch: Batch, query: QueueQuery
) -> dict[str, Any]:
    if query.sort not in get_args(NodeSort):
        raise InputError(f"The overflow holds nodes, which have no {query.sort} to sort by.")
    chosen = NodeFilter(query.q or "", cast(NodeSort, query.sort), query.reverse)
    positions = ScoreSummary.model_validate(batch.summary).overflow_positions
    nodes = RankedList(ResultFiles(context, batch.id), positions, chosen)
    return {
        "query": query,
        "filters": query.model_dump(include={"q", "sort", "reverse"}),
        "total": len(nodes),
        "nodes": _with_alerts(session, batch, nodes.page(query.offset, PAGE)),
        "page_size": PAGE,
    }


def _searched(
    context: Context, session: Session, batches: Sequence[Batch], typed: str
) -> list[dict[str, Any]]:
    """The nodes with just that id, and the owners of such an account, alerts or not."""
    found = []
    for batch in batches if typed else ():
        with suppress(NotFoundError, ThinnedError):
            results = ResultFiles(context, batch.id)
            node, owner = results.node(typed), results.owner_of(typed)
            nodes = [node] if owner is None or owner["rank"] == node["rank"] else [node, owner]
            found += _with_alerts(session, batch, nodes)
    return found


def _with_alerts(
    session: Session, batch: Batch, nodes: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    flagged = select(Flag.rank, Alert).join(Alert).where(Flag.batch_id == batch.id)
    ranks = [node["rank"] for node in nodes]
    alerts = dict(session.execute(flagged.where(Flag.rank.in_(ranks))).all())
    return [node | {"batch": batch, "alert": alerts.get(node["rank"])} for node in nodes]
