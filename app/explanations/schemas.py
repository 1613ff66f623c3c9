from pydantic import BaseModel, Field

from sinktrace.app.batches.schemas import Reason, Summary, TopTransfers
from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import Status


class ExplanationResult(BaseModel):
    patterns: list[str] = Field(default_factory=list, examples=[["peel chain"]])
    reasons: list[Reason] = Field(default_factory=list, description="Empty until it is done.")
    neighbours: list[str] = Field(
        default_factory=list, description="The ids that carry the score.", examples=[["acct-0093"]]
    )


class NodeExplanation(JobProgress, ExplanationResult):
    id: str = Field(examples=["acct-0417"])
    summary: Summary = None
    top_transfers: TopTransfers
    status: Status
    error: str | None = Field(default=None, description="Why it failed.", examples=[None])
