from typing import Annotated

from fastapi import APIRouter, Body

from sinktrace.app.batches.dependencies import BatchId
from sinktrace.app.batches.service import find_done_batch
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.monitoring import samples, service
from sinktrace.app.monitoring.dependencies import Sampler
from sinktrace.app.monitoring.schemas import (
    BatchHealthDetail,
    HealthPage,
    SampleDetail,
    SampleRequest,
)
from sinktrace.app.registry.dependencies import ModelReader
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/health", tags=["Health"], responses=problems(401, 403))


@router.get("")
def list_batch_health(context: AppContext, _: ModelReader, page: Paging) -> HealthPage:
    """Drift, the confirmed rate and what the queue misses, batch by batch."""
    with context.database.read() as session:
        total, items = service.list_health(session, page.offset, page.limit)
        stale = service.stale_warning(session)
    return HealthPage(stale=stale, total=total, items=items, next=page.next_url(total))


@router.get("/{batch_id}", responses=problems(404, 409))
def get_batch_health(
    context: AppContext, caller: ModelReader, batch_id: BatchId
) -> BatchHealthDetail:
    """The same for one batch, with each feature's distribution beside that in training."""
    with context.database.read() as session:
        return service.batch_health(session, find_done_batch(session, caller, batch_id))


@router.post("/{batch_id}/sample", responses=problems(404, 409))
def draw_sample(
    context: AppContext,
    caller: Sampler,
    shown: Shown,
    batch_id: BatchId,
    wanted: Annotated[SampleRequest, Body(default_factory=SampleRequest)],
) -> SampleDetail:
    """Draw nodes at random from below the cut-off, and open an alert for each.

    A batch has one sample. A larger size adds to it, and any other changes nothing.
    """
    samples.draw_sample(context, caller, batch_id, wanted)
    return get_sample(context, caller, shown, batch_id)


@router.get("/{batch_id}/sample", responses=problems(404, 409))
def get_sample(
    context: AppContext, caller: ModelReader, shown: Shown, batch_id: BatchId
) -> SampleDetail:
    """The sampled nodes with their alerts, and the estimate of what the queue misses."""
    with context.database.read() as session:
        sample = samples.sample_of(session, find_done_batch(session, caller, batch_id))
    if sample is None:
        raise NotFoundError("No sample has been drawn from this batch. POST to this URL.")
    shown.part_of("batch", batch_id, "sample")
    return sample
