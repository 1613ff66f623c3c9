from typing import Annotated, Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from sqlalchemy import select

from sinktrace.app.access.guard import requires
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.operations.metrics import ServiceMetrics
from sinktrace.app.operations.requests import REQUEST_METRICS
from sinktrace.app.web.dependencies import AppContext, Views
from sinktrace.app.web.problems import problems

router = APIRouter()


class Readiness(BaseModel):
    status: Literal["ready"] = "ready"


@router.get("/readyz", tags=["Service"], responses=problems(503))
def get_readiness(context: AppContext) -> Readiness:
    """Answers 200 while the database and the storage do."""
    with context.database.read() as session:
        session.execute(select(1))
    context.storage.check()
    return Readiness()


@router.get("/metrics", include_in_schema=False)
def get_metrics(
    context: AppContext, views: Views, _: Annotated[Caller, requires(Permission.READ_METRICS)]
) -> Response:
    text = generate_latest(ServiceMetrics(context, views)) + generate_latest(REQUEST_METRICS)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
