"""What the routes of this feature share."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, TypeVar

from fastapi import Depends

from sinktrace.app.access.guard import requires
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.tracing.asking import TraceQuery, source_asked_for
from sinktrace.app.tracing.schemas import Trace

if TYPE_CHECKING:
    from sinktrace.app.tracing.traces import Tracer

Found = TypeVar("Found")
Investigator = Annotated[Caller, requires(Permission.READ_ALERTS)]
Asked = Annotated[TraceQuery, Depends()]


def with_tracer(
    context: Context, caller: Caller, query: TraceQuery, use: Callable[["Tracer"], Found]
) -> Found:
    from sinktrace.app.tracing.traces import tracer_of

    query.check()
    source = source_asked_for(context, caller, query)
    try:
        with tracer_of(context, source) as tracer:
            return use(tracer)
    except NotFoundError:
        if source.cut_at_days is None:
            raise
    return with_tracer(context, caller, replace(query, whole=True), use)


def run_trace(
    context: Context, caller: Caller, shown: ShownData, query: TraceQuery, offset: int, limit: int
) -> Trace:
    trace = with_tracer(context, caller, query, lambda tracer: tracer.trace(query, offset, limit))
    if trace.id is None:
        ends = (end for each in trace.transfers for end in (each.source, each.target))
        shown.trace(query.place, ends, query.reference)
    else:
        shown.account(trace.id, query.id)
    return trace
