from datetime import datetime

from pydantic import Field

from sinktrace.app.kit.jobs.schemas import JobProgress
from sinktrace.app.kit.jobs.tables import Status


class KeptState(JobProgress):
    """How much of a batch's results is stored."""

    whole: bool = Field(description="False while it is thinned.", examples=[False])
    whole_until: datetime | None = Field(
        description="When a restored batch is thinned again.", examples=[None]
    )
    status: Status | None = Field(
        description="Of the restore that was asked for since it was last thinned, if one was."
    )
    error: str | None = Field(description="Why that could not be done.", examples=[None])
