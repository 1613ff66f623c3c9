from pydantic import BaseModel, Field

from sinktrace.app.batches.schemas import UploadState


class TrainingState(UploadState):
    model: str | None = Field(
        description="The stored model, once it is done. It is not promoted.",
        examples=["5f2c9a1e77b04d13"],
    )
    notes: list[str] | None = Field(
        description="What to know of the reading and the fit, once it is done.", examples=[[]]
    )
    batch_id: str | None = Field(
        description="The batch that scores the same upload, if one was asked for.", examples=[None]
    )


class TrainingPage(BaseModel):
    total: int = Field(examples=[1])
    items: list[TrainingState] = Field(description="Newest first.")
    next: str | None = Field(description="The next page's URL, or null.", examples=[None])
