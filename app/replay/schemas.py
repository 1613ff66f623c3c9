from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, computed_field

from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import Status

TOLERANCE = 1e-4


class ReplayResult(BaseModel):
    differences: list[str] = Field(examples=[[]])
    nodes: int = Field(0, description="Nodes compared.", examples=[67504])
    transfers: int = Field(0, description="Transfers whose scores were compared.", examples=[0])
    largest_difference: float | None = Field(None, description="In a score.", examples=[0.0])
    note: str | None = Field(
        None,
        description="Says so if the batch has been thinned, if the stored transfers were scored "
        "in the upload's place, or if it was screened against lists.",
        examples=[None],
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def matches(self) -> bool:
        """The same nodes, clusters and ranking, and scores within 0.0001."""
        return not self.differences


class ReplayState(JobProgress):
    model_config = ConfigDict(from_attributes=True)

    status: Status
    error: str | None = Field(description="Why it could not be done.", examples=[None])
    requested_by: str = Field(examples=["ada"])
    finished_at: datetime | None
    result: ReplayResult | None = Field(description="Null until it is done.")
