"""What a trace starts from, and in which transfers. It loads nothing heavy."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Query

from sinktrace.app.batches.service import find_done_batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.names import folded_name
from sinktrace.app.kit.roles import Caller
from sinktrace.app.ledgers.service import added_uploads, find_ledger
from sinktrace.app.tracing.sources import TraceSource, batch_source, ledger_source
from sinktrace.models.errors import InputError


def _text(description: str) -> object:
    return Query(max_length=10_000, description=description)


@dataclass(frozen=True)
class TraceQuery:
    ledger: Annotated[str | None, _text("It is followed as far back as it is screened.")] = None
    whole: Annotated[
        bool, Query(description="Or all of it, as it is anyway for a subject that is only earlier.")
    ] = False
    batch_id: Annotated[str | None, _text("Or else what this batch was scored on.")] = None
    direction: Annotated[
        Literal["in", "out"], Query(description="`out` follows it forward, and `in` back.")
    ] = "out"
    id: Annotated[str | None, _text("Start from this account or owner.")] = None
    source: Annotated[str | None, _text("Or from the transfers that fit the rest: by payer.")] = (
        None
    )
    target: Annotated[str | None, _text("By payee.")] = None
    reference: Annotated[str | None, _text("By reference, which may be all that is given.")] = None
    time: Annotated[str | None, _text("By time, as the service writes it.")] = None
    amount: Annotated[float | None, Query(description="By amount.", allow_inf_nan=False)] = None

    @property
    def place(self) -> str:
        """What the audit log calls the batch or the ledger."""
        return self.batch_id or folded_name(str(self.ledger))

    def check(self) -> None:
        of_transfers = self.reference or (self.source and self.target)
        narrowed = self.source or self.target or self.reference or self.time or self.amount
        if not (of_transfers or self.id) or (self.id and narrowed):
            raise InputError(
                "Start from an `id`, or else from a transfer: give its `reference`, or its "
                "`source` and `target`."
            )


def source_asked_for(context: Context, caller: Caller, query: TraceQuery) -> TraceSource:
    if bool(query.ledger) == bool(query.batch_id):
        raise InputError("Give either `ledger` or `batch_id`.")
    with context.database.read() as session:
        if query.batch_id:
            return batch_source(context, find_done_batch(session, caller, query.batch_id))
        ledger = find_ledger(session, str(query.ledger))
        uploads = added_uploads(session, ledger.id)
    if source := ledger_source(context, ledger, uploads, query.whole):
        return source
    raise ConflictError(f"The ledger {ledger.name} holds no transfers yet.")
