"""What a user decides about a training run, and how the run reports its progress."""

from collections.abc import Callable
from typing import TypeAlias

from pydantic import Field

from sinktrace.models.manifest import Method, Record

# Called with a stage's name, the steps done and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show none."""


class TrainSettings(Record):
    method: Method = "auto"
    until: str | float | None = Field(None, description="Fit up to this time; test on the rest.")
    seed: int = Field(0, ge=0, lt=2**32)
    window: str | float | None = Field(None, description="Learn from spans this long, as 7d.")
    risk_threshold: float | None = Field(None, ge=0, le=1, description="Unset: the best F1's.")
