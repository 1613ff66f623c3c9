from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from sinktrace.app.batches.ledger_place import LedgerPlace
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.rates.schemas import RateTable
from sinktrace.ingest.options import Kind
from sinktrace.ingest.report import ConversionReport
from sinktrace.models.scoring.ranking import ScoreSummary

InputKind: TypeAlias = Literal["edges", "nodes", "labels", "rates", "json"]

_NEXT = Field(description="The next page's URL, or null on the last page.", examples=[None])
_VERSION = Field(description="The model that scores the batch.", examples=["5f2c9a1e77b04d13"])


class InputFile(BaseModel):
    kind: InputKind = Field(description="A file of a form, or a whole JSON body.")
    name: str = Field(
        description="As it was sent, with a number if an earlier file has that name.",
        examples=["january.csv"],
    )
    bytes: int = Field(examples=[1843200])
    sha256: str = Field(examples=["9c1185a5" * 8])


class FilesRemain(BaseModel):
    detail: str = (
        "The batch is deleted, but the storage has not removed all its files. The service keeps "
        "trying, and the audit log shows files.removed when they are gone."
    )


class FilePreview(BaseModel):
    kind: Kind
    name: str = Field(examples=["ledger.csv"])
    columns: list[str] = Field(examples=[["Von", "An", "Betrag"]])
    first_rows: list[list[str]] = Field(
        description="The first cells as they stand, for a batch that failed.",
        examples=[[["007", "7", "1.250,50"]]],
    )


class UploadState(JobProgress):
    model_config = ConfigDict(from_attributes=True)

    id: str = Field(examples=["3b9e0c5a41d27f68a0c4e1b7"])
    name: str = Field(description="After its files.", examples=["01.csv and 30 more"])
    status: Status
    waiting_for: str | None = Field(None, description="What it is waiting for.", examples=[None])
    error: str | None = Field(description="Why it failed.", examples=[None])
    submitted_by: str = Field(description="A person or a key.", examples=["nightly-export"])
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    inputs: list[InputFile] = Field(description="The edges as they were sent, then any other file.")
    options: BatchOptions


class BatchState(UploadState):
    bundle_version: str = _VERSION
    ledger: LedgerPlace | None = Field(
        None,
        description="What it added to its ledger, and the look-back that it was scored on. Its "
        "`summary` is then of that look-back, and its read report of the upload.",
        examples=[None],
    )
    rates: RateTable | None = Field(
        None, description="The version of a stored rate table that it pins.", examples=[None]
    )
    conversion: ConversionReport | None = Field(
        None, description="What rates converted. Null until it is done.", examples=[None]
    )
    watchlists: list[str] = Field(
        [], description="The versions that it was screened against, if you may read lists."
    )
    identical_to: str | None = Field(
        None, description="An earlier batch of the same input, if you may see one.", examples=[None]
    )
    notes: list[str] = Field([], description="What to know of the upload itself.", examples=[[]])
    summary: ScoreSummary | None = Field(description="Null until the batch is done.")
    thinned_at: datetime | None = Field(
        None,
        description="Since then, a ledger's batch keeps only its eligible nodes' scores and its "
        "alerts' evidence. Null while it is whole.",
        examples=[None],
    )


class BatchPage(BaseModel):
    total: int = Field(examples=[1])
    items: list[BatchState] = Field(description="Newest first.")
    next: str | None = _NEXT


ARCHETYPE = "The name of its cluster, which tells of that group and need not fit the node."
Archetype = Annotated[str, Field(description=ARCHETYPE, examples=["sink"])]
InSinkCluster = Annotated[
    bool, Field(description="Its cluster was the riskiest in training. It may still pay others.")
]


class Reason(BaseModel):
    model_config = ConfigDict(extra="allow")

    factor: str = Field(examples=["own:forwarded_share"])
    text: str = Field(examples=["Forwards 98% of what it receives within 6 hours; typical 12%"])
    value: float | None = Field(examples=[0.98])
    typical: float | None = Field(examples=[0.12])
    weight: float | None = Field(description="How much it raised the score.", examples=[1.8])


Summary = Annotated[
    str | None,
    Field(
        description="What it received and paid, in one or two sentences. Null in a batch of "
        "release 0.1.0, and in a list of the overflow.",
        examples=[
            "Received 81.80 ETH from 84 senders and paid nearly all of it to 12 recipients, "
            "between 2026-03-01 and 2026-03-09 UTC."
        ],
    ),
]


class ScoredNode(BaseModel):
    """A row of the scores table, with every column that the model gave it."""

    model_config = ConfigDict(extra="allow")

    rank: int = Field(examples=[1])
    id: str = Field(examples=["acct-0417"])
    summary: Summary = None
    score: float = Field(examples=[0.97])
    in_queue: bool
    cluster: int = Field(description="The model's group of like nodes.", examples=[4])
    in_sink_cluster: InSinkCluster
    sink_distance: float = Field(description="From that cluster's centre.", examples=[0.02])
    archetype: Archetype
    overflow: bool = Field(
        description="Above the risk threshold, but outside the queue.", examples=[False]
    )
    patterns: list[str] = Field(examples=[["peel chain"]])
    reasons: list[Reason] = Field(
        description="Empty outside the queue and the top of a ledger's overflow: ask for an "
        "explanation."
    )
    neighbours: list[str] = Field(
        description="The ids that carry its score.", examples=[["acct-0093", "acct-2210"]]
    )
    case: int | None = Field(
        None,
        description="Equal for the queue's nodes that are of one scheme. It counts from 1 in each "
        "batch, and is not the number of a case in `/v1/cases`. Null outside the queue.",
        examples=[1],
    )


class TransferFacts(BaseModel):
    amount: float | None = Field(description="Null if unknown.", examples=[1250.5])
    asset: str | None = Field(examples=["EUR"])
    time: str | None = Field(description="Or a bare number.", examples=["2026-03-01 09:30:00 UTC"])
    reference: str | None = Field(
        None, description="Its hash or id, which others may share.", examples=["TX-20260301-0042"]
    )
    source_account: str | None = Field(
        None,
        description="The owner's account that paid. Null for an outside party.",
        examples=[None],
    )
    target_account: str | None = Field(None, description="The one that was paid.", examples=[None])
    original_amount: float | None = Field(
        None, description="As the file gave it. Null unless rates were applied.", examples=[1350.0]
    )
    original_asset: str | None = Field(None, description="Of `original_amount`.", examples=["USD"])


class TopTransfer(TransferFacts):
    counterparty: str = Field(description="The id of its other end.", examples=["acct-0093"])
    direction: Literal["in", "out"] = Field(description="Received, or sent.")
    score: float = Field(description="The transfer's own.", examples=[0.91])


TopTransfers = Annotated[
    list[TopTransfer] | None,
    Field(
        description="Its highest-scoring transfer, then up to four that score at least half as "
        "high. Null if the batch's model scores no transfers."
    ),
]


class NodeWithTransfers(ScoredNode):
    top_transfers: TopTransfers


class RankedPage(BaseModel):
    total: int = Field(description="Nodes in this list, over all its pages.", examples=[1])
    items: Sequence[ScoredNode]
    next: str | None = _NEXT
    nodes: int = Field(description="Nodes in the batch.", examples=[100])
    overflow: int = Field(description="Nodes above the risk threshold that missed the queue.")
    bundle_version: str = _VERSION
    span_overridden: bool = Field(
        description="The batch's time span does not fit the model, and was allowed.",
        examples=[False],
    )
    amount_overridden: bool = Field(
        description="The batch's amounts seem to be in another unit, and were allowed.",
        examples=[False],
    )
    notes: list[str] = Field(
        description="What to know of the reading and the scoring.", examples=[[]]
    )


class QueuePage(RankedPage):
    items: Sequence[NodeWithTransfers]
