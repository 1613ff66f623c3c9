"""An upload's place in its ledger, as the API and the pages give it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.errors import ConflictError, ForbiddenError
from sinktrace.app.kit.files.names import folded_name
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.ledgers.schemas import LookBack, UploadReport
from sinktrace.app.ledgers.tables import Ledger, LedgerUpload, UploadStatus
from sinktrace.ingest.values.times import spell_time

_TIME = Field(description="Or a bare number.", examples=["2026-03-01 09:30:00 UTC"])


class Withdrawal(BaseModel):
    by: str = Field(examples=["ada"])
    at: datetime
    reason: str = Field(examples=["The export held a test system's transfers."])


class UploadEntry(BaseModel):
    """An upload as its ledger has it. It outlives its batch."""

    number: int = Field(description="In the order accepted.", examples=[12])
    kind: Literal["batch", "load"] = Field(description="A load is history, and was not scored.")
    id: str = Field(description="Its batch's or load's.", examples=["3b9e0c5a41d27f68a0c4e1b7"])
    name: str = Field(description="After its files.", examples=["2026-03-01.csv"])
    status: UploadStatus
    submitted_by: str = Field(examples=["nightly-export"])
    accepted_at: datetime
    first_time: str | None = Field(
        description="Of the transfers that it added, or of all its own if it added none. Or a "
        "bare number.",
        examples=["2026-03-01 09:30:00 UTC"],
    )
    last_time: str | None = _TIME
    repeated: int | None = Field(description="Its transfers that the ledger held already.")
    report: UploadReport | None = Field(description="Null until it is added.")
    withdrawal: Withdrawal | None = Field(examples=[None])
    pruned: Literal["wholly", "partly"] | None = Field(
        None, description="`prune` has dropped its transfers, or the earlier ones.", examples=[None]
    )


class LookBackUsed(BaseModel):
    """The stretch of the ledger that a batch was scored on."""

    first_time: str = _TIME
    last_time: str = _TIME
    uploads: list[int] = Field(description="The numbers of those that it was joined from.")
    sha256: str = Field(description="Of what they hold.", examples=["9c1185a5" * 8])


class LedgerPlace(BaseModel):
    name: str = Field(examples=["main"])
    upload: UploadEntry | None = Field(description="Null if the batch failed or was cancelled.")
    look_back: LookBackUsed | None = Field(description="Null until the batch is done.")


def entry_of(upload: LedgerUpload) -> UploadEntry:
    """What is staged is not yet true of the ledger, and is left out."""
    report = first = last = repeated = withdrawal = None
    if upload.status != UploadStatus.WAITING:
        report = UploadReport.model_validate(upload.report)
        repeated = report.held_by_reference + report.held_by_details + report.other_side
        first, last = (
            None if time is None else spell_time(time, report.time_unit)
            for time in (upload.first_time, upload.last_time)
        )
    if upload.withdrawn_at:
        by, reason = str(upload.withdrawn_by), str(upload.withdrawn_for)
        withdrawal = Withdrawal(by=by, at=upload.withdrawn_at, reason=reason)
    return UploadEntry(
        number=upload.number,
        kind="batch" if upload.job == Batch.__tablename__ else "load",
        id=upload.id,
        name=upload.name,
        status=UploadStatus(upload.status),
        submitted_by=upload.submitted_by,
        accepted_at=upload.accepted_at,
        first_time=first,
        last_time=last,
        repeated=repeated,
        report=report,
        withdrawal=withdrawal,
        pruned=None if upload.pruned_before is None else "partly" if upload.part else "wholly",
    )


def note_examples(shown: ShownData, ledger: str, *uploads: UploadEntry | None) -> None:
    """A report's examples are whole transfers, so whatever answers with one is a view."""
    reports = (each.report for each in uploads if each and each.report)
    if any(each.held_by_details_examples or each.reused_reference_examples for each in reports):
        shown.part_of("ledger", folded_name(ledger), "examples")


def own_entry(session: Session, job_id: str, status: str) -> UploadEntry | None:
    """The turn of a job that has ended otherwise may not have been given up yet."""
    upload = session.get(LedgerUpload, job_id)
    return entry_of(upload) if upload and status not in (Status.FAILED, Status.CANCELLED) else None


def place_of(session: Session, caller: Caller, batch: Batch) -> LedgerPlace | None:
    if batch.ledger_id is None:
        return None
    entry, used = own_entry(session, batch.id, batch.status), None
    if entry and entry.report:
        pinned, unit = LookBack.model_validate(batch.look_back), entry.report.time_unit
        used = LookBackUsed(
            first_time=spell_time(max(pinned.after, pinned.ledger_start), unit),
            last_time=spell_time(pinned.until, unit),
            uploads=pinned.uploads,
            sha256=pinned.sha256,
        )
        if not caller.may(Permission.READ_LEDGERS):
            # These show transfers of other uploads.
            entry.report.reused_reference_examples = []
    name = session.get_one(Ledger, batch.ledger_id).name
    return LedgerPlace(name=name, upload=entry, look_back=used)


def with_ledgers_zone(session: Session, options: BatchOptions, ledger_id: str) -> BatchOptions:
    """Options that leave the zone to their ledger would otherwise be shown as saying UTC."""
    zone = session.get_one(Ledger, ledger_id).timezone
    is_left = zone and "timezone" not in options.model_fields_set
    return options.model_copy(update={"timezone": zone}) if is_left else options


def ledger_choices(session: Session, caller: Caller, chosen: str | None) -> dict[str, str]:
    """For a form's select, which is left out where there is nothing to choose."""
    names = [chosen] if chosen else []
    if caller.may(Permission.READ_LEDGERS):
        names = list(session.scalars(select(Ledger.name).order_by(Ledger.name)))
    return {"": "None: score it alone"} | {name: name for name in names} if names else {}


def may_read_history(caller: Caller, batch: Batch) -> bool:
    return not batch.ledger_id or caller.may(Permission.READ_LEDGERS)


def check_may_read_history(caller: Caller, batch: Batch) -> None:
    """Or one posted transfer would buy a submitter the scores of a whole ledger."""
    if not may_read_history(caller, batch):
        raise ForbiddenError(
            f"The role {caller.role} may not read ledgers, and this batch's nodes are its "
            "ledger's. It may read the batch's queue and overflow."
        )


def check_not_held(session: Session, batch: Batch, ledger: str | None) -> None:
    """Read as before, the files would add nothing. Read otherwise, they would count twice."""
    entry = own_entry(session, batch.id, batch.status)
    if entry and entry.status != UploadStatus.WITHDRAWN and ledger == batch.options["ledger"]:
        remedy = "Cancel it" if entry.status == UploadStatus.WAITING else "Withdraw that upload"
        raise ConflictError(
            f"This batch is upload {entry.number} of the ledger {ledger}. {remedy} before you add "
            "its files again, or score them with no ledger."
        )
