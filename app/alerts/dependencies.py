"""What the routes of this feature, and of those above it, can ask for."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query

from sinktrace.app.access.guard import requires
from sinktrace.app.alerts.evidence.new_transfers import MarkedTransfers, marked_transfers
from sinktrace.app.alerts.evidence.trail import Surroundings
from sinktrace.app.alerts.evidence.transfers import TransferOrder
from sinktrace.app.batches.dependencies import DoneBatch, NodeId
from sinktrace.app.batches.files.graph import Direction
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.web.dependencies import AppContext, Shown

AlertReader = Annotated[Caller, requires(Permission.READ_ALERTS)]
Reviewer = Annotated[Caller, requires(Permission.REVIEW_ALERTS)]
Reopener = Annotated[Caller, requires(Permission.REOPEN_ALERTS)]
Number = Annotated[int, Path(ge=1, lt=2**31, description="Its `number`.")]


Clearer = Annotated[Caller, requires(Permission.CLEAR_PARTIES)]


def _node(context: AppContext, _: AlertReader, batch: DoneBatch, node_id: NodeId) -> dict[str, Any]:
    return ResultFiles(context, batch.id).node(node_id)


AskedNode = Annotated[dict[str, Any], Depends(_node)]


def _viewed_node(shown: Shown, node: AskedNode, node_id: NodeId) -> dict[str, Any]:
    shown.account(node["id"], node_id)
    return node


ViewedNode = Annotated[dict[str, Any], Depends(_viewed_node)]


def _surroundings(context: AppContext, node: AskedNode, batch: DoneBatch) -> Surroundings:
    return Surroundings(context, batch, node["rank"])


def _marked(context: AppContext, node: AskedNode, batch: DoneBatch) -> MarkedTransfers:
    with context.database.read() as session:
        return marked_transfers(context, session, batch, node["id"], node["rank"])


Marked = Annotated[MarkedTransfers, Depends(_marked)]
Around = Annotated[Surroundings, Depends(_surroundings)]
Order = Annotated[TransferOrder, Depends()]
Way = Annotated[Direction, Query(description="What the node received, or what it sent.")]
