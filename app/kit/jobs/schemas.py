from pydantic import BaseModel, Field


class JobProgress(BaseModel):
    stage: str | None = Field(None, description="What is being done now.", examples=[None])
    progress: float | None = Field(
        None,
        description="About what share of the present stage is done, where that is known.",
        examples=[None],
    )
