from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sinktrace.app.event_log.schemas import ListedEvent
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.webhooks.tables import DeliveryStatus

CHOICES = [each.value for each in EventType if each != EventType.WEBHOOK_TEST]
LONGEST_URL, OVERLAP_HOURS, LONGEST_OVERLAP_HOURS = 2000, 24, 720
_URL = "https://cases.example.com/hooks/sinktrace"

Choice = Literal[*CHOICES]  # type: ignore[valid-type]
Choices = Annotated[
    list[Choice], AfterValidator(lambda given: [each for each in CHOICES if each in given])
]


class NewWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    url: str = Field(
        max_length=LONGEST_URL,
        description="On a host in SINKTRACE_WEBHOOK_HOSTS. HTTPS, unless it is on loopback.",
        examples=[_URL],
    )
    events: Choices = Field(
        CHOICES, min_length=1, description="By default, all.", examples=[["batch.done"]]
    )


class Rotation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    overlap_hours: int = Field(
        OVERLAP_HOURS,
        ge=0,
        le=LONGEST_OVERLAP_HOURS,
        description="For how long the old secret signs too. Give 0 if it has leaked.",
    )


class WebhookState(BaseModel):
    id: str = Field(examples=["8d1f4c02b7e95a3360cf12ab"])
    url: str = Field(examples=[_URL])
    events: list[EventType]
    created_by: str = Field(examples=["ada"])
    created_at: datetime
    paused: bool = Field(examples=[False])
    held: str | None = Field(description="Why nothing is being sent.", examples=[None])
    old_secret_until: datetime | None = Field(
        description="Until then, the secret before this one signs too.", examples=[None]
    )
    waiting: int = Field(description="Events that are yet to be delivered.", examples=[0])
    failed: int = Field(description="Deliveries that were given up.", examples=[0])


class WebhookWithSecret(WebhookState):
    secret: str = Field(description="Shown only now.", examples=["whsec_..."])


class Webhooks(BaseModel):
    items: list[WebhookState]


class DeliveryState(BaseModel):
    event: ListedEvent
    status: DeliveryStatus
    attempts: int = Field(examples=[1])
    tried_at: datetime | None = Field(description="When the latest attempt began.")
    result: str | None = Field(description="Null until that attempt ends.", examples=["HTTP 204"])
    next_try_at: datetime | None = Field(examples=[None])


class DeliveryPage(BaseModel):
    total: int = Field(examples=[1])
    items: list[DeliveryState]
    next: str | None = Field(examples=[None])
