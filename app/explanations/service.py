"""The queue is explained as it is scored. Any other node is explained once, when asked for."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.summaries import summarised
from sinktrace.app.batches.files.top_transfers import node_top_transfers
from sinktrace.app.batches.ledger_place import check_may_read_history
from sinktrace.app.batches.service import find_batch, find_done_batch
from sinktrace.app.explanations.schemas import NodeExplanation
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.kit.jobs.queue import JobQueue, Priority, check_room
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller


def request_explanation(
    context: Context, jobs: JobQueue, caller: Caller, batch_id: str, node_id: str
) -> NodeExplanation:
    """The stored explanation, or a new job for it. One that failed is tried again."""
    node = _find_node(context, caller, batch_id, node_id)
    if node["in_queue"] or node["reasons"]:
        return NodeExplanation(**node, status=Status.DONE)
    with context.database.write() as session:
        find_batch(session, caller, batch_id, lock=True)
        row = _stored(session, batch_id, node)
        if row is None or row.status == Status.FAILED:
            check_room(session, Explanation, caller.id, context.settings.max_waiting_explanations)
            if row:
                session.delete(row)
                session.flush()
            row = Explanation(owner=caller.id, batch_id=batch_id, rank=node["rank"])
            jobs.add(session, row, Priority.URGENT)
    return _describe(node, row)


def find_explanation(
    context: Context, caller: Caller, batch_id: str, node_id: str
) -> NodeExplanation:
    node = _find_node(context, caller, batch_id, node_id)
    if node["in_queue"] or node["reasons"]:
        return NodeExplanation(**node, status=Status.DONE)
    with context.database.read() as session:
        row = _stored(session, batch_id, node)
    if row is None:
        raise NotFoundError("Nobody has asked for this node's explanation. POST to this URL.")
    return _describe(node, row)


def _find_node(context: Context, caller: Caller, batch_id: str, node_id: str) -> dict[str, Any]:
    with context.database.read() as session:
        batch = find_done_batch(session, caller, batch_id)
    check_may_read_history(caller, batch)
    [node] = summarised(context, batch.id, [ResultFiles(context, batch.id).node(node_id)])
    return node | {"top_transfers": node_top_transfers(context, batch, node["rank"])}


def _stored(session: Session, batch_id: str, node: dict[str, Any]) -> Explanation | None:
    return session.scalar(select(Explanation).filter_by(batch_id=batch_id, rank=node["rank"]))


def _describe(node: dict[str, Any], row: Explanation) -> NodeExplanation:
    return NodeExplanation(
        id=node["id"],
        summary=node.get("summary"),
        top_transfers=node["top_transfers"],
        status=Status(row.status),
        stage=row.stage,
        progress=row.progress,
        error=row.error,
        **(row.result or {}),
    )
