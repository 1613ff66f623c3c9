from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.training.retraining.schema import RetrainingResult


class RetrainingState(JobProgress):
    model_config = ConfigDict(from_attributes=True)

    id: str = Field(examples=["a41d27f68a0c4e1b73b9e0c5"])
    status: Status
    error: str | None = Field(description="Why it failed.", examples=[None])
    requested_by: str = Field(examples=["ada"])
    created_at: datetime
    finished_at: datetime | None
    base: str = Field(description="The model that was live.", examples=["5f2c9a1e77b04d13"])
    candidate: str | None = Field(description="The new model.", examples=["c07be4419d2a8f65"])
    result: RetrainingResult | None = Field(description="Null until it is done.")


class RetrainingPage(BaseModel):
    total: int = Field(examples=[1])
    items: list[RetrainingState] = Field(description="Newest first.")
    next: str | None = Field(description="The next page's URL, or null.", examples=[None])
