from typing import Annotated

from fastapi import APIRouter, Response

from sinktrace.app.access.guard import requires
from sinktrace.app.batches.dependencies import BatchId, BatchReader, NodeId
from sinktrace.app.explanations import service
from sinktrace.app.explanations.schemas import NodeExplanation
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.web.dependencies import AppContext, Jobs, Shown
from sinktrace.app.web.problems import problems

router = APIRouter(
    prefix="/v1/batches/{batch_id}/explanation",
    tags=["Results"],
    responses=problems(401, 403, 404, 409),
)


@router.post(
    "",
    responses={202: {"model": NodeExplanation, "description": "Queued."}, **problems(429)},
)
def request_explanation(
    context: AppContext,
    jobs: Jobs,
    caller: Annotated[Caller, requires(Permission.REQUEST_EXPLANATIONS)],
    batch_id: BatchId,
    node_id: NodeId,
    response: Response,
    shown: Shown,
) -> NodeExplanation:
    """Ask for the reasons behind any node's score.

    Answers 200 where they are known. Otherwise it answers 202: GET the same URL until `status`
    is `done`.
    """
    explanation = service.request_explanation(context, jobs, caller, batch_id, node_id)
    shown.account(explanation.id, node_id)
    response.status_code = 200 if explanation.status == Status.DONE else 202
    return explanation


@router.get("")
def get_explanation(
    context: AppContext, caller: BatchReader, shown: Shown, batch_id: BatchId, node_id: NodeId
) -> NodeExplanation:
    """The explanation of a node that is in the queue, or that has been asked for."""
    explanation = service.find_explanation(context, caller, batch_id, node_id)
    shown.account(explanation.id, node_id)
    return explanation
